"""The journeys, through the real workflow files and the real llama.cpp. test_workflows.py runs them in isolation."""

import json

import pytest
from rattler import Subdir

from enginebench.launch.machine import Machine
from enginebench.recipe.root import Root
from tests.support.act import act
from tests.support.forge import ENGINE_FILE, RECIPE, git, pool, recipe, withdraw, write
from tests.support.processes import enginebench
from tests.support.submitting import edited

pytestmark = [pytest.mark.system, pytest.mark.sends_load]
LATER = "later/cpu/llamacpp"


def own_pool(forge):
    """The installed engines and weights of the cache, but an outbox and a lock of this test's own."""
    (cache := forge.folder / "cache").mkdir()
    for name in ("engines", "gguf", "hashes", "receipts"):
        (cache / name).symlink_to(Machine().cache / name)
    return {"runners/cpu.yaml": pool(starts=2, machine={"launcher": "native", "cache_dir": str(cache)})}


def comment(user, body):
    return {"action": "created", "issue": {"number": 1, "pull_request": {"url": "x"}}} | {
        "comment": {"id": 1, "user": {"login": user}, "body": body}
    }


def test_a_new_recipe(forge):
    forge.begin(own_pool(forge))
    trap = forge.folder / "trap"
    approved = forge.push("mine", {f"recipes/runs/{RECIPE}.yaml": recipe(), "Makefile": f"install:\n\ttouch {trap}\n"})
    forge.open_pull("mine")

    forge.try_merge(1)
    event = {"number": 1, "pull_request": {"number": 1, "head": {"sha": approved}, "base": {"ref": "main"}}}
    checked = act(forge, "recipes.yml", "pull_request", event, ref="refs/pull/1/merge")
    assert checked.returncode == 0
    assert "llama-server --model" in checked.stdout
    assert f"/benchmark {approved}" in checked.stdout
    assert forge.requests == []
    trap.unlink()  # That job runs the pull request's own code. None of the following may.

    body = f"/benchmark {approved}\n$(touch {trap}) `touch {trap}` \"; touch {trap}; '"
    assert act(forge, "approve.yml", "issue_comment", comment("maintainer", body)).returncode == 0
    assert forge.dispatches == [{"pull": "1", "commit": approved}]

    makefile = forge.read("main", "Makefile") + "\n"
    later = {f"recipes/runs/{LATER}.yaml": recipe(keys={"model": {"base": "later"}}), "Makefile": makefile}
    unapproved = forge.push("mine", later)
    act(forge, "benchmark.yml", "workflow_dispatch", {"inputs": forge.dispatches[0]})
    held = forge.runs("enginebench/pull-1")
    assert [run["subject"]["recipe"] for run in held] == [RECIPE, RECIPE]
    assert all(run["launch"]["packages"]["llama.cpp"].startswith("8646 ") for run in held)
    assert [repeat["output_tokens"] for run in held for repeat in run["points"][0]["repeats"]] == [16] * 4
    assert forge.runs("main") == [] and not trap.exists()
    [report] = forge.comments
    assert f"The newer commit {unapproved} is no part of this" in report["body"]
    assert RECIPE in report["body"] and LATER not in report["body"]
    assert forge.state(approved) == "success"
    assert forge.state(unapproved) is None

    forge.merge(1)
    pushed = act(forge, "benchmark.yml", "push")
    assert pushed.returncode == 0
    stored = forge.runs("main")
    assert stored[:2] == held
    assert [run["subject"]["recipe"] for run in stored[2:]] == [LATER, LATER]
    assert "enginebench/pull-1" not in forge.branches()
    assert list((forge.folder / "cache").rglob("run.json")) == []
    assert forge.site_builds == 1
    page = (
        act(forge, "site.yml", "workflow_dispatch").artifacts / "deployed/recipes/smollm2-135m--cpu--llamacpp.html"
    ).read_text()
    assert all(run["run_id"] in page for run in held)


def channel(folder, *builds):
    """A conda channel that only lists these builds."""
    for platform, listed in ((str(Subdir.current()), builds), ("noarch", ())):
        records = {
            f"llama.cpp-{build}-cpu_0.conda": {"name": "llama.cpp", "version": build, "build": "cpu_0"}
            | {"build_number": 0, "depends": [], "subdir": platform}
            for build in listed
        }
        (folder / platform).mkdir(parents=True)
        (folder / platform / "repodata.json").write_text(json.dumps({"packages": {}, "packages.conda": records}))
    return folder.as_uri()


def test_a_new_release(forge):
    feed = {"conda": "llama.cpp", "channel": channel(forge.folder / "channel", "8224", "8646", "9222")}
    files = {
        "recipes/releases.yaml": json.dumps({"feeds": {"llamacpp-cpu": feed}}),
        f"recipes/runs/{RECIPE}.yaml": recipe(),
    }
    forge.begin(own_pool(forge) | files)

    assert act(forge, "bump.yml", "schedule").returncode == 0
    [pull], branch = forge.pulls, "enginebench/bump-llamacpp"
    assert pull["title"] == "Update llama.cpp to 9222"
    assert forge.read(branch, "recipes/engine/llamacpp-cpu.yaml") == ENGINE_FILE.replace("8646", "9222").strip()
    assert "ctx-size" in json.loads(forge.read(branch, "recipes/options/llamacpp/9222.json"))["options"]
    assert forge.dispatches == [{"pull": "1", "commit": forge.tip(branch)}]

    act(forge, "benchmark.yml", "workflow_dispatch", {"inputs": forge.dispatches[0]})
    held = forge.runs("enginebench/pull-1")
    assert [run["launch"]["packages"]["llama.cpp"].split()[0] for run in held] == ["9222", "8646", "8646", "9222"]
    assert len({(run["batch_id"], run["host"]["id"]) for run in held}) == 1
    [report] = forge.comments
    assert "tok/s at `9222`" in report["body"] and "base `8646`" in report["body"]
    assert "×, 95% interval" in report["body"] and "provisional" not in report["body"]
    assert forge.state(forge.tip(branch)) == ("failure" if "**regression**" in report["body"] else "success")

    forge.merge(1)
    private = act(forge, "site.yml", "push", visibility="private")
    assert private.returncode == 0 and not (private.artifacts / "deployed").exists()
    page = (private.artifacts / "github-pages/recipes/smollm2-135m--cpu--llamacpp.html").read_text()
    assert all(run["run_id"] in page for run in held)


def check_of(forge, number):
    forge.try_merge(number)
    return act(forge, "submission.yml", "pull_request", forge.pull_event(number), ref=f"refs/pull/{number}/merge")


def from_fork(forge, branch, files):
    """Ada's pull request of her submission, with these files changed. Returns its number."""
    git(forge.work, "fetch", "origin", "refs/pull/1/head")
    git(forge.work, "checkout", "--detach", "FETCH_HEAD")
    write(forge.work, files)
    git(forge.work, "commit", "--all", "-m", "Improve")
    git(forge.work, "push", forge.fork("ada"), f"HEAD:refs/heads/{branch}")
    return forge.open_pull(f"ada:{branch}", user="ada")["number"]


def site_text(forge):
    built = act(forge, "site.yml", "push")
    assert built.returncode == 0
    site = built.artifacts / "deployed"
    return "\n".join(page.read_text() for page in site.glob("compare/*.html"))


def test_a_submission(forge):
    forge.begin({f"recipes/runs/{RECIPE}.yaml": recipe()})
    clone, forge.user, rival = forge.clone(), "ada", f"{RECIPE}-mine"
    write(clone, {f"recipes/runs/{rival}.yaml": recipe(lane="tuned", settings={"context_tokens": 512})})
    assert enginebench("run", RECIPE, rival, cwd=clone).returncode == 0

    submitted = enginebench("submit", "--yes", cwd=clone)
    assert submitted.returncode == 0 and f"New file: recipes/runs/{rival}.yaml" in submitted.stderr
    runs = forge.runs("refs/pull/1/head")
    assert [(run["submission"]["by"], run["launch"]["packages"]["llama.cpp"][:4]) for run in runs] == [
        ("ada", "8646")
    ] * 2
    assert str(forge.folder) not in submitted.stdout and str(Machine().cache) not in submitted.stdout

    first, second = (f"results/{run['subject']['recipe']}/{run['run_id']}/run.json" for run in runs)
    faster = edited(json.dumps(runs[0]), {"points.0.repeats.0.steady.window_s": lambda old: old / 2})
    doctored = check_of(forge, from_fork(forge, "doctored", {first: faster}))
    assert doctored.returncode != 0
    assert f"{first}: contradicts itself: points.0.repeats.0.steady.window_s" in doctored.stdout

    trap = forge.folder / "trap"
    files = {second: json.dumps(runs[1]).ljust(3_000_000), "Makefile": f"install:\n\ttouch {trap}\n"}
    oversized = check_of(forge, from_fork(forge, "oversized", files))
    assert oversized.returncode != 0 and not trap.exists()
    assert f"{second}: has 3,000,000 bytes, and the limit is 2,097,152" in oversized.stdout
    assert "Makefile: a submission only adds files" in oversized.stdout

    accepted = check_of(forge, 1)
    assert accepted.returncode == 0 and "Community results: 2 runs" in accepted.stdout
    forge.merge(1)
    assert "Submitted by ada" in site_text(forge)

    forge.push("main", lambda folder: withdraw(Root.find(folder), runs[0]["batch_id"]))
    assert "Submitted by ada" not in site_text(forge)
