"""Made-up public comparisons with known answers."""

import datetime

import yaml

from enginebench.compare.public.comparison_file import ComparisonFile
from enginebench.compare.public.comparisons import Credit, LoadResults, PublicComparison, PublicResult
from enginebench.compare.public.headlines import HEADLINES_FOLDER

CREDIT = Credit("some-lab", "Some Lab", "MIT", "https://example.org/lab")


def result(engine, tok_s, precision="bf16", **more):
    fields = {"version": "0.1", "command": f"{engine} serve --theirs", "url": f"{CREDIT.url}/{engine}.md"}
    return PublicResult(engine=engine, precision=precision, output_tok_s=tok_s, **fields | more)


def load(users, *results):
    return LoadResults(f"{users} users", users, tuple(sorted(results, key=lambda each: -each.output_tok_s)))


def comparison(model, hardware, *loads, **more):
    fields = {"id": f"{model}-{hardware}", "credit": CREDIT, "varies": "engine", "workload": "ShareGPT"}
    fields |= {"date": datetime.date(2025, 11, 3)} | more
    return PublicComparison(model=model, hardware=hardware, loads=loads, **fields)


def head_to_head(model, hardware, speeds, **alike):
    """`speeds` maps users to each engine's throughput."""
    loads = (load(users, *(result(*each, **alike) for each in found.items())) for users, found in speeds.items())
    return comparison(model, hardware, *loads)


def publish(root, comparisons):
    credit = comparisons[0].credit
    data = ComparisonFile(credit=credit, comparisons=comparisons).as_data()
    (root.path / HEADLINES_FOLDER / f"{credit.name}.yaml").write_text(yaml.safe_dump(data))
