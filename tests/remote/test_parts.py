"""The parts of `run --on` that need no connection."""

import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from enginebench.commands.context import Context
from enginebench.commands.remote import Remote, ship_recipes
from enginebench.errors import BadInput, RunFailure
from enginebench.measure.remote.messages import Channel, Disconnected, Message
from enginebench.measure.remote.outcome import RemoteOutcome
from enginebench.measure.remote.returned import Refused, Returned
from enginebench.measure.remote.ssh import check_destination
from enginebench.results.batches import current
from enginebench.results.schema import Subject, Submission
from enginebench.results.store import dumps, load_runs, write_run
from tests.support.processes import enginebench
from tests.support.runs import healthy_repeat, point, run

RECIPE = "smollm2-135m/cpu/llamacpp"
MESSAGES = st.builds(
    Message,
    st.sampled_from(["run", "log"]),
    st.binary() | st.just(b"\n@enginebench log 1\nx"),
    st.sampled_from(["", "run0/server.log"]),
)


@given(st.lists(st.tuples(st.binary() | st.just(b"-" * 2500), MESSAGES)))
def test_messages_arrive_whole_between_any_banners(sent):
    wire = io.BytesIO()
    channel = Channel(wire, wire)
    for banner, message in sent:
        channel.write(banner)
        channel.send(message.kind, message.body, message.name)
    wire.seek(0)
    assert [channel.receive() for _ in sent] == [message for _, message in sent]


def test_a_message_that_is_cut_or_too_large_is_never_handed_on():
    with pytest.raises(Disconnected):
        Channel(io.BytesIO(b"@enginebench run 5\nabcd"), io.BytesIO()).receive()
    with pytest.raises(RunFailure, match="over the limit of 1,073,741,824"):
        Channel(io.BytesIO(b"@enginebench run 1073741825\n"), io.BytesIO()).receive()


@pytest.mark.parametrize("host", ["box", "a.b@corp.example@box", "root@::1", "ssh://root@box:2222", "ssh://[::1]:22"])
def test_a_destination_that_ssh_understands_is_taken(host):
    check_destination(host)


@pytest.mark.parametrize("host", ["", "-oProxyCommand=id", "a@-b", "box:2222", "box -p 22", "$(id)", "a;b", "box\n"])
def test_another_destination_is_refused_with_the_forms_that_work(host):
    with pytest.raises(BadInput, match="ssh://USER@HOST:PORT"):
        check_destination(host)


def measured(**changes):
    return run(point(healthy_repeat()), **changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        *(
            ({"subject": {"recipe": recipe}}, "which is no folder")
            for recipe in ("../out", "a/../../out", "{tmp}/out", "link/out", ".git/hooks", "a\0b", "a" * 300)
        ),
        ({"run_id": "../../../../out"}, "is not valid: run_id"),
        ({"origin": "imported"}, "not a measurement of the host's own"),
        ({"submission": Submission(by="ada").model_dump()}, "not a measurement of the host's own"),
        ({"method_version": 2, "points": [point(healthy_repeat(requests_ok=999)).model_dump()]}, "contradicts itself"),
    ],
)
def test_a_run_that_is_wrong_or_would_leave_the_results_is_not_written(tmp_path, changes, cause):
    results = tmp_path / "results"
    results.mkdir()
    (results / "link").symlink_to(tmp_path)
    text = json.dumps(json.loads(dumps(measured())) | changes).replace("{tmp}", str(tmp_path))
    with pytest.raises(Refused, match=cause):
        Returned(results).store_run(text.encode())
    assert sorted(tmp_path.rglob("*")) == [results, results / "link"]


def test_a_run_grows_until_it_has_finished_and_then_never_changes(tmp_path):
    returned, begun = Returned(tmp_path), measured()
    finished = measured(finished_at=begun.started_at)
    returned.store_run(dumps(begun).encode())
    with pytest.raises(Refused, match="differs from the one in"):
        returned.store_run(dumps(measured(batch="another")).encode())
    for _ in range(2):
        returned.store_run(dumps(finished).encode())
    with pytest.raises(Refused, match="differs from the one in"):
        returned.store_run(dumps(begun).encode())
    assert load_runs(tmp_path).runs == [finished]


def test_only_a_runs_own_two_files_are_stored_beside_it(tmp_path):
    returned = Returned(tmp_path)
    returned.store_run(dumps(measured()).encode())
    returned.store_file("run0/server.log", b"ready")
    for name in ("run1/server.log", "run0/run.json", "run0/../server.log", "/server.log", "run0"):
        with pytest.raises(Refused, match="belongs to no run"):
            returned.store_file(name, b"wrong")
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == ["run.json", "server.log"]
    assert (tmp_path / "model/cpu/engine/run0/server.log").read_bytes() == b"ready"


def test_an_outcome_gives_back_each_start_of_each_measurement():
    points = [point(healthy_repeat(window_s=100 + n), fingerprint=name) for n, name in enumerate("abba")]
    found = current([run(*points[:2], batch="b"), run(*points[2:], number=1, batch="b")])
    text = RemoteOutcome.of(found).model_dump_json()
    back = RemoteOutcome.model_validate_json(text).measurements
    assert [[start.point.repeats[0].window_s for start in one.starts] for one in back] == [[100, 103], [101, 102]]
    assert [one.starts for one in back] == [one.starts for one in found]
    with pytest.raises(ValidationError, match="names a point that no run has"):
        RemoteOutcome.model_validate_json(json.dumps(json.loads(text) | {"points": [[[0, -1]]]}))


def shipment(root, *overrides, force=False):
    return ship_recipes(Context(print, root.path), Remote("box", None), [RECIPE], [list(overrides)], force=force)


def test_only_recipes_and_the_runs_that_may_be_reused_are_sent(own_root, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    monkeypatch.setenv("OPENAI_API_KEY", "for-endpoints-only")
    for name in ("enginebench.local.yaml", ".env", "recipes/unused.jsonl"):
        (own_root.path / name).touch()
    for number, recipe in enumerate([RECIPE, RECIPE, "another/cpu/engine"]):
        write_run(own_root.results, measured(number=number, subject=Subject(recipe=recipe)))
    write_run(own_root.results, measured(number=3, subject=Subject(recipe=RECIPE), submission=Submission(by="ada")))
    (own_root.path / "analysis").mkdir()
    withdrawal = "retractions: [{run: run1, action: withdrawn, reason: Wrong, date: 2026-01-02}]"
    (own_root.path / "analysis/retractions.yaml").write_text(withdrawal)

    def others(sent):
        names = zipfile.ZipFile(io.BytesIO(sent.archive)).namelist()
        assert f"workspace/recipes/runs/{RECIPE}.yaml" in names
        return [
            name for name in names if not (name.startswith("workspace/recipes/") and name.endswith(("yaml", "json")))
        ]

    sent = shipment(own_root)
    assert others(sent) == [f"results/{RECIPE}/run0/run.json"] and others(shipment(own_root, force=True)) == []
    assert sent.secrets == {"HF_TOKEN": "made-up"} and "made-up" not in repr(sent)


def test_a_command_is_the_same_only_if_it_asks_for_the_same_measurements(own_root):
    first = shipment(own_root).order.key
    write_run(own_root.results, measured(subject=Subject(recipe=RECIPE)))
    assert shipment(own_root).order.key == first
    keys = {first, shipment(own_root, "starts=2").order.key, shipment(own_root, force=True).order.key}
    with (own_root.recipes / f"runs/{RECIPE}.yaml").open("a") as file:
        file.write("repeats: 7\n")
    assert len(keys | {shipment(own_root).order.key}) == 4


def test_a_relative_path_in_the_hosts_machine_file_is_refused(tmp_path):
    (tmp_path / "host.yaml").write_text("cache_dir: ~/cache\nengines: {vllm: bin/vllm}\n")
    with pytest.raises(BadInput, match=r"host.yaml: engines.vllm: with --on, this is a path on box"):
        Remote.named("box", tmp_path / "host.yaml")


def test_a_dry_run_connects_to_nothing_and_does_not_judge_this_machine(tmp_path):
    """There is no ssh in this test's PATH. ENGINEBENCH_MACHINE describes this machine, so its secrets stay here."""
    (tmp_path / "here.yaml").write_text("secrets: [MY_KEY]\n")
    env = {"HF_TOKEN": "made-up", "MY_KEY": "made-up", "ENGINEBENCH_MACHINE": str(tmp_path / "here.yaml")}
    done = enginebench("run", "llama-3.1-8b/h100/vllm", "--on", "box", "--dry-run", cwd=tmp_path, env=env)
    assert done.returncode == 0 and "cannot run it" not in done.stdout and "16.1 GB" in done.stdout
    assert done.stdout.endswith("Variables that would go to it: HF_TOKEN\n")
    assert [path.name for path in tmp_path.iterdir()] == ["here.yaml"]
