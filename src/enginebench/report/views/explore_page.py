"""The data that the Explore page loads, for one model at a time."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from enginebench.compare.comparisons import grouped
from enginebench.compare.metrics import METRICS
from enginebench.compare.rows import Row
from enginebench.compare.setup import Setup, label_setups
from enginebench.report import points
from enginebench.report.data_files import by_interest, engine_titles, write_script
from enginebench.report.site import Site
from enginebench.results.schema import COMMUNITY

_BETWEEN_OPTIONS = re.compile(r"\s*\\?\n\s*|\s+(?=--)")


def _public_labels(setups: set[Setup]) -> dict[Setup, str]:
    """Without the settings: `_variants` has those."""
    plain = label_setups(replace(setup, settings=()) for setup in setups)
    return {setup: plain[replace(setup, settings=())] for setup in setups}


def _options(row: Row) -> list[str]:
    """The parts of the command that a public source gives for its server, as in `--max-num-seqs 4`."""
    publication = row.run.source.publication if row.run.source else None
    return _BETWEEN_OPTIONS.split(publication.command.strip()) if publication and publication.command else []


def _variants(rows: list[Row]) -> dict[Row, list[str]]:
    """What tells public points of one engine apart: the source's own words, and the options that differ under them.

    A source may file servers with different options under one name. They must not be joined into one line.
    """
    variants = {}
    for alike in grouped(rows, lambda row: (row.setup, row.point.workload)).values():
        options = {row: _options(row) for row in alike}
        shared = set.intersection(*map(set, options.values()))
        for row in alike:
            own = sorted(set(options[row]) - shared)
            variants[row] = [*(value for _, value in row.setup.settings), *own]
    return variants


def _explore_points(
    rows: list[Row], labels: dict[Setup, str], variants: dict[Row, list[str]], sources: dict[str, str]
) -> dict[str, Any]:
    found = []
    for row in rows:
        point = points.point(row, labels[row.setup])
        point["credit"] = sources.get(point["source"], point["credit"])
        point["variant"] = "\n".join(variants.get(row, ()))
        found.append(point)
    return points.packed(found)


def write_explore(site: Site, folder: Path) -> dict[str, Any]:
    public = set(site.public_rows)
    latest, models = site.leading_rows | public, []
    sources = {page.credit.name: f"{page.credit.authors} ({page.credit.licence})" for page in site.public}
    every = [*site.dataset.current, *site.public_rows]
    drawn = [row for row in every if row.status != "failed" and not row.point.baseline_of]
    for model, rows in by_interest(drawn).items():
        labels: dict[Setup, str] = {}
        for here in grouped(rows, lambda row: row.run.subject.hardware).values():
            labels |= label_setups((row.setup for row in here if row not in public), site.newest_method)
            labels |= _public_labels({row.setup for row in here if row in public})
        variants = _variants([row for row in rows if row in public])
        files = {
            kind: write_script(folder, kind, model, _explore_points(part, labels, variants, sources))
            for kind, part in grouped(rows, lambda row: "latest" if row in latest else "earlier").items()
        }
        models.append({"name": model, **files})
    return {
        "models": models,
        "axes": points.axes(METRICS.values()),
        "engines": engine_titles(site),
        "sources": sources | {"-": "This project", COMMUNITY: "The community"},
    }
