"""How `enginebench site` scales: time, memory and size for a year's made-up results, and for a tenth of them.

    enginebench sources
    python benchmarks/site_scale.py [--years 3] [--starts 3] [--keep DIR]

A year is 200 recipes at 25 releases, with 6 points of 3 repeats each. Both sites have the public sources.
Exit status 1 if a target is missed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from enginebench.commands.context import Context
from enginebench.compare.public.evidence import not_fetched

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY))

from tests.support.synthetic import fleet, save  # noqa: E402

RECIPES, RELEASES_A_YEAR = 200, 25
MAX_S, MAX_MEMORY_MB, MAX_GROWTH, MAX_PAGE_MB, MAX_THREE_YEARS_MB = 60, 2000, 12, 2, 500

DATA_ON_OPENING = r'"(data/(?!earlier-)[^"]+\.js)"'  # Explore loads earlier releases only when asked to.

RECIPE = """# @package _global_
defaults:
  - /model: {model}
  - /hardware: {hardware}
  - /engine: {engine}
  - /workloads: [chat, agent]
  - _self_
"""


def make_repository(root, recipes, releases, starts, recipes_of=REPOSITORY):
    shutil.copytree(recipes_of / "recipes", root / "recipes", ignore=shutil.ignore_patterns("runs"))
    save(root / "results", fleet(recipes, releases, starts))
    for folder in (root / "results").glob("*/*/*"):
        model, hardware, engine = folder.parts[-3:]
        text = f"name: {model}\nbase: {model}\nweight_format: bf16\nrepo: made-up/{model}\n"
        (root / f"recipes/model/{model}.yaml").write_text(text)
        path = root / f"recipes/runs/{model}/{hardware}/{engine}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(RECIPE.format(model=model, hardware=hardware, engine=engine))


def heaviest_page(site):
    """Each page with its styles and scripts, and with the largest file of data that it could load at once."""
    weights = {}
    for page in site.rglob("*.html"):
        text = page.read_text()
        named = re.findall(r'(?:src|href)="([^":#]+\.(?:js|css|svg))"', text)
        files = {(page.parent / name).resolve() for name in named if not name.startswith("/")}
        own_scripts = "".join(path.read_text() for path in files if path.match("assets/*.js"))
        data = [(site / name).stat().st_size for name in re.findall(DATA_ON_OPENING, text + own_scripts)]
        weights[page] = sum(path.stat().st_size for path in (page, *files)) + max(data, default=0)
    page = max(weights, key=weights.get)
    return page.relative_to(site), weights[page] / 1e6


def build(root, recipes, releases, starts):
    if not root.exists():
        make_repository(root, recipes, releases, starts)
    began = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "enginebench", "site", "--root", root])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The build failed.")
    wall_s, memory_mb = time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6
    site_mb = sum(path.stat().st_size for path in (root / "_site").rglob("*") if path.is_file()) / 1e6
    page, page_mb = heaviest_page(root / "_site")
    print(
        f"{recipes * releases * starts:,} runs: {wall_s:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{memory_mb:.0f} MB of memory; the site has {site_mb:.0f} MB, and {page} loads {page_mb:.2f} MB"
    )
    return wall_s, memory_mb, site_mb, page_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--years", type=int, default=1)
    parser.add_argument("--starts", type=int, default=1, help="engine starts for each release")
    parser.add_argument("--keep", type=Path, help="make the repositories here, or use those that are here")
    options = parser.parse_args()
    context = Context(print, REPOSITORY)
    if missing := not_fetched(context.root, context.machine.cache):
        sys.exit(f"Run `enginebench sources` first: the cache lacks {', '.join(missing)}.")
    if context.machine.cache_dir:  # The made-up repositories have no machine file.
        os.environ.setdefault("ENGINEBENCH_MACHINE", str(REPOSITORY / "enginebench.local.yaml"))
    with tempfile.TemporaryDirectory() as temporary:
        folder, releases = options.keep or Path(temporary), RELEASES_A_YEAR * options.years
        tenth_s = build(folder / "tenth", RECIPES // 10, releases, options.starts)[0]
        wall_s, memory_mb, site_mb, page_mb = build(folder / "whole", RECIPES, releases, options.starts)
    print(f"Ten times the runs took {wall_s / tenth_s:.1f} times as long.")
    checks = {"growth": wall_s <= MAX_GROWTH * tenth_s, "page weight": page_mb <= MAX_PAGE_MB}
    checks["size"] = site_mb <= MAX_THREE_YEARS_MB * max(options.years / 3, 1)
    if options.years == options.starts == 1:
        checks |= {"time": wall_s <= MAX_S, "memory": memory_mb <= MAX_MEMORY_MB}
    if missed := [name for name, held in checks.items() if not held]:
        sys.exit(f"Missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
