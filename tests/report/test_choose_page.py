"""The Choose page in real Chromium, held against the command."""

import json
import shlex
from dataclasses import asdict
from random import Random
from types import SimpleNamespace
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from enginebench.compare.analysis import load_analysis
from enginebench.compare.choose.decision import BASES, Question, choose, open_loop_run, settling_runs
from enginebench.compare.choose.offers import Runnable
from enginebench.compare.choose.text import advice, provisional_note
from enginebench.compare.dataset import load_dataset
from enginebench.recipe.workload import Target
from enginebench.report.views.choose_page import write_choose
from enginebench.results.retractions import Retractions
from enginebench.results.schema import Launch
from tests.support.pages import HOSTILE, invoke, small_root
from tests.support.queues import offers_of, open_curve
from tests.support.synthetic import curve, point, repeat, run, save

pytestmark = pytest.mark.real

LLAMA = "model=llama-3.1-8b&workload=chat"
SEVEN_GPUS = f"{LLAMA}&rate=100&ttft_ms=890&percentile=50"
# As Back or Forward would, which is much quicker than loading the page again.
MOVE_TO = """(query) => {
  document.querySelector(".summary").replaceChildren();
  history.pushState(null, "", `?${query}`);
  window.dispatchEvent(new PopStateEvent("popstate"));
}"""


@pytest.fixture
def open_choose(visit):
    """Opens the page, or takes an open `page` to another query, and waits for its answer or refusal."""

    def open_page(query, page=None, **options):
        if page:
            page.evaluate(MOVE_TO, query)
        page = page or visit("choose.html", f"?{query}", **options)
        page.locator(".summary > *").wait_for()
        return page

    return open_page


@pytest.fixture
def run_printed(built, capsys):
    """Runs the `choose` command that a page prints, and gives what it printed."""

    def run_it(page, *more):
        arguments = shlex.split(page.locator(".same code").inner_text())[1:]
        return invoke(capsys, *arguments, "--root", built.root.path, *more)[1]

    return run_it


def field(page, name):
    return page.locator(f'#chooser [name="{name}"]')


def message_at(page, name):
    """What a screen reader is told about a field that is marked as wrong, without its usual hint."""
    expect(field(page, name)).to_have_attribute("aria-invalid", "true")
    return page.locator("#" + field(page, name).get_attribute("aria-describedby").split()[0]).inner_text()


def has_no_figure(page):
    return page.locator(".verdict, .answer table").count() == 0 and "a month" not in page.inner_text(".answer")


def query_of(page):
    return {name: value for name, (value,) in parse_qs(urlsplit(page.url).query, keep_blank_values=True).items()}


QUESTIONS = [
    (f"{SEVEN_GPUS}&current=vllm&price-h100=1.5", "switch"),
    (f"{LLAMA}&rate=100&current=sglang", "already"),
    (f"{LLAMA}&rate=100&current=llamacpp", "must_switch"),
    (f"{LLAMA}&rate=100&current=ollama", "current_unknown"),
    (f"{LLAMA}&rate=100&current=vllm&ttft_ms=1000&percentile=90", "unproven"),
    (f"{LLAMA}&ttft_ms=5&tpot_ms=7.5", "unmet"),
    ("model=llama-3.1-8b&workload=open&ttft_ms=500&percentile=50", "cheapest"),
    ("model=model-1&workload=chat&rate=333&current=tgi&tpot_ms=20&percentile=50", "switch"),
    ("model=model-1&workload=chat&rate=333&hardware=h200&tpot_ms=15&percentile=95", "cheapest"),
    ("model=model-1&workload=agent&rate=333&current=tgi", "unproven"),
    ("model=qwen3.6-35b", "unmeasured"),
    (f"{LLAMA}&hardware=h200", "unmeasured"),
    ("model=shared", "unmeasured"),
    ("model=shared&workload=agent", "unmeasured"),
    ("model=tiny", "unpriced"),
    ("model=tiny&price-cpu=0.05&rate=0.001", "cheapest"),  # $36.50 is rounded alike.
    (urlencode({"model": HOSTILE}), "unpriced"),
]


def test_the_page_agrees_with_the_command_that_it_prints(open_choose, run_printed, built):
    page = None
    for query, expected in QUESTIONS:
        page = open_choose(query, page)
        answer = json.loads(run_printed(page, "--json"))
        assert answer["advice"] == expected, query
        assert_shows(page, answer, built.root.path)


def assert_shows(page, answer, root):
    verdict = page.locator(".verdict").text_content()
    assert answer["explanation"] in verdict
    assert not answer["best"] or answer["best"]["basis"] in verdict
    assert ("Provisional" in verdict) == answer["provisional"]
    for place, commands in ((".settle", answer["runs"]), (".open-loop", filter(None, [answer["open_loop_run"]]))):
        without_root = [command.removesuffix(f" --root {root}") for command in commands]
        assert page.locator(f"{place} code").all_inner_texts() == without_root
    first_texts = "(rows) => rows.map((row) => [...row.cells].slice(0, 4).map((cell) => cell.firstChild.textContent))"
    assert page.locator(".answer tbody tr").evaluate_all(first_texts) == [
        [o["label"], o["hardware"], f"${usd:,.0f}" if (usd := o["usd_per_month"]) else "–", str(o["replicas"] or "–")]
        for o in answer["options"]
    ]


def test_the_page_warns_of_worse_answers_as_the_command_does(open_choose, run_printed):
    page = open_choose("model=widths&rate=100")
    warning = page.locator(".verdict .warn").inner_text()
    assert "not shown to be worse is vLLM 1.0 FP8 on 5 × h100" in warning
    assert warning in " ".join(run_printed(page).split())
    cells = page.locator(".answer tbody td:last-child").all_inner_texts()
    assert [cell.split() for cell in cells] == [["84.0%", "worse"], ["89.9%"], ["90.0%"]]


def random_runs(random, engine, method):
    """A curve of closed and open loops, whose latencies need not grow with the load. Some have a second start."""
    points = []
    for level in random.sample([1, 2, 8, 32, 128], random.randint(1, 5)):
        for users, rate in random.sample([(level, None), (None, level / 4)], random.randint(1, 2)):
            ttft_ms = random.choice([20, 90, 300, 400 + level, 900])
            counts = {"requests": random.choice([50, 400, 400]), "requests_failed": random.choice([0] * 9 + [50])}
            repeats = [repeat(level * random.uniform(22, 28), ttft_ms=ttft_ms, **counts) for _ in range(2)]
            points.append(point(repeats, users, rate=rate))
    more = {"method_version": method, "batch": f"batch-{method}"}
    runs = [run(engine, points, **more), run(engine, points[: random.randint(0, len(points))], **more)]
    for found in runs:  # As in a real run, the method is part of each point's fingerprint.
        found.points[:] = [p.model_copy(update={"fingerprint": f"{method}{p.fingerprint}"}) for p in found.points]
    return runs


def as_json(offers, question):
    return [list(map(asdict, offers)), asdict(question) | {"target": question.target.model_dump()}]


def contests():
    """The runs and the target of random rivals, and of those with the doubts that chance seldom gives."""
    random = Random(0)
    for _ in range(100):
        runs = []
        for engine in ("vllm", "sglang"):
            for method in random.choice([[1], [2], [2], [2], [1, 2], [1, 2]]):
                runs += random_runs(random, engine, method)
        yield runs, Target(percentile=random.choice([50, 99]), ttft_ms=random.choice([None, 100, 500]), tpot_ms=60)
    vllm = open_curve("vllm", {10: 300, 11: 900})
    yield vllm + open_curve("sglang", {11: 300}), Target(ttft_ms=500)
    uneven = [point([repeat(100 * served, requests=400)], None, rate=20) for served in (19, 21)]
    yield vllm + [run("sglang", [found], method_version=2) for found in uneven], Target(ttft_ms=500)


def test_the_page_decides_and_words_as_python_does_on_random_curves(open_choose):
    cases, expected, doubts = [], [], set()
    possible = [  # SGLang's recipe has moved on from the version that was measured.
        Runnable("llama", "h100", engine, f"llama/h100/{engine}", ("chat",), {"chat": ()}, version=version)
        for engine, version in (("vllm", "1.0"), ("sglang", "2.0"))
    ]
    for runs, target in contests():
        found = offers_of(runs, [target.percentile])
        question = Question("llama", "chat", target, 200, {"h100": 2}, "vllm")
        answer = choose(found, question)
        doubts.add(answer.doubt)
        cases.append(as_json(found, question))
        options = [
            [o.offer.label, o.replicas, o.capacity.most_request_s, o.capacity.obstacle, list(o.capacity.outvoted)]
            for o in answer.options
        ]
        sentences = [advice(question, answer), provisional_note(question, answer)]
        commands = [open_loop_run(possible, question, answer), settling_runs(possible, question, answer)]
        expected.append([*sentences, answer.least_saving, open_loop_run([], question, answer), *commands, options])
    decide = """([cases, runnables]) => JSON.parse(cases).map(([offers, question]) => {
      const rules = EB.embedded(document.getElementById("chooser"));
      const words = EB.chooseWords(rules);
      const answer = EB.choose(offers, question, rules);
      const options = answer.options.map((o) => [o.offer.label, o.replicas, o.most, o.obstacle, o.outvoted]);
      const sentences = [words.advice(question, answer), words.provisionalNote(question, answer)];
      const commands = [EB.openLoopRun, EB.settlingRuns].map((find) => find(question, answer, { ...rules, runnables }));
      return [...sentences, answer.least, EB.openLoopRun(question, answer, rules), ...commands, options];
    })"""
    assert open_choose("").evaluate(decide, [json.dumps(cases), list(map(asdict, possible))]) == expected
    assert "engine.version=1.0" in str(expected)
    assert doubts == {None, "unbounded", "bracket", "small", "noisy"}


def test_an_own_build_is_said_to_need_its_machine_file(open_choose):
    page = open_choose(SEVEN_GPUS)
    assert "--machine" not in page.locator(".answer").inner_text()
    runs = curve("vllm", {32: (100, 10)}, launch=Launch(launcher="native", local_parts=["engine"]))
    present = """([offers, question]) => {
      const root = document.getElementById("chooser");
      EB.chooseAnswer(root, EB.embedded(root)).present({ question, workload: {} }, { offers });
    }"""
    question = Question("llama", "chat", Target(ttft_ms=500), 10, {"h100": 2})
    page.evaluate(present, as_json(offers_of(runs, [99]), question))
    assert BASES["machine_file"] in page.locator(".answer").inner_text()


REFUSED = {
    "rate": ["0", "-1", "", "abc", "2,10", "1e999", "1e9", "nan", "Infinity", "0x10", "5 req/s", "1e-999", "\u0663"],
    "ttft_ms": ["0", "-5", "1,500", "1e999"],
    "tpot_ms": ["0", "60ms"],
    "percentile": ["49.9", "100", "p99", ""],
    "model": ["lama", "", HOSTILE[:30]],
    "workload": ["chit", "constructor"],
    "hardware": ["h1000"],
    "current": ["vlm", "unknown"],
    "target": ["fast", "toString"],
}
ACCEPTED = {
    "rate": [" .5 ", "+1_000.", "9.9E8"],
    "percentile": ["50.0"],
    "workload": ["batch"],
    "hardware": ["cpu"],
    "target": ["agent"],
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_page_and_the_command_accept_and_refuse_alike(open_choose, built, capsys, name):
    page = None
    for text in REFUSED[name] + ACCEPTED.get(name, []):
        values = {"model": "llama-3.1-8b", "workload": "chat", "rate": "100", "ttft_ms": "890", name: text}
        options = [f"--{key.replace('_', '-')}={value}" for key, value in values.items()]
        status, out, _ = invoke(capsys, "choose", *options, "--root", built.root.path, "--json")
        page = open_choose(urlencode(values), page)
        if text in REFUSED[name]:
            assert (status, field(page, name).input_value(), has_no_figure(page)) == (2, text, True)
            assert f"“{text}”" in message_at(page, name) or (name, text) == ("rate", "")
        else:
            answer, verdict = json.loads(out), page.locator(".verdict").inner_text()
            assert (f"${answer['best']['usd_per_month']:,.0f}" if status == 0 else answer["explanation"]) in verdict


def test_a_percentile_without_figures_gets_the_command_that_answers_it(open_choose, run_printed):
    page = open_choose(f"{LLAMA}&percentile=99.9")
    assert (field(page, "percentile").input_value(), has_no_figure(page)) == ("99.9", True)
    assert "no figures for p99.9" in message_at(page, "percentile")
    assert "within p99.9 TTFT 500 ms and TPOT 60 ms" in run_printed(page)


def test_a_repeated_field_stays_wrong_until_one_value_is_kept(open_choose):
    page = open_choose(f"{SEVEN_GPUS}&rate=5")
    field(page, "current").select_option("vllm")
    assert ("100 and 5" in message_at(page, "rate"), has_no_figure(page)) == (True, True)
    field(page, "rate").fill("100")
    expect(page.locator(".verdict")).to_contain_text("7 × h100")


@pytest.mark.parametrize(
    ("stray", "action"),
    [("ttft=5", "Remove “ttft”"), ("price-h10=1", "Remove “price-h10”"), ("price-h100=1&price-h100=2", "Keep “2”")],
)
def test_a_name_without_a_field_stops_the_answer_until_it_is_mended(open_choose, stray, action):
    page = open_choose(f"{SEVEN_GPUS}&{stray}")
    assert (has_no_figure(page), page.locator("#address-note").count()) == (True, 0)
    page.locator(".summary").get_by_role("button", name=action).click()
    expect(page.locator(".verdict")).to_contain_text("7 × h100")


def test_it_answers_as_one_types_and_keeps_an_own_price_through_a_filter_and_back(open_choose):
    page = open_choose(f"{LLAMA}&ttft_ms=890&percentile=50")
    verdict, price = page.locator(".verdict"), page.get_by_label("$ an hour for one h100")
    page.get_by_label("Peak traffic").fill("100")
    price.fill("0")
    expect(page.locator(".summary")).to_contain_text("Correct “$ an hour for one h100”")
    assert has_no_figure(page)
    price.fill("2")
    expect(verdict).to_contain_text("7 × h100 (7 GPUs), $10,220 a month")
    field(page, "model").select_option("tiny")
    expect(verdict).to_contain_text("Give a price for cpu")
    page.go_back()
    expect(verdict).to_contain_text("$10,220 a month")
    page.goto(f"{page.url.partition('?')[0]}?{SEVEN_GPUS}")
    expect(verdict).to_contain_text("$10,220 a month")


def test_the_address_holds_the_whole_view_and_back_and_forward_restore_it(open_choose):
    def view():
        return page.evaluate("[...new FormData(document.querySelector('#chooser form'))]")

    page = open_choose("model=model-1")
    first = view()
    field(page, "target").select_option("agent")
    expect(field(page, "ttft_ms")).to_have_value("2000")
    assert query_of(page).keys() == {"model", "workload", "rate", "percentile", "ttft_ms", "tpot_ms"}
    field(page, "rate").clear()
    field(page, "rate").press_sequentially("12,5")
    assert "“12,5” is not a number" in message_at(page, "rate")
    last = view()
    page.go_back()
    expect(field(page, "rate")).to_have_value("50")
    page.go_back()
    expect(field(page, "ttft_ms")).to_have_value("500")
    assert view() == first
    page.go_forward()
    page.go_forward()
    expect(field(page, "rate")).to_have_value("12,5")
    assert view() == last


def test_another_model_keeps_what_the_reader_chose_and_renews_what_the_page_chose(open_choose):
    page = open_choose("model=model-1")
    field(page, "hardware").select_option("h200")
    field(page, "model").select_option("tiny")
    expect(page.locator(".verdict")).to_contain_text("tiny has not been measured with the chat workload on h200.")
    assert [field(page, name).input_value() for name in ("hardware", "rate")] == ["h200", "2"]


def test_on_a_phone_the_keyboard_reaches_the_cost_and_nothing_scrolls_but_the_page(open_choose):
    page = open_choose(f"{SEVEN_GPUS}&current=ollama", viewport={"width": 340, "height": 640})
    field(page, "rate").press("Enter")
    expect(page.locator(".summary")).to_be_focused()
    expect(page.locator(".summary")).to_have_css("outline-style", "solid")
    expect(page.locator(".cost")).to_be_in_viewport(ratio=1)
    scrolling = """() => [document.documentElement, ...document.querySelectorAll(".answer :is(div, pre, code)")]
      .filter((element) => element.scrollWidth > element.clientWidth + 1).length"""
    assert page.evaluate(scrolling) == 0
    page.locator(".verdict").get_by_role("button", name="headroom").press("Enter")
    expect(page.locator(".definition")).to_contain_text("left unused")


def test_a_model_opens_on_a_workload_that_has_an_answer(tmp_path):
    root = small_root(tmp_path)
    few = [run(engine, [point([repeat(requests=20)], workload="brief")]) for engine in ("vllm", "tgi")]
    save(root.results, few + curve("vllm", {8: (5, 100)}))
    dataset = load_dataset(root.results, Retractions(), {})
    catalogue = SimpleNamespace(recipes={})
    site = SimpleNamespace(root=root, dataset=dataset, analysis=load_analysis(root), catalogue=catalogue)
    (tmp_path / "data").mkdir()
    (model,) = write_choose(site, tmp_path / "data")["models"]
    assert [workload["name"] for workload in model["workloads"]] == ["chat", "brief"]


def test_without_javascript_it_prints_a_command_that_answers(visit, built, capsys):
    command = visit("choose.html", java_script_enabled=False).locator("noscript code").inner_text()
    status, out, _ = invoke(capsys, *shlex.split(command)[1:], "--root", built.root.path)
    assert (status, "Cheapest: " in out) == (0, True)
