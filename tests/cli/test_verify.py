import json
import shutil

import pytest

from enginebench.checks.loading import load_recipe
from enginebench.cli.printing.verify import verification_record, verification_text
from enginebench.commands.context import Context
from enginebench.commands.verify import VerifyOptions, resolve, verify
from enginebench.commands.verify.judging import Rest, Verification, differences, judge_points
from enginebench.commands.verify.published import Published, find_published, rebuild
from enginebench.errors import BadInput
from enginebench.launch.machine import Machine
from enginebench.measure.agenda import level_specs
from enginebench.measure.recorded import familiar_programs, unfamiliar_programs
from enginebench.measure.servers.launched import Launched
from enginebench.results.batches import current
from enginebench.results.histogram import distribution
from enginebench.results.identity import METHOD_VERSION
from enginebench.results.schema import Failure, Gpu, Host, LatencyTarget, Launch, Recovery, Subject, Submission
from enginebench.results.store import ResultStore, read_run, write_run
from tests.support.fake_gpus import H100, FakeGpus
from tests.support.forge import withdraw
from tests.support.processes import enginebench
from tests.support.runs import healthy_repeat, point, run
from tests.support.scored import scoring
from tests.support.wheels import RentedContainer

CPU, GPU = "smollm2-135m/cpu/llamacpp", "gpt-oss-20b/h100/vllm"
SUBJECT = Subject(recipe="m/cpu/e", base_model="m", hardware="cpu", gpus=[])
CRASH, LOST = Failure(kind="crash", cause="it died"), Failure(kind="pull", cause="no network")


def batch(name, *windows_s, failure=None, failed=0, **changes):
    """One start for each window. The longer it took to write the same tokens, the slower."""
    repeats = [[healthy_repeat(window_s=s, requests_failed=failed, output_peak_tok_s=None)] for s in windows_s] or [[]]
    runs = [
        run(point(*own, failure=failure), number=n, batch=name, run_id=f"{name}{n}", subject=SUBJECT, **changes)
        for n, own in enumerate(repeats)
    ]
    return current(runs)


STEADY = batch("then", 100, 100.5, 101)


@pytest.mark.parametrize(
    ("published", "again", "outcome", "reason", "passed"),
    [
        (STEADY, batch("now", 101, 101.5, 102), "reproduced", None, True),
        (STEADY, batch("now", 120, 121, 122), "different", "slower now", False),
        (batch("then", 120, 121, 122), batch("now", 100, 101, 102), "different", "faster now", False),
        (STEADY, batch("now", 96, 105, 114), "inconclusive", "the interval allows both", True),
        (STEADY, batch("now", 150), "inconclusive", "no interval", True),
        (STEADY, batch("now", 150, 151, 152, host=Host(id="other")), "inconclusive", "different CPU hosts", True),
        (STEADY, batch("now", 100, 100, 101, failed=50), "inconclusive", "invalid (failed_requests", False),
        (STEADY, batch("now", failure=LOST), "inconclusive", "no network", False),
        (STEADY, [], "inconclusive", "not measured again", False),
        (STEADY, batch("now", failure=CRASH), "different", "was valid then, and failed (crash) now", False),
        (batch("then", failure=CRASH), batch("now", failure=CRASH), "reproduced", "both times", True),
        (batch("then", failure=CRASH), batch("now", 100, 101), "different", "was valid now", False),
    ],
)
def test_a_point_is_reproduced_different_or_inconclusive(published, again, outcome, reason, passed):
    (check,) = judge_points(published, again)
    assert check.outcome == outcome
    assert reason in check.reason if reason else check.reason is None
    assert Verification(None, {}, [check]).passed == passed


def test_differences_name_what_changed_and_nothing_else():
    def on(driver, watts, torch):
        host = Host(id="h", cpu="EPYC", gpus=[Gpu(name="H100", power_limit_w=watts)], driver=driver)
        return run(host=host, launch=Launch(launcher="native", packages={"torch": torch, "six": "1"}, ready_s=watts))

    assert differences(on("570", 700, "2.1"), on("580", 350, "2.2")) == {
        "driver": ("570", "580"),
        "GPU power limits": ("700 W", "350 W"),
        "package torch": ("2.1", "2.2"),
    }


def publish(root, recipe_id, *overrides, starts=1, **changes):
    """Writes runs that hold a real recipe and its real fingerprints, and returns the last one's file."""
    recipe = load_recipe(root, recipe_id, overrides)
    launched = Launched(root, recipe, overrides, Machine())
    blanks = (spec.blank_point(launched.pin, launched.setup, recipe.seed) for spec in level_specs(recipe))
    points = [blank.model_copy(update={"repeats": [healthy_repeat()]}) for blank in blanks]
    fields = {"subject": launched.subject, "recipe": launched.stored_recipe, "method_version": METHOD_VERSION}
    return [write_run(root.results, run(*points, number=n, batch="b", **fields | changes)) for n in range(starts)][-1]


def rebuilt(root, given):
    return rebuild(root, find_published(ResultStore.open(root), str(given), print))


def test_a_withdrawn_start_counts_only_when_it_is_named(own_root):
    publish(own_root, CPU, starts=3)
    withdraw(own_root, "run2")

    def starts(given):
        published = find_published(ResultStore.open(own_root), given, print)
        return published.run.run_id, [start.run.run_id for start in published.levels[0].starts]

    assert starts(CPU) == starts("b") == ("run1", ["run0", "run1"])
    assert starts("run2") == ("run2", ["run0", "run1", "run2"])


@pytest.mark.parametrize("given", [CPU, "interrupted", "resumed"])
def test_a_run_that_was_resumed_has_every_point(own_root, given):
    whole = read_run(path := publish(own_root, CPU))
    path.unlink()
    first, second = whole.points
    same = {"subject": whole.subject, "recipe": whole.recipe, "method_version": METHOD_VERSION}
    write_run(own_root.results, run(first, number=1, batch="interrupted", **same))
    write_run(own_root.results, run(first, second, number=2, host=Host(id="other"), **same))
    write_run(own_root.results, run(second, number=3, batch="resumed", **same))
    published = find_published(ResultStore.open(own_root), given, print)
    found = {(level.point.fingerprint, level.run.batch_id) for level in published.levels}
    assert found == {(first.fingerprint, "interrupted"), (second.fingerprint, "resumed")}


def test_the_recipe_and_pins_are_the_runs_own_after_the_repository_has_moved_on(own_root):
    own_root.locks.unlink(missing_ok=True)
    launch = Launch(launcher="docker", image_digest="sha256:" + "a" * 64, model_revision="b" * 40)
    overrides = "model.revision=null", "settings.batch_size=7", "workloads=chat", "workloads.chat.search=true"
    then, path = load_recipe(own_root, GPU, overrides), publish(own_root, GPU, *overrides, starts=3, launch=launch)
    for group in ("runs", "model", "engine", "hardware", "workloads"):
        shutil.rmtree(own_root.recipes / group)

    for given in (path, path.parent, path.parents[1], "run0", "b", GPU):
        now = rebuilt(own_root, given)
        assert (now.engine.digest, now.model.revision, now.starts) == (launch.image_digest, launch.model_revision, 3)
    assert (now.engine.image, now.settings, now.hardware) == (then.engine.image, then.settings, then.hardware)
    assert now.workloads == {"chat": then.workloads["chat"].model_copy(update={"search": False})}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("recipe.description", "${oc.env:HOME}", "resolvers"),
        ("recipe.engine.args", {"_target_": "os.system"}, "not allowed"),
        ("recipe.engine.version", "latest", "floating pin"),
        ("recipe.model.file", "../../secret", "leaves the repository"),
        ("recipe.id", "../../elsewhere", "id: is not the run's own"),
        ("recipe.settings.batch_size", 1, "not measured with the recipe it holds"),
        ("recipe.description", "x" * 600_000, "larger than the limit"),
        ("origin", "imported", "has no recipe to run"),
        ("subject.recipe", None, "measured an endpoint"),
        ("method_version", 0, "method 0, which this release does not know"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_stored_recipe_is_untrusted(own_root, key, value, cause):
    path = publish(own_root, CPU)
    data = holder = json.loads(path.read_text())
    *parents, last = key.split(".")
    for name in parents:
        holder = holder[name]
    holder[last] = value
    data["subject"]["recipe"] = data["subject"]["recipe"] and data["recipe"]["id"]
    path.write_text(json.dumps(data))
    with pytest.raises(BadInput, match=cause):
        rebuilt(own_root, path)


def test_a_prompt_file_that_has_changed_is_refused(own_root):
    prompts = own_root.workspace / "prompts.jsonl"
    prompts.write_text('{"prompt": "one"}\n' * 4)
    keys = "file=prompts.jsonl", "input_tokens=null", "requests=4"
    path = publish(own_root, CPU, *(f"workloads.fixed.{key}" for key in keys))
    assert rebuilt(own_root, path).workloads["fixed"].file == "prompts.jsonl"
    prompts.write_text('{"prompt": "two"}\n' * 4)
    with pytest.raises(BadInput, match=r"prompts\.jsonl: is not the file that fixed had"):
        rebuilt(own_root, path)


def test_code_that_the_repository_does_not_name_needs_trust(own_root):
    older = load_recipe(own_root, GPU, ["engine.version=0.1.0"]).engine
    assert unfamiliar_programs(older, familiar_programs(own_root)) == []
    path = publish(own_root, GPU, "engine.image=localhost/stranger:v${engine.version}")
    done = enginebench("verify", path, cwd=own_root.path)
    assert done.returncode == 2
    assert "would run the image localhost/stranger" in done.stderr


def test_a_community_run_is_named_as_one(own_root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    publish(own_root, GPU, submission=Submission(by="ada"))
    said = []
    verify(Context(said.append, own_root.path), VerifyOptions([GPU], starts=1))
    assert "note: this is a community run, submitted by ada." in said


@pytest.mark.system
def test_flags_that_load_code_run_outside_a_container_only_with_trust(own_root, tmp_path, monkeypatch):
    FakeGpus(tmp_path, monkeypatch).nvidia(H100)
    RentedContainer(tmp_path, monkeypatch)
    monkeypatch.setattr("enginebench.launch.preflight.free_bytes", lambda _folder: 10**12)

    def chooses_the_wheel(*overrides, trust):
        said, path = [], publish(own_root, GPU, *overrides)
        verify(Context(said.append, own_root.path), VerifyOptions([str(path)], starts=1, trust=trust))
        return any("stands in for the image" in line for line in said)

    assert chooses_the_wheel(trust=False)
    assert not chooses_the_wheel("engine.args.trust-remote-code=true", trust=False)
    assert chooses_the_wheel("engine.args.trust-remote-code=true", trust=True)


def test_a_name_that_is_no_result_is_refused_with_a_suggestion(own_root):
    publish(own_root, CPU)
    with pytest.raises(BadInput, match=f"Did you mean {CPU}"):
        rebuilt(own_root, CPU[:-1])


def test_the_text_gives_both_figures_and_keeps_a_files_text_from_the_terminal(own_root):
    published = find_published(ResultStore.open(own_root), str(publish(own_root, CPU)), print)
    checks = judge_points(STEADY, batch("now", 200, 201, 202))
    text = verification_text(Verification(published, {"CPU": ("old\x1b[2J", "new")}, checks))
    assert "Throughput 199 tok/s then, 99.5 tok/s now: 0.50× the speed" in text
    assert "CPU: old?[2J then, new now" in text


def test_an_engine_made_slower_is_found_different_and_the_results_are_left_alone(stand_in, tmp_path):
    server = stand_in(ttft_ms=300, tpot_ms=1)
    load = "workloads.fixed.concurrency=1", "workloads.fixed.requests=1", "workloads.fixed.output_tokens=4", "repeats=4"
    done = enginebench("run", CPU, *server.arguments, *load)
    assert done.returncode == 0, done.stderr
    before, sent = sorted(server.results.rglob("*")), [entry["body"]["messages"] for entry in server.requests]
    program = tmp_path / "llama-server"
    program.write_text(program.read_text().replace('"ttft_ms": 300', '"ttft_ms": 1500'))

    done = enginebench("verify", CPU, "--json", *server.arguments[:4])
    found = json.loads(done.stdout)
    (checked,) = found["points"]
    assert (done.returncode, checked["outcome"], checked["provisional"]) == (1, "different", True)
    assert checked["ratio"] < 0.6
    assert set(found["differences"]) == {"engine hash"}
    assert [entry["body"]["messages"] for entry in server.requests] == sent * 2
    assert sorted(server.results.rglob("*")) == before
    assert not server.processes


def resolved(root, *results, **options):
    return [recipe for _, recipe in resolve(Context(print, root.path), VerifyOptions(results, **options))]


def test_full_keeps_the_search_the_overload_and_the_scoring(own_root):
    overrides = "workloads=[chat,batch]", "workloads.chat.search=true", "quality.tasks=easy"
    then = load_recipe(own_root, GPU, overrides)
    publish(own_root, GPU, *overrides, quality=scoring(9, 10, concurrency=512))
    assert resolved(own_root, GPU, full=True) == [then]
    (brief,) = resolved(own_root, GPU)
    assert (brief.workloads["chat"].search, brief.overload, brief.quality) == (False, False, None)
    (narrow,) = resolved(own_root, GPU, workloads=["chat"], full=True)
    assert (list(narrow.workloads), narrow.quality.concurrency) == (["chat"], 512)


@pytest.mark.parametrize(
    ("workload", "cause"),
    [("caht", "--workload caht: was not measured. The results have chat, fixed"), ("chat", "has no point of chat")],
)
def test_a_workload_that_a_result_lacks_is_refused(own_root, workload, cause):
    paths = publish(own_root, CPU), publish(own_root, GPU, "workloads=[chat]", run_id="other")
    with pytest.raises(BadInput, match=cause):
        resolved(own_root, *map(str, paths), workloads=[workload])


@pytest.mark.parametrize(
    ("now", "line", "passed"),
    [
        (scoring(900), "90.0% then, 90.0% now: tie", True),
        (scoring(800), "90.0% then, 80.0% now: worse (-10.0 points", False),
        (None, "90.0% then, not scored now.", False),
    ],
)
def test_a_score_is_judged_question_by_question(own_root, now, line, passed):
    published = find_published(ResultStore.open(own_root), str(publish(own_root, CPU, quality=scoring(900))), print)
    again = batch("now", 100, quality=now, recovery=Recovery(concurrency=8, recovered=False))
    found = Verification(published, {}, [], Rest.of(published, again))
    assert line in verification_text(found)
    assert "not tried then, did not recover from 8 requests at once now" in verification_text(found)
    assert verification_record(found)["quality_score"]["published"] == 0.9
    assert found.passed == passed


def test_a_capacity_search_is_reported_then_and_now():
    def searched(most):
        target = LatencyTarget(percentile=50, ttft_ms=100)
        points = [
            point(
                healthy_repeat(
                    ttft_ms=distribution([20.0 if users <= most else 900.0] * 400),
                    window_s=400 / users,
                    concurrency_mean=users,
                    concurrency_peak=users,
                    output_peak_tok_s=None,
                ),
                concurrency=users,
                fingerprint=f"f{users}",
                target=target,
                role=role,
            )
            for users, role in ((4, "level"), (8, "search"), (16, "search"))
        ]
        return current([run(*points)])

    published = Published(run(), searched(8))
    (found,) = Rest.of(published, searched(4)).capacities
    assert (found.then.met, found.now.met) == (8, 4)


def test_several_results_take_turns_and_each_is_judged_against_its_own(stand_in):
    server = stand_in(ttft_ms=20, tpot_ms=1)
    load = "workloads.fixed.concurrency=1", "workloads.fixed.requests=1", "workloads.fixed.output_tokens=4"
    brief = "repeats=1", "probe=false", "pilot=false", "overload=false"
    enginebench("run", CPU, *server.arguments, *load, *brief, "settings.batch_size=1,2")
    ids = sorted(path.parent.name for path in server.results.rglob("run.json"))
    kept = server.results.parent / "again"
    done = enginebench("verify", *ids, "--json", "--starts", "2", "--save", kept, *server.arguments[:4])
    found = json.loads(done.stdout)
    assert [each["run_id"] for each in found] == ids
    assert [each["differences"] for each in found] == [{}, {}]  # The other's command has another batch size.
    assert all(each["points"][0]["new_value"] for each in found)
    again = sorted(map(read_run, kept.rglob("run.json")), key=lambda each: each.started_at)
    first, second, third, fourth = (each.recipe["settings"]["batch_size"] for each in again)
    assert first == fourth != second == third
