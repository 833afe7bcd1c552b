"""What the History page shows."""

from typing import Any

from enginebench.compare.comparisons import grouped
from enginebench.report import links, recipe_page
from enginebench.report.site import Site


def history_view(site: Site) -> dict[str, Any]:
    series = grouped(site.history, lambda found: links.subject_name(found.rows[0].run))
    featured = [track for found in list(series.values())[:3] for track in recipe_page.tracks(found) if track.chart]
    return {"series": series, "featured": featured[:2] if len(series) <= 3 else []}
