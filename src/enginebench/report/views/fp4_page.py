"""The FP4 page: the path that each engine is expected to take on each card, what runs showed, and the splits."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from enginebench.checks.deployment import sound_members
from enginebench.checks.fit import Use, footprint, size, with_declared_settings
from enginebench.checks.memory import doubt, memory_uses
from enginebench.compare.comparisons import grouped
from enginebench.engines import all_engines, get_engine
from enginebench.engines.fp4 import Support, expected_paths, support
from enginebench.engines.fp4_matrix import FP4_FORMATS
from enginebench.recipe.devices import Device, load_devices
from enginebench.recipe.schema import Recipe
from enginebench.report.outcome import RecipeOutcome
from enginebench.report.site import Site
from enginebench.results.schema import Fp4Path, Run
from enginebench.text.versions import version_order

ObservedPath = tuple[Run, Fp4Path]


@dataclass(frozen=True)
class Fit:
    """The memory estimate of `enginebench check`, for the recipe's GPU with the least to spare."""

    use: Use
    left_out: str | None  # What moves or shrinks the weights in a way that the estimate cannot follow.

    @classmethod
    def of(cls, recipe: Recipe) -> "Fit | None":
        """None where nothing can be estimated, as for a model that does not give its size."""
        if recipe.engine.name not in all_engines():
            return None
        engine, fits = get_engine(recipe.engine.name), []
        for server in [member.recipe for member in sound_members(recipe)] if recipe.deployment else [recipe]:
            declared = with_declared_settings(engine, server)
            if memory := footprint(declared):
                fits += [cls(use, doubt(engine, declared, memory)) for use in memory_uses(declared)]
        return max(fits, key=lambda fit: fit.use.weights_bytes + fit.use.kv_bytes - fit.use.room_bytes, default=None)

    @property
    def call(self) -> str:
        if not self.use.shortfall_bytes:
            return "should fit"
        return "may not fit" if self.left_out else "does not fit"

    @property
    def sentence(self) -> str:
        use = self.use
        text = (
            f"{size(use.weights_bytes)} of weights and {size(use.kv_bytes)} of cache, "
            f"where the {use.card.name} has room for {size(use.room_bytes)}."
        )
        return f"{text} The estimate leaves out {self.left_out}." if use.shortfall_bytes and self.left_out else text


@dataclass(frozen=True)
class Fp4Recipe:
    """A recipe with FP4 weights on GPUs."""

    recipe: Recipe

    @cached_property
    def paths(self) -> list[str]:
        """The paths that are expected on its GPUs, with its own flags. Empty where one is not known."""
        return list(dict.fromkeys(found.path for found in expected_paths(self.recipe)))

    @cached_property
    def fit(self) -> Fit | None:
        """None also where the engine refuses the weights, since they then take no memory."""
        return None if "unsupported" in self.paths else Fit.of(self.recipe)


@dataclass(frozen=True)
class MatrixCell:
    expected: Support | None
    note: int | None  # The number of its reason.
    observed: dict[str, Run]  # Each path that was seen, with the newest run that showed it.
    recipes: list[Fp4Recipe]  # Those with this release and format, on a single card of this column.


def _cell_of(each: Fp4Recipe) -> tuple[object, ...]:
    engine, capabilities = each.recipe.engine, [card.capability for card in each.recipe.hardware.cards]
    return engine.name, engine.version, each.recipe.model.weight_format, *capabilities


def _generations(site: Site) -> list[list[Device]]:
    """The cards of each column. Engines choose kernels by capability, so cards that share one share a column."""
    cards = [card for card in load_devices(site.root).values() if card.capability]
    ordered = sorted(cards, key=lambda card: (card.sm is None, card.sm or 0))
    return list(grouped(ordered, lambda card: card.capability).values())


def _observed(runs: list[Run]) -> dict[tuple[str | None, ...], list[ObservedPath]]:
    """The paths that runs showed, oldest first, by engine, version, weight format and card."""
    seen: dict[tuple[str | None, ...], list[ObservedPath]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.started_at):
        subject = run.subject
        # Beside other cards an engine may take another path than on this one alone.
        if run.launch and len(set(subject.gpus or ())) == 1:
            for path in run.launch.fp4:
                seen[subject.engine, subject.engine_version, subject.weight_format, path.device].append((run, path))
    return seen


def _matrices(site: Site, runs: list[Run], recipes: list[Fp4Recipe]) -> dict[str, Any]:
    seen, generations, by_cell = _observed(runs), _generations(site), grouped(recipes, _cell_of)
    pins = {(r.engine.name, r.engine.version) for r in site.catalogue.recipes.values() if r.hardware.gpus}
    pins |= {(engine, version) for engine, version, _, _ in seen if engine and version}
    matrices, notes = defaultdict(list), dict[tuple[str, str], int]()
    for weight_format in FP4_FORMATS:
        for engine, version in sorted(pins, key=lambda pin: (pin[0], version_order(pin[1])), reverse=True):
            cells = []
            for cards in generations:
                paths = [path for card in cards for path in seen.get((engine, version, weight_format, card.name), [])]
                expected = support(engine, version, weight_format, cards[0])
                note = notes.setdefault((expected.reason, expected.source), len(notes) + 1) if expected else None
                own = by_cell.get((engine, version, weight_format, cards[0].capability), [])
                cells.append(MatrixCell(expected, note, {path.observed: run for run, path in paths}, own))
            if any(cell.expected or cell.observed for cell in cells):
                matrices[weight_format].append((engine, version, cells))
    return {"generations": generations, "matrices": matrices, "notes": notes}


def _telling_first(site: Site, recipes: list[Fp4Recipe]) -> list[Fp4Recipe]:
    """Those that gave no valid point when they were tried, then the measured ones, then those short of memory."""

    def order(each: Fp4Recipe) -> tuple[bool, bool, bool]:
        tries, fits = site.tries(each.recipe), not (each.fit and each.fit.use.shortfall_bytes)
        return all(outcome.measured for outcome in tries), not tries, fits

    return sorted(recipes, key=order)


def fp4_view(site: Site) -> dict[str, Any]:
    fp4_rows = (row for row in site.dataset.latest if row.run.subject.weight_format in FP4_FORMATS)
    by_run = grouped(fp4_rows, lambda row: row.run.run_id)
    outcomes = {run_id: RecipeOutcome.of(rows) for run_id, rows in by_run.items()}
    # A run that failed before its engine was launched has nothing to observe, but its failure counts.
    runs = [rows[0].run for run_id, rows in by_run.items() if rows[0].run.launch or outcomes[run_id].row]
    on_gpus = [recipe for recipe in site.catalogue.recipes.values() if recipe.hardware.gpus]
    recipes = [Fp4Recipe(recipe) for recipe in on_gpus if recipe.model.weight_format in FP4_FORMATS]
    mixed = [recipe for recipe in on_gpus if len(set(recipe.hardware.gpus)) > 1]
    return {
        **_matrices(site, runs, recipes),
        "runs": runs,
        "run_outcomes": outcomes,
        "recipes": _telling_first(site, recipes),
        "expanded": [each for each in recipes if each.paths == ["expanded"] and each.fit],
        "clusters": grouped(mixed, lambda recipe: (recipe.model.base, recipe.hardware.name)),
        "size": size,
        "expected_paths": expected_paths,
    }
