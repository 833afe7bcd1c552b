"""What the first page shows."""

from collections import Counter
from typing import Any

from enginebench.compare.comparisons import grouped
from enginebench.report.comparison_page import ComparisonPage
from enginebench.report.site import Site


def home_view(site: Site) -> dict[str, Any]:
    wins = Counter(verdict.first.run.subject.engine for verdict in site.leads)
    places = grouped(site.leaders, lambda found: (found.rows[0].base_model, found.rows[0].run.subject.hardware))
    demonstration = ComparisonPage(site.on_cpus[0]) if site.on_cpus else None
    return {"places": places, "wins": wins.most_common(), "demonstration": demonstration}
