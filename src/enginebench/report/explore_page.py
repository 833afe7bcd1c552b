"""The data that the Explore page loads, for one model at a time."""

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


def _public_labels(setups: set[Setup]) -> dict[Setup, str]:
    """With the source's own words for each tuned variant."""
    plain = label_setups(replace(setup, settings=()) for setup in setups)
    return {
        setup: " · ".join([plain[replace(setup, settings=())], *(value for _, value in setup.settings)])
        for setup in setups
    }


def _explore_points(rows: list[Row], labels: dict[Setup, str], sources: dict[str, str]) -> dict[str, Any]:
    found = [points.point(row, labels[row.setup]) for row in rows]
    return points.packed(each | {"credit": sources.get(each["source"], each["credit"])} for each in found)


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
        files = {
            kind: write_script(folder, kind, model, _explore_points(part, labels, sources))
            for kind, part in grouped(rows, lambda row: "latest" if row in latest else "earlier").items()
        }
        models.append({"name": model, **files})
    return {
        "models": models,
        "axes": points.axes(METRICS.values()),
        "engines": engine_titles(site),
        "sources": sources | {"-": "This project", COMMUNITY: "The community"},
    }
