"""The Choose page in real Chromium, held against the command."""

import json
import shlex
from dataclasses import asdict
from random import Random

import pytest
from playwright.sync_api import expect

from enginebench.compare.choose.decision import Question, choose, open_loop_run
from enginebench.recipe.workload import Target
from tests.support.pages import invoke
from tests.support.queues import offers_of
from tests.support.synthetic import point, repeat, run

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("model=llama-3.1-8b&workload=chat&rate=100&current=vllm&price-h100=1.5&ttft_ms=890&percentile=50", "switch"),
        ("model=llama-3.1-8b&workload=chat&rate=100&current=sglang", "already"),
        ("model=llama-3.1-8b&workload=chat&rate=100&current=llamacpp", "must_switch"),
        ("model=llama-3.1-8b&workload=chat&rate=100&current=ollama", "current_unknown"),
        ("model=llama-3.1-8b&workload=chat&rate=100&current=vllm&ttft_ms=1000&percentile=90", "unproven"),
        ("model=llama-3.1-8b&workload=chat&ttft_ms=5&tpot_ms=7.5", "unmet"),
        ("model=llama-3.1-8b&workload=open&ttft_ms=500&percentile=50", "cheapest"),
        ("model=model-1&workload=chat&rate=333&current=tgi&tpot_ms=20&percentile=50", "switch"),
        ("model=model-1&workload=chat&rate=333&hardware=h200&tpot_ms=15&percentile=95", "cheapest"),
        ("model=model-1&workload=agent&rate=333&current=tgi", "unproven"),
        ("model=qwen3.6-35b", "unmeasured"),
        ("model=tiny", "unpriced"),
        ("model=tiny&price-cpu=0.1", "cheapest"),
    ],
)
def test_the_choose_page_agrees_with_the_command(visit, built, capsys, query, advice):
    page = visit("choose.html", f"?{query}")
    arguments = [*shlex.split(page.locator(".same code").inner_text())[1:], "--root", built.root.path]
    answer = json.loads(invoke(capsys, *arguments, "--json")[1])
    assert answer["advice"] == advice
    assert answer["explanation"] in page.locator(".verdict").inner_text()
    for place, commands in ((".settle", answer["runs"]), (".open-loop", filter(None, [answer["open_loop_run"]]))):
        without_root = [command.removesuffix(f" --root {built.root.path}") for command in commands]
        assert page.locator(f"{place} code").all_inner_texts() == without_root
    assert not answer["best"] or answer["best"]["basis"] in page.locator(".verdict").inner_text()
    shown = [row.locator("td").all_inner_texts() for row in page.locator(".answer tbody tr").all()]
    assert [(cells[0].splitlines()[0], cells[1], cells[3], cells[5]) for cells in shown] == [
        (o["label"], o["hardware"], str(o["replicas"] or "–"), f"${usd:,.0f}" if (usd := o["usd_per_month"]) else "–")
        for o in answer["options"]
    ]


def test_the_choose_page_warns_of_worse_answers_as_the_command_does(visit, built, capsys):
    page = visit("choose.html", "?model=widths&rate=100")
    out = invoke(capsys, *shlex.split(page.locator(".same code").inner_text())[1:], "--root", built.root.path)[1]
    warning = page.locator(".verdict .warn").inner_text()
    assert "not shown to be worse is vLLM 1.0 FP8 on 5 × h100" in warning
    assert warning in " ".join(out.split())
    cells = page.locator(".answer tbody td:last-child").all_inner_texts()
    assert [cell.split() for cell in cells] == [["84.0%", "worse"], ["89.9%"], ["90.0%"]]


def random_runs(random, engine):
    """A curve of closed and open loops, whose latencies need not grow with the load."""
    points = []
    for level in random.sample([1, 2, 8, 32, 128], random.randint(1, 5)):
        for users, rate in random.sample([(level, None), (None, level / 4)], random.randint(1, 2)):
            ttft_ms = random.choice([20, 90, 300, 400 + level, 900])
            counts = {"requests": random.choice([50, 400, 400]), "requests_failed": random.choice([0] * 9 + [50])}
            repeats = [repeat(level * random.uniform(22, 28), ttft_ms=ttft_ms, **counts) for _ in range(2)]
            points.append(point(repeats, users, rate=rate))
    return [run(engine, points, method_version=random.choice([1, 2, 2, 2]))]


def test_the_page_decides_as_python_does_on_random_curves(visit):
    random, cases, expected = Random(0), [], []
    for _ in range(150):
        found = offers_of(random_runs(random, "vllm") + random_runs(random, "sglang"), [50, 99])
        target = Target(percentile=random.choice([50, 99]), ttft_ms=random.choice([None, 100, 500]), tpot_ms=60)
        question = Question("llama", "chat", target, 200, {"h100": 2}, "vllm")
        answer = choose(found, question)
        cases.append([list(map(asdict, found)), asdict(question) | {"target": target.model_dump()}])
        options = [
            [o.offer.label, o.replicas, o.capacity.most_request_s, o.capacity.obstacle, list(o.capacity.outvoted)]
            for o in answer.options
        ]
        expected.append([answer.advice, answer.least_saving, open_loop_run([], question, answer), options])
    decide = """(cases) => JSON.parse(cases).map(([offers, question]) => {
      const rules = EB.embedded(document.getElementById("chooser"));
      const answer = EB.choose(offers, question, rules);
      const options = answer.options.map((o) => [o.offer.label, o.replicas, o.most, o.obstacle, o.outvoted]);
      return [answer.advice, answer.least, EB.openLoopRun(question, answer, rules), options];
    })"""
    assert visit("choose.html").evaluate(decide, json.dumps(cases)) == expected


def test_choose_answers_as_one_types(visit):
    page = visit("choose.html", "?model=llama-3.1-8b&workload=chat&ttft_ms=890&percentile=50")
    page.get_by_label("Peak traffic").fill("100")
    page.get_by_label("$ an hour for one h100").fill("2")
    expect(page.locator(".verdict")).to_contain_text("7 × h100 (7 GPUs), $10,220 a month")
    page.wait_for_url("**price-h100=2")
