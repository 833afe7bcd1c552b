"""Where pages are, from the top of the site. Names come from result files, so none reaches a path unchanged."""

import re
from functools import lru_cache
from pathlib import Path

from enginebench.compare.comparisons import Comparison
from enginebench.compare.public.comparisons import PublicComparison
from enginebench.results.identity import digest
from enginebench.results.schema import Run
from enginebench.results.store import RUN_FILE, run_folder


@lru_cache(maxsize=4096)
def slug(name: str) -> str:
    """A name that is safe in a path. Different names stay different, also where the file system ignores case."""
    plain = re.sub(r"[^a-z0-9._-]+", "-", name.lower().replace("/", "--")).strip(".-")[:100]
    return plain if plain and plain != "index" and plain.replace("--", "/") == name else f"{plain}-{digest(name)[:8]}"


def subject_name(run: Run) -> str:
    """The recipe, or what stands in for one with a server that was already up or another tool's file."""
    subject = run.subject
    kind = "endpoint" if run.origin == "measured" else run.origin
    parts = subject.base_model or subject.model, subject.hardware, subject.engine
    return subject.recipe or "/".join((kind, *(part or "unknown" for part in parts)))


def recipe(name: str) -> str:
    return f"recipes/{slug(name)}.html"


def command(run: Run) -> str:
    return f"{recipe(subject_name(run))}#run-{run.run_id}"


def origin(run: Run) -> str:
    """Where a point leads: to its public source's file if it has one, else to its command on this site."""
    address = run.source.publication.url if run.source and run.source.publication else None
    return address if address and address.startswith("https://") else command(run)


def run_file(run: Run) -> str:
    """The path of the run's file within the results folder."""
    return (run_folder(Path(), run) / RUN_FILE).as_posix()


def comparison(found: Comparison) -> str:
    row = found.rows[0]
    words = "/".join(filter(None, (row.base_model, row.run.subject.hardware, row.point.workload))).lower()
    identity = row.base_model, row.run.subject.hardware, row.point.traffic, row.point.cache_state, row.setup.cpu_host
    method = "" if found.method in (None, 1) else f"-method-{found.method}"  # Published addresses stay as they are.
    submitter = f"-by-{slug(found.submitter)}" if found.submitter else ""
    return f"compare/{slug(words)}-{digest(identity)[:6]}{method}{submitter}.html"


def public_page(found: PublicComparison) -> str:
    """One source's comparisons of a model and hardware share a page."""
    kind = "engines" if found.varies == "engine" else "fp4"
    return f"public/{slug(f'{found.credit.name}/{found.model}/{found.hardware}/{kind}')}.html"
