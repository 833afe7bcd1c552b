"""Submitted runs: verdicts within one batch, no effect on anyone else's results, and when they count."""

import pytest

from enginebench.compare.analysis import Analysis
from enginebench.compare.community import POOL, community_comparisons, leads
from enginebench.compare.comparisons import comparisons
from enginebench.compare.dataset import digest_runs, load_dataset
from enginebench.compare.history import history
from enginebench.compare.sides import duel
from enginebench.compare.table import record, to_markdown
from enginebench.measure.history import RunHistory
from enginebench.results.batches import measurements, proving_runs
from enginebench.results.retractions import Retraction, Retractions
from enginebench.results.schema import Submission
from tests.support.synthetic import save, starts

VLLM, SGLANG = "llama/h100/vllm", "llama/h100/sglang"


def side(engine, speed, by, count=3, **more):
    facts = {"batch": f"batch-{by}", "submission": by and Submission(by=by)} | more
    return starts(engine, [speed, speed * 1.001, speed * 0.999][:count], **facts)


def batch(by, vllm=1200, sglang=1000, **more):
    return side("vllm", vllm, by, **more) + side("sglang", sglang, by, **more)


def digested(runs, retractions=()):
    return digest_runs(runs, Retractions(retractions), {})


def entries(runs, retractions=()):
    return {entry.by: entry for entry in community_comparisons(digested(runs, retractions))}


def leaders(runs, retractions=()):
    dataset = digested(runs, retractions)
    return [
        lead.first.run.subject.engine for lead in leads(comparisons(dataset.latest), community_comparisons(dataset))
    ]


def test_one_submitters_batch_gets_a_verdict_and_credit_but_does_not_lead():
    runs = batch("Ada")
    entry = entries(runs)["Ada"]
    assert entry.comparison.summary.startswith("vLLM 1.0 is faster than SGLang 1.0")
    assert entry.sentence == "Submitted by Ada. Nobody has reproduced it yet."
    assert leaders(runs) == []
    assert "| community | Ada |" in " ".join(to_markdown([record(row) for row in digested(runs).current]).split())


def test_two_batches_of_one_submitter_get_no_verdict():
    [entry] = entries(side("vllm", 1200, "ada") + side("sglang", 1000, "ada", batch="other")).values()
    assert "only within its submitter's own batch" in entry.comparison.summary


@pytest.mark.parametrize("other", [None, "bob"])
def test_a_shared_batch_id_gives_no_verdict_against_anyone_else(other, tmp_path):
    save(tmp_path, side("vllm", 1200, "ada", batch="same") + side("sglang", 1000, other, batch="same"))
    [(verdict, label, _)] = duel(tmp_path, Analysis({}, Retractions(), {}, {}, []), VLLM, SGLANG, None).verdicts
    assert (verdict.call, label) == ("no verdict", "vLLM 1.0 · community, by ada")


def test_compare_means_the_projects_runs_unless_a_submitter_is_named(tmp_path):
    save(tmp_path, batch(None) + batch("Ada", vllm=500, day=1, version="2.0"))
    for suffix, call in (("", "faster"), ("@by=Ada", "slower")):
        found = duel(tmp_path, Analysis({}, Retractions(), {}, {}, []), VLLM + suffix, SGLANG + suffix, None)
        assert [verdict.call for verdict, _, _ in found.verdicts] == [call]
        assert bool(found.notes) == bool(suffix)


def test_compare_says_so_where_only_a_submitter_has_measured(tmp_path):
    save(tmp_path, batch("ada"))
    [note] = duel(tmp_path, Analysis({}, Retractions(), {}, {}, []), VLLM, SGLANG, None).notes
    assert "community runs, submitted by ada" in note


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_later_submissions_change_nothing_of_the_projects_or_of_each_other(version, tmp_path):
    own, first = batch(None), batch("ada", day=1)
    alone = load_dataset(save(tmp_path, own), Retractions(), {})
    mixed = load_dataset(save(tmp_path, first + batch("bob", vllm=100, day=2, version=version)), Retractions(), {})
    for part in ("latest", "curves"):
        assert list(map(record, getattr(mixed, part))) == list(map(record, getattr(alone, part)))
    assert sorted((row.submitter, row.starts) for row in mixed.community) == [("ada", 3)] * 2 + [("bob", 3)] * 2
    assert len(mixed.current) == 6
    assert history(mixed.rows) == []


def test_a_submitters_own_releases_make_no_history():
    assert history(digested(batch("ada") + batch("ada", vllm=100, day=1, version="2.0", batch="later")).rows) == []


def test_a_submission_cannot_build_on_another_persons_run():
    own = side("vllm", 1200, None)
    later = side("vllm", 100, "ada", day=1, points=[{"builds_on": [own[0].run_id]}])
    assert [len(found.starts) for found_all in measurements(own + later) for found in found_all] == [3, 3]


def test_a_submission_neither_proves_a_recipe_nor_spares_a_pool_its_run():
    for by, counts in ((None, True), ("ada", False)):
        runs = side("vllm", 1200, by)
        assert any(proving_runs(runs)) == counts
        assert bool(RunHistory(runs, Retractions()).answered(VLLM, runs[0].points[0].fingerprint)) == counts


def test_a_second_person_makes_it_count_once():
    runs = batch("ada") + batch("bob", vllm=1300, host="host-2")
    assert entries(runs)["ada"].sentence == "Submitted by ada. Reproduced by bob."
    assert leaders(runs) == ["vllm"]


@pytest.mark.parametrize(
    "second",
    [
        {"by": "ADA", "batch": "again", "host": "host-2"},
        {"by": "bob", "count": 1},
        {"by": "bob", "version": "2.0"},
        {"by": "bob", "vllm": 800},
        {"by": "bob", "points": [{"concurrency": 64}]},
        {"by": "bob", "overrides": ["settings.kv_type=fp8"]},
    ],
)
def test_what_is_no_reproduction(second):
    runs = batch("ada") + batch(**second)
    assert not any(entry.reproduced for entry in entries(runs).values())
    assert leaders(runs) == []


def test_a_pool_reproduces_it_even_after_a_newer_release_and_is_not_counted_twice():
    runs = batch("ada") + batch(None) + batch(None, version="2.0", day=1, batch="newer")
    assert entries(runs)["ada"].reproduced_by == (POOL,)
    assert leaders(runs) == ["vllm"]


def test_the_projects_runs_outweigh_two_submitters_and_a_third_submitter_does_not():
    pair = batch("ada") + batch("bob")
    assert leaders(pair + batch(None, vllm=800)) == ["sglang"]
    assert not entries(pair + batch(None, vllm=800))["ada"].reproduced
    assert leaders(pair + batch("eve", vllm=800)) == ["vllm"]
    assert entries(pair + batch("eve", vllm=800))["ada"].contradicted_by == ("eve",)
    assert leaders(pair + batch("eve", vllm=800) + batch("dan", vllm=800)) == []


@pytest.mark.parametrize("action", ["withdrawn", "disputed"])
def test_a_retracted_batch_reproduces_nothing(action):
    retraction = Retraction(run="batch-bob", action=action, reason="A loose cable.", date="2026-01-02")
    runs = batch("ada") + batch("bob")
    assert leaders(runs, [retraction]) == []
    assert ("bob" in entries(runs, [retraction])) == (action == "disputed")
