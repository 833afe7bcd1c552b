"""Every command on the site works as printed, and gives the numbers that it stands beside."""

import shlex
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect

from enginebench.checks.loading import load_recipe
from enginebench.launch.machine import Machine
from enginebench.measure.agenda import level_specs
from enginebench.measure.endpoints.address import Address
from enginebench.measure.estimate import estimate_s
from enginebench.measure.history import RunHistory
from enginebench.measure.servers.endpoint import Endpoint
from enginebench.measure.servers.launched import Launched
from enginebench.recipe.root import PACKAGED, Root
from enginebench.recipe.schema import Procedure, Recipe
from enginebench.report import links
from enginebench.report.build import build_site
from enginebench.report.site import Site
from enginebench.report.views.coverage_page import open_comparisons
from enginebench.results.identity import METHOD_VERSION
from enginebench.results.retractions import Retractions
from enginebench.results.schema import Failure, Launch, Submission
from enginebench.results.store import load_runs
from enginebench.text.numbers import duration
from tests.support.pages import small_root
from tests.support.printed import PLACEHOLDER, CommandsPage, parse, servers_of
from tests.support.scored import scoring
from tests.support.synthetic import repeat, run, save

VLLM, SGLANG, TGI, TRTLLM = (f"llama-3.1-8b/h100/{name}" for name in ("vllm", "sglang", "tgi", "trtllm"))
OWN_BUILD, WHEEL, CRASHED = (f"gpt-oss-20b/h100/{name}" for name in ("llamacpp-chat", "vllm", "trtllm"))
INLINE = tuple(f"qwen3-14b/h100/{name}" for name in ("vllm-fp8", "sglang-fp8"))
SUBMITTED = tuple(f"gpt-oss-20b/b200/{name}" for name in ("vllm", "sglang"))
DEPLOYED = "qwen3-8b/4xh100/vllm-round-robin"
INLINE_WORKLOAD = "workloads: {own: {input_tokens: 50, output_tokens: 9, concurrency: 4, requests: 40}}\n"
DIGEST, REVISION = "sha256:" + "a" * 64, "b" * 40
ADDRESS = {"ENDPOINT": "http://127.0.0.1:9", "TOKENIZER": "owner/name"}  # Nothing is sent there.


def runs_of(server, speed=1000, *, starts=2, failure=None, **more):
    """Made-up runs with the real stored recipe and the real fingerprints."""
    blanks = [server.blank_point(spec) for spec in level_specs(server.procedure)]
    facts = {"recipe": server.stored_recipe, "overrides": list(server.overrides), "method_version": METHOD_VERSION}
    for number in range(starts):
        seen = {"failure": failure} if failure else {"repeats": [repeat(speed + number)] * 3}
        points = [blank.model_copy(update=seen) for blank in blanks]
        made = run(server.subject.engine, [], **facts | more)
        yield made.model_copy(update={"subject": server.subject, "points": points})


def measured(root, name, *overrides, launch=None, **more):
    server = Launched(root, load_recipe(root, name, overrides), overrides, Machine())
    revision = server.recipe.model.revision or REVISION
    resolved = {"launcher": "docker", "command": ["serve"], "image_digest": DIGEST, "model_revision": revision}
    return list(runs_of(server, launch=Launch(**resolved | (launch or {})), **more))


def endpoint(root, *overrides):
    address = Address(ADDRESS["ENDPOINT"], "served", "owner/name", "vllm", "0.30.0", "h100")
    server = Endpoint(root, address, overrides, Machine())
    return runs_of(server, starts=1, launch=Launch(launcher="endpoint"), batch=overrides[-1].replace("=", "-"))


def append(root, path, text):
    with (root.recipes / path).open("a") as file:
        file.write(text)


def made_up_runs(root):
    chat = "workloads=[chat]"
    yield from measured(root, VLLM, "engine.version=0.30.0", "model.revision=null", batch="older", day=-9)
    yield from measured(root, VLLM, "model.revision=null", "workloads=[chat,1k1k]", speed=1200)
    yield from measured(root, VLLM, chat, "settings.batch_size=64", "workloads.chat.concurrency=[8]", batch="a")
    yield from measured(root, VLLM, chat, "settings.batch_size=64", "workloads.chat.concurrency=[32]", batch="b")
    yield from measured(root, SGLANG, chat, "engine.args.schedule-policy=fcfs", "repeats=4")
    first, second = measured(root, SGLANG, "workloads=[fixed]", "quality.tasks=easy", batch="scored")
    yield from (first.model_copy(update={"quality": scoring(9, 10)}), second)
    yield from measured(root, SGLANG, chat, batch="unscored")
    yield from measured(root, TGI, chat)
    yield from measured(root, TRTLLM, chat)
    yield from measured(root, TRTLLM, "workloads=[prompts]", "workloads.prompts.file=prompts.jsonl", batch="prompts")
    own = {"launcher": "native", "image_digest": None, "local_parts": ["engine"], "hashes": {"engine": "c" * 64}}
    yield from measured(root, OWN_BUILD, chat, launch=own)
    yield from measured(root, WHEEL, chat, launch={"launcher": "native", "image_digest": None, "wheel": "vllm==1"})
    yield from measured(root, CRASHED, chat, failure=Failure(kind="crash", cause="no kernel"))
    yield from measured(root, DEPLOYED)
    for name, speed in zip(INLINE, (900, 500), strict=True):
        yield from measured(root, name, speed=speed, submission=Submission(by="ada"), batch="ada")
    for name, speed in zip(SUBMITTED, (900, 500), strict=True):
        yield from measured(root, name, chat, speed=speed, submission=Submission(by="bob"), batch="bob")
    yield from endpoint(root, "workloads=[1k1k]", "label=staging")
    yield from endpoint(root, "workloads=[8k1k]", "label=old")


def move_on(root):
    """Changes the version, digest, revision, settings, flags, workloads and prompts, and removes a recipe."""
    for name in VLLM, SUBMITTED[0]:
        append(root, f"runs/{name}.yaml", "engine: {version: 0.99.0}\n")
    root.locks.write_text(f'images: {{"{load_recipe(root, TRTLLM).engine.image}": "sha256:{"d" * 64}"}}')
    append(root, f"runs/{SGLANG}.yaml", f"seed: 7\nmodel: {{revision: '{'e' * 40}'}}\nengine: {{env: {{NEW: '1'}}}}\n")
    for path, old, new in (
        (root.recipes / "runs/smollm2-135m/cpu/llamacpp.yaml", "batch_size: 2", "batch_size: 4"),
        (root.recipes / "workloads/8k1k.yaml", "output_tokens: 1024", "output_tokens: 512"),
    ):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    (root.recipes / f"runs/{TGI}.yaml").unlink()
    (root.workspace / "prompts.jsonl").write_text('{"prompt": "another"}\n' * 500)


@dataclass(frozen=True)
class Moved:
    root: Root
    folder: Path

    def page(self, pattern):
        """Its path from the top of the site."""
        (path,) = self.folder.glob(pattern)
        return path.relative_to(self.folder).as_posix()

    def read(self, pattern):
        return read(self.folder / self.page(pattern))

    def recipe(self, name):
        return self.read(links.recipe(name))


read = cache(CommandsPage)


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """The shipped recipes, public sources and results, and made-up runs. Then the recipes move on."""
    top = tmp_path_factory.mktemp("moved")
    for folder in ("recipes", "results"):
        shutil.copytree(PACKAGED / folder, top / folder)
    root = Root.find(top)
    (top / "prompts.jsonl").write_text('{"prompt": "one"}\n' * 500)
    for name in INLINE:
        append(root, f"runs/{name}.yaml", INLINE_WORKLOAD)
    save(root.results, list(made_up_runs(root)))
    move_on(root)
    build_site(root, root.results, top / "_site", print)
    return Moved(root, top / "_site")


def as_measured(schema, values, launch, workloads):
    """What decides the numbers of these workloads: the whole recipe, with the pins that the run resolved."""
    found = schema.model_validate(values).model_dump(exclude={"starts": True, "quality": {"concurrency"}})
    found["workloads"] = {name: found["workloads"].get(name) for name in workloads}
    if launch and schema is Recipe:
        found["engine"]["digest"] = found["engine"]["digest"] or launch.image_digest
        found["model"]["revision"] = found["model"]["revision"] or launch.model_revision
    return found


def repeats(server, stored):
    schema, sent = Recipe if stored.subject.recipe else Procedure, server.procedure.workloads
    then = as_measured(schema, stored.recipe, stored.launch, sent)
    return server.subject == stored.subject and then == as_measured(schema, server.stored_recipe, None, sent)


def confirms(server, stored):
    theirs = {point.fingerprint for point in stored.points}
    return {server.blank_point(spec).fingerprint for spec in level_specs(server.procedure)} <= theirs


class Audit:
    """Finds the commands of a site that fail, or that would not give the numbers beside them."""

    def __init__(self, root):
        self.root, self.held = root, 0
        self.runs = {found.run_id: found for found in load_runs(root.results).runs}
        self.variables = ADDRESS | {"MACHINE": root.path / "machine.yaml"}
        self.variables["MACHINE"].write_text("launcher: native")
        self.servers = cache(lambda printed: servers_of(root, printed.words(**self.variables)))

    def faults(self, page, *, of_this_repository=True):
        is_new = False  # The recipes that `new` has just written are composed by the tests of public pages.
        for printed in page.commands:
            try:
                parse(printed)
                if of_this_repository and self._measures(printed) and not is_new:
                    self.servers(printed)
                if not printed.is_mention:
                    is_new = printed.words()[0] == "new"
            except Exception as error:
                yield f"{printed.line}: {error!r}"
                return
        for beside in page.besides:
            yield from self._faults_beside(beside)

    def _measures(self, printed):
        """Whether it is a whole command that measures."""
        name, *words = printed.words(**self.variables)
        return name in ("run", "verify") and not printed.is_mention and not any(map(PLACEHOLDER.fullmatch, words))

    def _faults_beside(self, beside):
        commands = [each for each in beside.commands if each.words()[0] in ("run", "verify") and not each.is_mention]
        if not commands:
            if "No command gives these numbers again" not in beside.text:
                yield f"{beside.run_ids}: has neither a command nor a reason"
            return
        servers = [server for printed in commands for server in self.servers(printed)]
        holds = repeats if beside.attribute == "data-runs" else confirms
        for stored in map(self.runs.get, beside.run_ids):
            self.held += 1
            if not any(holds(server, stored) for server in servers):
                yield f"{commands[0].line}: does not repeat {stored.run_id}"
            needs_machine = stored.launch and (stored.launch.local_parts or stored.launch.wheel)
            if needs_machine and holds is repeats and "--machine" not in commands[0].words():
                yield f"{commands[0].line}: lacks the machine file of {stored.run_id}"
            if stored.method_version != METHOD_VERSION and "cannot give these numbers again" not in beside.text:
                yield f"{commands[0].line}: does not say that {stored.run_id} is of another method"

    def sends_its_workload(self, page):
        """Whether the commands of a comparison's page, if it has any, send the workload in the page's name."""
        servers = (server for printed in commands_of(page) for server in self.servers(printed))
        sent = {spec.workload_name for server in servers for spec in level_specs(server.procedure)}
        return not sent or any(f"--{name}-" in page.name for name in sent)

    def unanswered(self, page):
        """The runs behind a page's tables for which it has neither a command nor a reason."""
        answered = {run_id for beside in page.besides for run_id in beside.run_ids}
        measured = (self.runs[run_id] for run_id in page.linked_runs - answered)
        return [found.run_id for found in measured if any(point.repeats for point in found.points)]


def test_every_printed_command_works_and_gives_the_numbers_beside_it(moved, built):
    faults, held = [], 0
    for site in moved, built:
        audit = Audit(site.root)
        for path in sorted(site.folder.rglob("*.html")):
            page, kind = read(path), path.parent.name
            found = list(audit.faults(page, of_this_repository=kind != "manual"))
            if kind in ("compare", "recipes") and path.name != "index.html":
                found += [f"no command for {run_id}" for run_id in audit.unanswered(page)]
            if kind == "compare" and not found and not audit.sends_its_workload(page):
                found.append("its commands send another workload")
            faults += [f"{path.name}: {fault}" for fault in found]
        held += audit.held
    assert not faults, "\n".join(faults)
    assert held > 100


def test_every_committed_result_has_a_command(moved):
    besides = (beside for path in moved.folder.glob("recipes/*.html") for beside in read(path).besides)
    with_command = {run_id for beside in besides if beside.commands for run_id in beside.run_ids}
    committed = {found.run_id for found in load_runs(PACKAGED / "results").runs}
    assert committed
    assert committed <= with_command


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        (f"run {VLLM} {{overrides}} --force", "does not repeat"),  # The version has moved on.
        (f"run {VLLM} {{overrides}} engine.version={{version}}", "does not repeat"),  # It lacks the pins.
        ("verify {older} --full", "does not repeat"),
        ("verify {run}", "does not repeat"),  # It lacks the overload.
        (f"run {INLINE[0]} 'workloads=[own]'", "there is no recipes/workloads/own.yaml"),
        ("verify {run} --ful", "--ful"),
    ],
)
def test_the_audit_finds_a_command_that_breaks_the_rule(moved, tmp_path, command, fault):
    audit = Audit(moved.root)
    of_vllm = [found for found in audit.runs.values() if found.subject.recipe == VLLM]
    older, stored = (next(found for found in of_vllm if found.batch_id == batch) for batch in ("older", "batch-1"))
    facts = {"version": stored.subject.engine_version, "overrides": shlex.join(stored.overrides)}
    command = command.format(run=stored.run_id, older=older.run_id, **facts)
    (path := tmp_path / "page.html").write_text(
        f'<div data-runs="{stored.run_id}"><pre><code>enginebench {command}</code></pre></div>'
    )
    (found,) = audit.faults(CommandsPage(path))
    assert fault in found


def commands_of(page):
    return [printed for beside in page.besides for printed in beside.commands]


def test_rivals_take_turns_in_one_command_each_with_its_own_overrides_and_only_the_pages_workload(moved):
    command, _of_the_score = commands_of(moved.read("compare/llama-3.1-8b--h100--chat*"))
    servers = servers_of(moved.root, command.words())
    assert sorted(server.recipe.id for server in servers) == [SGLANG, SGLANG, TGI, TRTLLM, VLLM, VLLM, VLLM]
    assert {name for server in servers for name in server.procedure.workloads} == {"chat"}


def test_a_score_from_another_batch_has_its_own_command(moved):
    page = moved.read("compare/llama-3.1-8b--h100--chat*")
    (beside,) = (each for each in page.besides if "(its score)" in each.text)
    (server,) = servers_of(moved.root, beside.commands[0].words())
    assert server.recipe.quality.tasks == ["easy"]


def test_a_recipe_that_has_moved_on_says_so_beside_todays_command(moved):
    text = moved.recipe("smollm2-135m/cpu/llamacpp").text
    assert "It does not repeat the results above, whose runs differ from it in settings.batch_size." in text
    assert "To repeat the results above, see Reproduce." in moved.recipe("smollm2-135m/cpu/ollama").text


def test_a_page_says_why_no_command_gives_its_numbers(moved, built):
    assert "prompts.jsonl: is not the file that prompts had" in moved.recipe(TRTLLM).text
    old, new = (moved.read(f"compare/served--h100--{workload}*") for workload in ("8k1k", "1k1k"))
    assert "have changed since" in old.text
    assert commands_of(old) == []
    assert "label=staging --model served" in commands_of(new)[0].line
    assert "They come from a file of another-tool" in read(built.folder / built.page("compare/other*")).text


def test_a_submission_that_todays_recipes_would_not_repeat_is_verified_but_not_offered(moved):
    assert "what bob found" not in moved.read("recipes/index.html").text
    assert commands_of(moved.read("compare/*-by-bob.html"))[0].words()[0] == "verify"


def test_a_machines_own_build_and_a_wheel_name_what_the_machine_file_needs(moved):
    assert "its own engine (SHA-256 cccccccccccccccc…)" in moved.recipe(OWN_BUILD).text
    assert "a machine file with `launcher: native`" in moved.recipe(WHEEL).text


def test_pages_with_commands_say_how_to_install(moved):
    for pattern in "compare/llama-3.1-8b--h100--chat*", "recipes/index.html", links.recipe(VLLM), links.recipe(TGI):
        assert "with enginebench installed" in moved.read(pattern).text


def test_a_recipe_that_only_crashed_is_not_called_measured(moved):
    assert "This recipe has no valid result: its engine failed. crash: no kernel" in moved.recipe(CRASHED).text
    text = moved.read("recipes/index.html").text
    assert "1 ran without giving one" in text
    assert "failedcrash: no kernel" in text


def test_a_labelled_endpoint_is_in_no_lane(moved):
    assert "tuned" not in moved.read("recipes/endpoint--served*").text.rpartition("Results")[2]


@pytest.mark.system
@pytest.mark.parametrize(
    ("words", "found"),
    [("Llama-3.1-8B-Instruct", VLLM), ("gguf", "smollm2-135m/cpu/llamacpp"), ("TensorRT-LLM", TRTLLM)],
)
def test_the_filter_finds_a_hub_name_a_format_and_an_engines_title(moved, visit, words, found):
    page = visit("recipes/index.html", site=moved)
    page.locator("input.filter").fill(words)
    page.get_by_role("link", name="qwen3-8b/4xh100/vllm-round-robin", exact=True).wait_for(state="hidden")
    assert page.get_by_role("link", name=found, exact=True).is_visible()


@pytest.mark.real
@pytest.mark.parametrize(
    ("pick", "words"),
    [
        ("gpu=rtxpro6000&model=qwen3-coder-next", ("enginebench run qwen3-coder-next/",)),
        ("gpu=h100&model=llama-3.1-8b", ("enginebench verify",)),
    ],
)
def test_homes_command_measures_what_its_answer_shows(moved, visit, pick, words):
    command = visit("index.html", f"?{pick}", site=moved).locator(".offer:visible code").last
    for word in words:
        expect(command).to_contain_text(word)


def test_a_recipes_page_has_the_engines_command_of_today_and_those_that_were_run(built):
    text = read(built.folder / "recipes/llama-3.1-8b--h100--vllm.html").text
    assert "--max-model-len 8192" in text
    assert "vllm serve '<weights>' \\\n  --port '<port>'" in text


def test_coverage_shows_what_awaits_a_runner_and_what_cannot_be_pulled(built):
    text = read(built.folder / "recipes/index.html").text
    assert "Of 3 recipes, 2 have a valid result, and 1 awaits a runner." in text
    assert text.count("image unavailable since 2026-03-01") == 1


def test_coverage_asks_for_the_second_run_with_its_command_and_time(moved):
    page = moved.read("recipes/index.html")
    (card,) = (beside for beside in page.besides if "~workloads." in beside.text)
    assert "Would confirm or contradict what ada found" in card.text
    run_it, submit = card.commands
    assert submit.line == "enginebench submit --dry-run"
    servers = servers_of(moved.root, run_it.words())
    assert {server.recipe.id: list(server.recipe.workloads) for server in servers} == {name: ["own"] for name in INLINE}
    seconds = sum(estimate_s(server.recipe, RunHistory([], Retractions())) for server in servers)
    assert f"qwen3-14b on h100: about {duration(seconds)}" in card.text


def batch(root, by):
    """vLLM at 1.2 times SGLang."""
    facts = {"batch": f"batch-{by}", "submission": by and Submission(by=by), "starts": 3}
    for name, speed in (VLLM, 1200), (SGLANG, 1000):
        yield from measured(root, name, "workloads=[chat]", speed=speed, **facts)


@pytest.mark.parametrize(
    ("batches", "chat"),
    [
        ([], [None]),
        ([{"by": "ada"}], ["ada"]),
        ([{"by": "ada", "moves_on": True}], [None]),  # Today's recipes would not repeat it.
        ([{"by": "ada"}, {"by": "bob"}], []),
        ([{"by": None}], []),
    ],
)
def test_a_comparison_is_open_until_we_or_two_people_have_measured_it(tmp_path, batches, chat):
    root = small_root(tmp_path)
    root.results.mkdir()
    for each in batches:
        save(root.results, batch(root, each["by"]))
        if each.get("moves_on"):
            append(root, f"runs/{SGLANG}.yaml", "engine: {env: {NEW: '1'}}\n")
    offered = [each for group in open_comparisons(Site.gather(root, root.results, None)).values() for each in group]
    on_chat = [each for each in offered if list(each.recipes[0].workloads) == ["chat"]]
    assert [each.submitted and each.submitted.by for each in on_chat] == chat


def test_a_workload_that_a_recipe_defines_itself_is_selected_by_removing_the_others(tmp_path):
    root = small_root(tmp_path)
    root.results.mkdir()
    others = list(load_recipe(root, VLLM).workloads)
    for name in VLLM, SGLANG:
        append(root, f"runs/{name}.yaml", INLINE_WORKLOAD)
        save(root.results, measured(root, name, f"workloads=[{','.join(others)}]", speed=len(name) * 100))
    (found,) = open_comparisons(Site.gather(root, root.results, None))["h100"]
    servers = servers_of(root, ["run", VLLM, SGLANG, *found.overrides])
    assert [list(server.procedure.workloads) for server in servers] == [["own"], ["own"]]
