"""What the site and the table show of the public sources. Nothing here uses the network.

With None for the cache, or before `enginebench sources` has filled it, there are only the headline figures.
"""

from pathlib import Path

from pydantic import ValidationError

from enginebench.compare.cost import Prices
from enginebench.compare.dataset import load_dataset
from enginebench.compare.public.comparison_file import ComparisonFile
from enginebench.compare.public.comparisons import PublicComparison
from enginebench.compare.public.headlines import headline_comparisons
from enginebench.compare.rows import Row
from enginebench.importers.public.source import Cached, source_files
from enginebench.recipe.root import Root
from enginebench.results.retractions import Retractions
from enginebench.results.store import Warn

REMEDY = "Run `enginebench sources` again."


def _imported(root: Root, cache: Path | None) -> list[Cached]:
    if cache is None:
        return []
    places = (Cached.of(cache, path) for path in source_files(root).values())
    return [place for place in places if place.imported.is_dir()]


def not_fetched(root: Root, cache: Path) -> list[str]:
    """The sources that the cache lacks as their files now describe them."""
    return [name for name, path in source_files(root).items() if not Cached.of(cache, path).imported.is_dir()]


def public_comparisons(root: Root, cache: Path | None, warn: Warn) -> list[PublicComparison]:
    """Each comparison once, in the order of the ids. A fetched one takes the place of its headline figures."""
    found = {comparison.id: comparison for comparison in headline_comparisons(root)}
    for place in _imported(root, cache):
        try:
            fetched = ComparisonFile.model_validate_json(place.comparisons.read_bytes()).comparisons
        except (OSError, ValidationError):
            warn(f"{place.comparisons}: is damaged, so only the headline figures are shown. {REMEDY}")
            continue
        found |= {comparison.id: comparison for comparison in fetched}
    return [found[key] for key in sorted(found)]


def public_rows(root: Root, cache: Path | None, prices: Prices, warn: Warn) -> list[Row]:
    """A row for each fetched point. These stay apart from the results folder, which verdicts and plans read."""
    rows: list[Row] = []
    for place in _imported(root, cache):
        dataset = load_dataset(place.runs, Retractions(), prices)
        for message in dataset.damaged:
            warn(message)
        rows += dataset.current
    return rows
