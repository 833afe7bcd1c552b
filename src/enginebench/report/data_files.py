"""The downloads, and the files of data that pages load on demand."""

import gzip
import json
from pathlib import Path
from typing import Any

from enginebench.compare.comparisons import grouped
from enginebench.compare.cost import PRICE_ABOVE, PRICE_BELOW, devices
from enginebench.compare.rows import Row
from enginebench.compare.setup import engine_title
from enginebench.compare.table import frame, record, to_csv, to_json
from enginebench.engines import all_engines
from enginebench.report import links
from enginebench.report.site import Site


def write_price_list(site: Site, folder: Path) -> None:
    """What site/assets/prices.js needs: the listed prices, the other devices, and the limits of a reader's price."""
    listed = [price.model_dump(mode="json") | {"device": device} for device, price in site.analysis.prices.items()]
    runs = (*site.dataset.runs, *(row.run for row in site.public_rows))
    unlisted = sorted({device for run in runs for device in devices(run.subject.gpus)} - site.analysis.prices.keys())
    rules = {"listed": listed, "unlisted": unlisted, "above": PRICE_ABOVE, "below": PRICE_BELOW}
    payload = json.dumps(rules, separators=(",", ":"))
    (folder / "price-list.js").write_text(f"EB.priceList = {payload};\n", encoding="ascii")


def write_downloads(site: Site, folder: Path) -> dict[str, int]:
    """Writes the downloads and returns their sizes. Those of all releases grow large, so they are compressed."""
    records = {row: record(row) for row in site.dataset.current}
    sizes = {}
    for name, rows in (("latest", site.latest), ("all-releases", site.dataset.current)):
        chosen = [records[row] for row in rows]
        for suffix, text in (("csv", to_csv(frame(chosen))), ("json", to_json(chosen))):
            file, data = f"{name}.{suffix}", text.encode()
            if name != "latest":
                file, data = f"{file}.gz", gzip.compress(data, compresslevel=1, mtime=0)
            sizes[file] = (folder / file).write_bytes(data)
    return sizes


def write_script(folder: Path, kind: str, model: str, data: Any) -> str:
    """Writes data as a script and returns its path. A page that was opened from disk may not fetch JSON."""
    name = f"data/{kind}-{links.slug(model)}.js"
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False)
    (folder.parent / name).write_text(f"EB.receive({json.dumps(name)},{payload});\n", encoding="ascii")
    return name


def engine_titles(site: Site) -> dict[str, str]:
    names = {row.run.subject.engine or "unknown" for row in (*site.latest, *site.public_rows)} | set(all_engines())
    return {name: engine_title(name) for name in sorted(names)}


def by_interest(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows of each model. First come those with our recipes on GPUs, then those with rival engines there."""

    def interest(own: list[Row]) -> tuple[int, int, int]:
        on_gpus = [row for row in own if row.gpu_count]
        measured = sum(row.run.origin == "measured" for row in on_gpus)
        has_rivals = len({row.run.subject.engine for row in on_gpus}) > 1
        return -measured, not has_rivals, -len(on_gpus or own)

    models = grouped(rows, lambda row: row.base_model or "unknown")
    return dict(sorted(models.items(), key=lambda item: interest(item[1])))
