from fnmatch import filter as matching

import pytest

from enginebench.compare.analysis import load_analysis
from enginebench.errors import BadInput
from enginebench.recipe.devices import load_devices
from enginebench.recipe.root import PACKAGED, Root
from enginebench.report.claims.articles import load_articles
from enginebench.report.claims.page import contradictions

SHIPPED = Root.find(PACKAGED)
EXPERIMENTS = [experiment for article in load_articles(SHIPPED).values() for experiment in article.experiments]
PRICES = """prices:
  - {device: h100, usd_per_hour: 2, date: 2026-11-01, source: new}
  - {device: h100, usd_per_hour: 3, date: 2026/02/01, source: old}
"""


def test_the_gate_finds_the_two_contradictions_in_the_articles_and_no_other():
    lengths, prompts = [found.message for experiment in EXPERIMENTS for found in contradictions(experiment)]
    assert "231 tokens" in lengths
    assert lengths.count("187") == 3
    assert "117k tokens for vLLM and 82k for llama.cpp" in prompts


def test_at_128_users_on_one_h100_only_tgi_misses_the_target():
    study = EXPERIMENTS[0]
    outcomes = {figure.engine: figure.against(study.target) for figure in study.figures if figure.concurrency == 128}
    assert outcomes == {"trtllm": "met", "vllm": "met", "tgi": "missed"}
    assert study.figures[0].against(study.target) is None  # It gives no TPOT at 8 users.


def test_the_shipped_files_name_recipes_and_devices_that_exist():
    analysis, ids = load_analysis(SHIPPED), SHIPPED.recipe_ids()
    patterns = [pattern for owner in (*analysis.studies.values(), *EXPERIMENTS) for pattern in owner.recipes]
    assert [pattern for pattern in patterns if not matching(ids, pattern)] == []
    assert analysis.prices.keys() <= load_devices(SHIPPED).keys()


def with_prices(root, text, encoding="utf-8"):
    (root.path / "analysis").mkdir()
    (root.path / "analysis/prices.yaml").write_bytes(text.encode(encoding))
    return load_analysis(root)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_newest_price_counts_however_the_file_was_saved(own_root, encoding):
    assert with_prices(own_root, PRICES.replace("\n", "\r\n"), encoding).hourly == {"h100": 2}


@pytest.mark.parametrize(
    "date",
    [
        "30 Nov 2026",
        '"November 30, 2026"',
        "30.11.2026",
        "11/30/2026",
        "2026-11-30 09:00",
        "30-Nov-2026",
        "Nov 30 2026",
        "30/11/2026",
        "2026/11/30",
        "20261130T0900",
    ],
)
def test_a_date_may_be_spelled_in_any_way_that_has_one_reading(own_root, date):
    assert with_prices(own_root, PRICES.replace("2026-11-01", date)).prices["h100"].date == "2026-11-30"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2026-11-01", "01/11/2026", r"prices.0.date: .* year first"),
        (", source: new", "", "prices.0.source: is required"),
        ("usd_per_hour: 2", "usd_per_hour: 0", "prices.0.usd_per_hour"),
    ],
)
def test_a_price_needs_an_amount_a_date_and_a_source(own_root, old, new, message):
    with pytest.raises(BadInput, match=f"prices.yaml: {message}"):
        with_prices(own_root, PRICES.replace(old, new))
