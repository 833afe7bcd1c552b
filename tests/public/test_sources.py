"""Fetching, the headline figures, and what the other commands make of public points."""

import json
import shutil

import pytest

from enginebench import load_results
from enginebench.compare.public.evidence import public_comparisons
from enginebench.errors import BadInput
from enginebench.importers.public.source import load_source, source_files
from enginebench.recipe.root import Root
from tests.support.forge import git, write
from tests.support.processes import REPOSITORY, enginebench
from tests.support.public_sources import saved_result

LABELS = [{"engine": "vllm", "card": "h100"}]


def test_only_the_named_paths_of_the_pinned_commit_are_fetched(sources):
    sources.publish("acme", {"a.json": saved_result(100)})
    pinned = sources.publish("acme", {"a.json": saved_result(200), "weights.bin": "large"}, labels=LABELS)
    sources.publish("acme", {"a.json": saved_result(300)}, labels=LABELS, commit=pinned)
    sources.fetch()

    assert sources.rows().keys() == {200}
    stored = git(sources.cache / "sources/acme/checkout", "cat-file", "--batch-all-objects", "--batch-check")
    assert sorted(line.split()[1] for line in stored.splitlines()) == ["blob", "commit", "tree"]


def test_a_fetched_source_needs_no_network_and_is_not_doubled(sources):
    sources.publish_duel()
    sources.fetch()
    shutil.rmtree(sources.remotes)
    [report] = sources.fetch()
    assert (report.status, report.points, len(sources.rows())) == ("ok", 2, 2)


def test_what_an_earlier_pin_gave_is_not_shown(sources):
    sources.publish_duel()
    sources.fetch()
    sources.publish_duel(vllm=1000)
    assert (sources.rows(), sources.comparisons()) == ({}, [])
    sources.fetch()
    assert sources.rows().keys() == {1008, 608}


def test_an_unreachable_source_is_named_and_the_others_are_imported(sources):
    sources.publish_duel("absent")
    sources.publish_duel("acme")
    (sources.remotes / "absent").rename(sources.remotes / "moved")
    done = enginebench("sources", "--root", sources.project)
    assert done.returncode == 1
    assert "error: absent: https://forge.invalid/absent: git fetch failed" in done.stderr
    assert [line.split()[:3] for line in done.stdout.splitlines()[1:]] == [
        ["absent", "unreachable", "–"],
        ["acme", "ok", "2"],
    ]
    (sources.remotes / "moved").rename(sources.remotes / "absent")
    assert [report.status for report in sources.fetch("absent")] == ["ok"]


def test_a_link_in_a_source_is_not_followed(sources, tmp_path):
    write(tmp_path, {"private.json": saved_result(123), "remotes/acme/README": ""})
    (sources.remotes / "acme/link.json").symlink_to(tmp_path / "private.json")
    sources.publish("acme", {"a.json": saved_result(200)}, labels=LABELS)
    [report] = sources.fetch()
    assert report.problems[0].startswith("link.json: holds no result")
    assert sources.rows().keys() == {200}


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"labels": [{"engine": "vllm"}]}, "a.json: does not say its card. Add a rule"),
        ({"labels": LABELS, "paths": ["/*.csv"]}, "No file holds a result. Check `paths`"),
    ],
)
def test_a_source_that_gives_no_labelled_result_says_why(sources, keys, problem):
    sources.publish("acme", {"a.json": saved_result(200)}, **keys)
    [report] = sources.fetch(write=True)
    assert report.status == "incomplete" and report.problems[0].startswith(problem)
    assert not (sources.project / "analysis/published/sources/acme.yaml").exists()


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("acme", {"commit": "main"}, "commit: 'main' is not a full commit hash"),
        ("acme", {"repository": "--upload-pack=x"}, "repository: .* is not an address like"),
        ("acme", {"labels": [{"engin": "vllm"}]}, "unknown key. Did you mean engine"),
        ("community", {}, "cannot name a source"),
    ],
)
def test_a_wrong_source_file_is_refused_before_anything_is_fetched(sources, name, keys, message):
    sources.publish(name, {"a.json": saved_result(200)}, **keys)
    with pytest.raises(BadInput, match=message):
        sources.fetch()
    assert not sources.cache.exists()


def test_an_unknown_name_gets_a_hint(sources):
    sources.publish_duel()
    with pytest.raises(BadInput, match=r"acne: is not a source in analysis/sources/\. Did you mean acme"):
        sources.fetch("acne")


def test_headline_figures_are_three_loads_and_give_way_to_the_fetched_ones(sources):
    sources.publish_duel(users=(1, 2, 16, 64, 128))
    [report] = sources.fetch(write=True)
    assert (report.status, report.headline_figures) == ("ok", 6)
    assert [[load.users for load in found.loads] for found in sources.comparisons()] == [[1, 2, 16, 64, 128]]

    next(sources.cache.rglob("comparisons.json")).write_text("{")
    [headline] = sources.comparisons()
    assert "is damaged, so only the headline figures are shown" in sources.said[-1]
    assert [load.users for load in headline.loads] == [1, 16, 128]
    assert (headline.credit.authors, headline.loads[0].results[0].command) == ("Acme", "start vllm")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("908.0", "980.0", "at 8 users, vllm bf16: output_tok_s is 980.0, but the source gives 908.0."),
        ("start sglang", "start sglang --fast", "command is start sglang --fast, but the source gives start sglang."),
        ("hardware: h100", "hardware: a100", "hardware is a100, but the source gives h100."),
        ("engine: sglang", "engine: tgi", "the source has one result for each of vllm bf16, sglang bf16."),
        ("load: 8 users", "load: 9 users", "at 9 users: the source has no such load."),
        ("id: acme-", "id: other-", "the source has no such comparison."),
        ("licence: MIT", "licence: CC0", "credit: licence is CC0, but the source gives MIT."),
    ],
)
def test_a_headline_that_is_not_the_sources_is_named(sources, old, new, problem):
    sources.publish_duel()
    sources.fetch(write=True)
    path = sources.project / "analysis/published/sources/acme.yaml"
    path.write_text(path.read_text().replace(old, new))
    [report] = sources.fetch()
    assert report.status == "headlines differ"
    assert report.problems[0].startswith(str(path)) and report.problems[0].endswith(problem)


def test_public_points_are_in_the_table_only_when_asked_for(sources):
    sources.publish_duel()
    with pytest.warns(UserWarning, match="Run: enginebench sources acme"):
        assert load_results(root=sources.project, sources=True).empty
    sources.fetch()
    assert load_results(root=sources.project, history=True).empty
    assert not (sources.project / "results").exists()

    done = enginebench("table", "--sources", "--format", "json", "--price", "h100=3.6", "--root", sources.project)
    rows = sorted(json.loads(done.stdout), key=lambda row: row["engine"])
    assert [(row["source"], row["origin"], row["engine"], row["output_tok_s"]) for row in rows] == [
        ("acme", "imported", "sglang", 608),
        ("acme", "imported", "vllm", 908),
    ]
    assert rows[0]["usd_per_mtok_out"] == pytest.approx(1000 / 608, rel=1e-5)


def test_a_fresh_clone_has_each_sources_headlines_at_its_pin():
    root = Root.find(REPOSITORY)
    pinned = {name: load_source(path) for name, path in source_files(root).items()}
    found = public_comparisons(root, None, pytest.fail)
    assert {comparison.credit.name for comparison in found} == pinned.keys()
    assert sum(comparison.varies == "engine" for comparison in found) >= 25
    for comparison in found:
        source, credit = pinned[comparison.credit.name], comparison.credit
        assert (credit.authors, credit.licence, credit.url) == (source.credit, source.licence, source.url)
        assert all(source.commit in result.url for load in comparison.loads for result in load.results)
