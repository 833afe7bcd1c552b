"""Local git repositories in the layouts of the public sources. Their text and figures are made up."""

import json
import textwrap

import yaml

from enginebench.commands.context import Context
from enginebench.commands.sources import update_sources
from enginebench.compare.public.evidence import public_comparisons, public_rows
from enginebench.recipe.yaml_file import read_yaml
from tests.support.forge import git, write
from tests.support.processes import REPOSITORY

ADDRESS = "https://forge.invalid"


def block(tok_s, ok=1000, users=None, failed=None, tokens_in=200, tokens_out=100, peak=None):
    """What `vllm bench serve` prints."""
    lines = {
        "Successful requests": ok,
        "Failed requests": failed,
        "Maximum request concurrency": users,
        "Benchmark duration (s)": f"{ok * tokens_out / tok_s:.2f}",
        "Total input tokens": ok * tokens_in,
        "Total generated tokens": ok * tokens_out,
        "Output token throughput (tok/s)": f"{tok_s:.2f}",
        "Peak output token throughput (tok/s)": peak,
        "Median TTFT (ms)": "120.00",
        "Mean TPOT (ms)": "20.00",
        "Median TPOT (ms)": "20.00",
        "Mean ITL (ms)": "20.00",
        "Median ITL (ms)": "0.00" if peak else "20.00",
    }
    body = "".join(f"{name + ':':<41}{value}\n" for name, value in lines.items() if value is not None)
    return f"{'=' * 12} Serving Benchmark Result {'=' * 12}\n{body}{'=' * 50}\n"


def saved_result(tok_s, model="acme/Otter-7B", **keys):
    """What `vllm bench serve` saves."""
    totals = {"completed": 100, "failed": 0, "total_input_tokens": 20_000, "total_output_tokens": 10_000}
    return json.dumps({"model_id": model, "duration": 10_000 / tok_s, "output_throughput": tok_s} | totals | keys)


def folded(title, code):
    """A box of a GPUStack page."""
    return f'??? info "{title}"\n' + textwrap.indent(f"```\n{code.rstrip()}\n```\n", "    ") + "\n"


class Sources:
    """A project, its cache, and the remotes that git finds in place of `ADDRESS`. Git may use no network."""

    def __init__(self, folder):
        self.project, self.cache, self.remotes = folder / "project", folder / "cache", folder / "remotes"
        self.said = []
        settings = {
            "uploadpack": "allowFilter = true\nallowAnySHA1InWant = true",
            f'url "{self.remotes.as_uri()}"': f"insteadOf = {ADDRESS}",
        }
        write(folder, {"gitconfig": "".join(f"[{name}]\n{text}\n" for name, text in settings.items())})
        self.env = {
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
            "GIT_ALLOW_PROTOCOL": "file",
            "ENGINEBENCH_CACHE": str(self.cache),
        }
        empty = dict.fromkeys(("analysis/sources/README", "analysis/published/sources/README"), "")
        write(self.project, empty | {"recipes/devices.yaml": (REPOSITORY / "recipes/devices.yaml").read_text()})

    def publish(self, name, files, **keys):
        """Commits the files and pins them. A source that the project ships keeps its own paths and labels."""
        remote, shipped = self.remotes / name, REPOSITORY / f"analysis/sources/{name}.yaml"
        write(remote, files)
        git(remote, "init", "--template=", "-b", "main")
        git(remote, "add", "--all")
        git(remote, "commit", "--allow-empty", "-m", "Results")
        source = read_yaml(shipped) if shipped.exists() else {"paths": ["/*.json"], "licence": "MIT", "credit": "Acme"}
        source |= {"repository": f"{ADDRESS}/{name}", "commit": git(remote, "rev-parse", "HEAD")} | keys
        write(self.project, {f"analysis/sources/{name}.yaml": yaml.safe_dump(source)})
        return source["commit"]

    def publish_duel(self, name="acme", vllm=900.0, sglang=600.0, users=(8,)):
        """A head-to-head in plain result files."""
        figures = {"vllm": vllm, "sglang": sglang}
        files = {
            f"{engine}-{count}.json": saved_result(tok_s + count, max_concurrency=count)
            for engine, tok_s in figures.items()
            for count in users
        }
        rules = [{"files": f"{engine}-*", "engine": engine, "command": f"start {engine}"} for engine in figures]
        return self.publish(name, files, labels=[*rules, {"card": "h100", "precision": "bf16", "compare": "engine"}])

    @property
    def context(self):
        return Context(self.said.append, self.project)

    def fetch(self, *names, write=False):
        return update_sources(self.context, names, write=write)

    def read(self, name, files):
        """Publishes and fetches a source, which must be without problems."""
        self.publish(name, files)
        [report] = self.fetch(name)
        assert (report.status, report.problems) == ("ok", [])
        return report

    def comparisons(self):
        return public_comparisons(self.context.root, self.cache, self.said.append)

    def rows(self):
        """By their throughput, which the tests choose to be unique."""
        rows = public_rows(self.context.root, self.cache, {}, self.said.append)
        found = {row.values["output_tok_s"]: row for row in rows}
        assert len(found) == len(rows)
        return found


def figures(load):
    return [(result.engine, result.version, result.precision, result.output_tok_s) for result in load.results]
