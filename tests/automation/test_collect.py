import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from enginebench.automation.collect import branches
from enginebench.automation.collect.artifacts import MAX_RUN_BYTES, inspect
from enginebench.automation.plan.planner import plan_outstanding
from enginebench.commands.automation import collect_run, gather
from enginebench.errors import BadInput
from enginebench.recipe.root import Root
from enginebench.results.schema import Failure, Timeline
from enginebench.results.store import load_runs
from tests.support.forge import git, pool, project, recipe
from tests.support.plans import checkout, collect_job, plan_job, results_of, upload
from tests.support.processes import enginebench

FILES = {
    "recipes/runs/a.yaml": recipe(),
    "recipes/runs/b.yaml": recipe(keys={"model": {"base": "other"}}),
    "runners/cpu.yaml": pool(starts=1),
}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_outstanding(Root.find(project(tmp_path_factory.mktemp("project"), FILES)), [])


def edit(change):
    def apply(path):
        data = json.loads(path.read_text())
        change(data)
        path.write_text(json.dumps(data))

    return apply


def latency(key, **changes):
    return edit(lambda run: run["points"][0]["repeats"][0][key].update(changes))


def link(path):
    path.symlink_to(path.rename(path.parents[4] / "outside.json"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_text(path.read_text()[:200]), "is damaged"),
        (lambda path: path.write_text("[" * 100_000), "is damaged"),
        (lambda path: path.write_text(path.read_text() + " " * MAX_RUN_BYTES), "larger than the limit"),
        (lambda path: path.rename(path.with_name("conftest.py")), "no part of a result"),
        (link, "not a plain file"),
        (edit(lambda run: run.update(extra=1)), "has the key extra"),
        (edit(lambda run: run.update(run_id="../../x")), "is damaged"),
        (edit(lambda run: run["subject"].update(recipe="../../.github")), "does not lie in the folder"),
        (edit(lambda run: run["subject"].update(engine="vllm")), "was not planned"),
        (edit(lambda run: run["recipe"].update(lane="tuned")), "was not planned"),
        (edit(lambda run: run.update(origin="reported")), "was not planned"),
        (edit(lambda run: run.update(submission={"by": "ada"})), "credits a submitter"),
        (edit(lambda run: run["points"][0].update(fingerprint="0" * 16)), "was not planned"),
        (edit(lambda run: run["points"][0].update(concurrency=64)), "was not planned"),
        (edit(lambda run: run["points"][0].update(role="search")), "was not planned"),
        (edit(lambda run: run["points"].append(run["points"][0])), "was not planned"),
        (edit(lambda run: run.update(started_at=str(datetime.now(UTC) + timedelta(days=2)))), "clock"),
        (latency("ttft_ms", count=4), "ttft_ms has a count of 4, but its buckets hold 400"),
        (latency("ttft_ms", count=4, buckets="301:4"), "ttft_ms has 4 values for 400 successful requests"),
        (latency("tpot_ms", count=401, buckets="301:401"), "tpot_ms has 401 values for 400"),
        (latency("tpot_ms", p99=2), "points.0.repeats.0.tpot_ms has a p99 of 2 ms"),
    ],
)
def test_a_bad_file_is_refused_and_costs_no_other_result(plan, tmp_path, damage, cause):
    runs = results_of(plan)
    damage(upload(tmp_path / "artifacts", runs)[0])
    collected = inspect(tmp_path / "artifacts", plan, [])
    assert [cause in refusal for refusal in collected.refused] == [True]
    assert collected.runs == runs[1:]
    assert [(run.subject.recipe, run.points[0].failure.kind) for run in collected.lost] == [("a", "lost_runner")]


def test_starts_that_do_not_arrive_are_recorded_as_lost(tmp_path):
    files = {"recipes/runs/a.yaml": recipe(), "runners/cpu.yaml": pool(starts=3)}
    plan = plan_outstanding(Root.find(project(tmp_path / "project", files)), [])
    first, second, third = results_of(plan)

    def lost(*runs):
        upload(folder := tmp_path / f"artifacts-{len(list(tmp_path.iterdir()))}", runs)
        collected = inspect(folder, plan, [])
        assert collected.refused == []
        return [run.failure.cause.partition(" reported ")[2] for run in collected.lost]

    def changed(run, batch_id, **of_points):
        points = [point.model_copy(update=of_points) for point in run.points]
        return run.model_copy(update={"batch_id": batch_id, "points": points})

    assert lost(first) == ["only 1 of 3 starts of this point."]
    assert lost(first, second, third) == []
    assert lost(first, second, changed(third, "resumed", builds_on=[first.run_id, second.run_id])) == []
    assert lost(first, second, changed(third, "unrelated")) == ["only 2 of 3 starts of this point."]
    assert lost(first.model_copy(update={"stopped_by": "time_cap"})) == []
    assert lost(changed(first, "b", repeats=[], failure=Failure(kind="memory", cause="It does not fit."))) == []


def test_a_linked_folder_is_not_followed(plan, tmp_path):
    upload(tmp_path / "outside", results_of(plan))
    (tmp_path / "artifacts").mkdir()
    (tmp_path / "artifacts/job-0-1").symlink_to(tmp_path / "outside")
    collected = inspect(tmp_path / "artifacts", plan, [])
    assert (collected.runs, collected.refused) == ([], ["job-0-1: is not a plain file."])


def test_an_artifact_cannot_take_a_stored_runs_id(plan, tmp_path):
    first, second = results_of(plan)
    upload(tmp_path, [second.model_copy(update={"run_id": first.run_id})])
    assert inspect(tmp_path, plan, [first]).runs == []


def test_a_run_that_is_uploaded_again_with_a_later_plan_is_no_fault(plan, tmp_path):
    upload(tmp_path, runs := results_of(plan))
    collected = inspect(tmp_path, plan.model_copy(update={"jobs": []}), runs)
    assert (collected.runs, collected.lost, collected.refused) == ([], [], [])


def test_a_run_that_was_lost_long_ago_orders_nothing(plan, tmp_path):
    lost = inspect(tmp_path, plan, []).lost
    upload(tmp_path, results_of(plan))
    unrelated = plan.model_copy(update={"jobs": []})
    assert len(inspect(tmp_path, unrelated, lost).runs) == 2
    old = [run.model_copy(update={"started_at": run.started_at - timedelta(days=31)}) for run in lost]
    assert inspect(tmp_path, unrelated, old).runs == []


def test_a_partly_failed_matrix_keeps_its_results_and_the_rest_can_come_later(forge, monkeypatch):
    forge.begin(FILES)
    first = plan_job(forge, monkeypatch, "push")
    done, on_the_runner = results_of(first)
    for _ in range(2):
        collect_job(forge, first, [done])
        stored = [(run["subject"]["recipe"], run.get("failure", {}).get("kind")) for run in forge.runs()]
        assert sorted(stored) == [("a", None), ("b", "lost_runner")]
    assert [job.entries[0].id for job in plan_job(forge, monkeypatch, "push").jobs] == ["b"]
    other = plan_job(forge, monkeypatch, recipes="a")
    assert collect_job(forge, other, [*results_of(other), on_the_runner])
    assert on_the_runner.run_id in [run["run_id"] for run in forge.runs()]
    assert plan_job(forge, monkeypatch, "push").jobs == []


@pytest.mark.parametrize("protected", [False, True])
@pytest.mark.slow
def test_twenty_collectors_at_once_lose_nothing(forge, plan, protected):
    begun = forge.begin(FILES)
    if protected:
        forge.protect_main()
    work, ids = [], []
    for number in range(20):
        upload(folder := forge.folder / f"artifacts{number}", runs := results_of(plan))
        work.append((checkout(forge), plan, folder))
        ids += [run.run_id for run in runs]
    with ThreadPoolExecutor(20) as threads:
        assert all(threads.map(lambda arguments: collect_run(*arguments).fine, work))
    branch = branches.WAITING if protected else "main"
    assert sorted(run["run_id"] for run in forge.runs(branch)) == sorted(ids)
    assert git(forge.remote, "merge-base", begun, branch) == begun
    assert len(forge.pulls) == protected


def test_behind_a_protected_branch_results_count_before_their_pull_request_is_merged(forge, monkeypatch):
    forge.begin(FILES)
    forge.protect_main()
    plan = plan_job(forge, monkeypatch, "push")
    assert collect_job(forge, plan, results_of(plan))
    assert forge.runs("main") == [] and [pull["head"]["ref"] for pull in forge.pulls] == [branches.WAITING]
    assert plan_job(forge, monkeypatch, "push").jobs == []
    gather(context := checkout(forge))
    assert len(load_runs(context.results).runs) == 2


def test_a_remote_that_takes_no_push_is_an_error(forge, plan, monkeypatch):
    forge.begin(FILES)
    (forge.remote / "refs/heads/main.lock").touch()
    monkeypatch.setattr("enginebench.automation.git.random.uniform", lambda *_: 0)
    with pytest.raises(BadInput, match="The push to main failed 6 times"):
        collect_job(forge, plan, results_of(plan))


def test_on_a_laptop_collect_fills_the_results_folder(plan, tmp_path):
    folder = project(tmp_path / "project", FILES)
    (tmp_path / "plan.json").write_text(plan.model_dump_json())
    upload(tmp_path / "artifacts", results_of(plan)[:1])
    done = enginebench("collect", tmp_path / "artifacts", "--plan", tmp_path / "plan.json", cwd=folder)
    assert (done.returncode, done.stdout) == (1, "Collected 1 run.\n\nNot reported, and recorded as lost: `b`.\n")
    assert len(load_runs(folder / "results").runs) == 2


def test_a_points_timeline_is_collected_with_it(plan, tmp_path):
    line = Timeline(step_s=0.5, windows_s=[(0.25, 1)], in_flight="3 7.5", queue="- 0")
    runs = [
        run.model_copy(update={"points": [point.model_copy(update={"timeline": line}) for point in run.points]})
        for run in results_of(plan)
    ]
    upload(tmp_path / "artifacts", runs)
    assert inspect(tmp_path / "artifacts", plan, []).runs == runs
