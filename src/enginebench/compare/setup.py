"""Which runs are of the same server, and names that tell different servers apart."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from enginebench.engines import all_engines
from enginebench.results import identity
from enginebench.results.batches import from_wheel, power_limits_w, submitter
from enginebench.results.schema import Run

# Overrides that change the server or its build. Any other chooses the release, the load or the limits of a run.
_SERVER_OVERRIDE = re.compile(
    r"[+~]*(settings|partition|deployment|router=|lane|label=|(model|hardware)(\.|=\s*\{)|engine(\.|=\s*\{.*\b)(args|env)\b)"
)
_NAMED_BUILD = re.compile(r"[+~]*engine\.(image|package)")
_BUILD_OVERRIDE = re.compile(r"[+~]*engine(=|\.(image|package|digest))")
_ENGINE_FILE = re.compile(r"[+~]*engine=[\w.-]+")
_VERSION = "${engine.version}"  # Stands for the version in an image's tag.
_OTHER_ENGINES = {"mindie": "MindIE", "vllm-ascend": "vLLM Ascend"}  # Only the public sources have these.


@dataclass(frozen=True)
class Variant:
    """A recipe with the overrides that change its server. It lasts across releases."""

    origin: str
    recipe: str | None
    engine: str | None
    model: str | None
    weight_format: str | None
    hardware: str | None
    overrides: tuple[str, ...]
    local_parts: tuple[str, ...]
    submitter: str | None = field(default=None, repr=False)  # Published labels hold a digest of the repr.
    from_wheel: bool = field(default=False, repr=False)  # In place of the recipe's image.
    label: str | None = field(default=None, repr=False)

    @property
    def is_altered(self) -> bool:
        """Whether an override changed the server. Choosing another file of `recipes/engine/` does not count."""
        return not all(map(_ENGINE_FILE.fullmatch, self.overrides))

    @property
    def is_reconfigured(self) -> bool:
        """As `is_altered`, but a label does not count either: it names a build, and changes no setting."""
        return replace(self, overrides=tuple(o for o in self.overrides if not o.startswith("label="))).is_altered


@dataclass(frozen=True)
class Setup:
    """A variant at one release and with one set of settings: a line in a chart."""

    variant: Variant
    version: str | None
    settings: tuple[tuple[str, str], ...]
    cpu_host: str | None  # CPUs differ too much for their runs to be compared across hosts.
    method: int | None  # None for another tool's result.
    power_limits_w: tuple[float, ...]

    @classmethod
    def of(cls, run: Run) -> "Setup":
        """From the run alone, which cannot show that its build is not the recipe's own: see `setups_of`."""
        subject, launch = run.subject, run.launch
        variant = Variant(
            run.origin,
            subject.recipe,
            subject.engine,
            subject.model,
            subject.weight_format,
            subject.hardware,
            tuple(sorted(filter(_SERVER_OVERRIDE.match, run.overrides))),
            tuple(f"{role} {launch.hashes.get(role, '')[:8]}" for role in launch.local_parts) if launch else (),
            submitter(run),
            from_wheel(run),
            run.stored_recipe.label,
        )
        cpu_host = run.host.id if run.host and subject.gpus == [] else None
        settings = run.source.settings if run.source else _settings(run)
        ordered = tuple(sorted(settings.items()))
        return cls(variant, subject.engine_version, ordered, cpu_host, run.method_version, power_limits_w(run))

    @property
    def power_limit(self) -> str | None:
        """As in "700 W", or "450/600 W" where the GPUs have different limits."""
        if not self.power_limits_w:
            return None
        limits = self.power_limits_w if len(set(self.power_limits_w)) > 1 else self.power_limits_w[:1]
        return "/".join(f"{watts:g}" for watts in limits) + " W"

    @property
    def name(self) -> str:
        """Engine and version, the build if it is not the recipe's own, and the user's label."""
        build = " ".join(filter(_BUILD_OVERRIDE.match, self.variant.overrides))
        build = build.replace(_VERSION, (self.version or "").lstrip("bv"))
        engine = f"{engine_title(self.variant.engine)} {self.version or ''}".strip()
        if self.variant.label and not self.variant.engine:
            return self.variant.label
        return " · ".join(filter(None, (engine, build, self.variant.label)))

    @property
    def reconfigurations(self) -> list[str]:
        """The overrides of the server that `name` does not show."""
        unnamed = (override for override in self.variant.overrides if not _BUILD_OVERRIDE.match(override))
        return [override for override in unnamed if not override.startswith("label=")]


def _without_version(text: str, run: Run) -> str:
    """An image's tag holds the version, which must not make each release look like another build."""
    version = (run.subject.engine_version or "").lstrip("bv")
    return text.replace(version, _VERSION) if version else text


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _build_overrides(run: Run) -> list[str]:
    return sorted(_without_version(override, run) for override in run.overrides if _BUILD_OVERRIDE.match(override))


def _build(run: Run) -> tuple[tuple[str, str], ...]:
    """The image and package that the engine came from, and the digest where an override gave one."""
    engine, package = run.stored_recipe.section("engine"), run.stored_recipe.section("engine", "package")
    parts = {f"engine.package.{key}": _as_text(value) for key, value in package.items() if value}
    if image := engine.get("image"):
        parts["engine.image"] = _without_version(_as_text(image), run)
    if any("engine.digest=" in override for override in run.overrides):
        parts["engine.digest"] = _as_text(engine.get("digest"))
    return tuple(sorted(parts.items()))


def _settings(run: Run) -> dict[str, str]:
    recipe = run.stored_recipe
    values = {**recipe.settings, "partition": recipe.values.get("partition")}
    for key in ("args", "env"):
        values |= {f"engine.{key}.{name}": value for name, value in recipe.section("engine", key).items()}
    values |= _flattened(recipe.section("deployment"), "deployment")
    return {key: _as_text(value) for key, value in values.items() if value is not None} | dict(_build(run))


def _flattened(section: Mapping[str, JsonValue], prefix: str) -> dict[str, JsonValue]:
    values: dict[str, JsonValue] = {}
    for name, value in section.items():
        values |= _flattened(value, f"{prefix}.{name}") if isinstance(value, dict) else {f"{prefix}.{name}": value}
    return values


def setups_of(runs: Iterable[Run]) -> dict[str, Setup]:
    """The set-up of each run, by its id. A build other than the recipe's own is a variant of its own.

    `engine=NAME` usually chooses a release, so it counts as another build only where one version has several.
    """
    found = [(run, Setup.of(run), _build(run)) for run in {run.run_id: run for run in runs}.values()]
    own_builds = {(setup.variant, build) for run, setup, build in found if not _build_overrides(run)}
    builds_of_release = defaultdict(set)
    for _, setup, build in found:
        builds_of_release[setup.variant, setup.version].add(build)
    setups = {}
    for run, setup, build in found:
        variant, overrides = setup.variant, _build_overrides(run)
        is_apart = any(map(_NAMED_BUILD.match, overrides)) or len(builds_of_release[variant, setup.version]) > 1
        if is_apart and (variant, build) not in own_builds:
            variant = replace(variant, overrides=(*variant.overrides, *overrides))
        setups[run.run_id] = replace(setup, variant=variant)
    return setups


def is_outdated(method: int | None) -> bool:
    """Whether this release measures by a newer method."""
    return method is not None and method < identity.METHOD_VERSION


def engine_title(name: str | None) -> str:
    engine = all_engines().get(name or "")
    return engine.title if engine else _OTHER_ENGINES.get(name or "", name or "unknown engine")


def format_title(weight_format: str | None) -> str:
    return weight_format.upper() if weight_format else "unknown format"


_DISTINCTIONS: tuple[Callable[[Setup], str], ...] = (
    lambda setup: setup.variant.hardware or "unknown hardware",
    lambda setup: "" if setup.variant.origin == "measured" else setup.variant.origin,
    lambda setup: (setup.variant.recipe or "endpoint").rpartition("/")[2],
    lambda setup: " ".join(o.removeprefix("settings.") for o in setup.variant.overrides if _SERVER_OVERRIDE.match(o)),
    lambda setup: setup.variant.model or "",
    lambda setup: setup.variant.recipe or "",
    lambda setup: ", ".join(f"local {part}" for part in setup.variant.local_parts),
    lambda setup: setup.power_limit or "",
    lambda setup: f"host {(setup.cpu_host or 'unknown')[:6]}",
    lambda setup: f"set-up {identity.digest(repr(setup))[:6]}",
)


def label_setups(setups: Iterable[Setup], newest_method: int = 0) -> dict[Setup, str]:
    """Engine and version, and as little more as makes each name unique. An older method is always named.

    So is the submitter of a community run, unless all the set-ups are that person's.
    """
    labels = {setup: setup.name for setup in setups}
    if len({setup.variant.weight_format for setup in labels}) > 1:
        labels = {setup: f"{label} {format_title(setup.variant.weight_format)}" for setup, label in labels.items()}
    newest_method = max([newest_method, *(setup.method or 0 for setup in labels)])
    several_sources = len({setup.variant.submitter for setup in labels}) > 1
    several_installs = len({setup.variant.from_wheel for setup in labels}) > 1
    for setup in labels:
        if several_installs and setup.variant.from_wheel:
            labels[setup] += " · wheel"
        if several_sources and setup.variant.submitter:
            labels[setup] += f" · community, by {setup.variant.submitter}"
        if setup.method and setup.method < newest_method:
            labels[setup] += f" · method {setup.method}"
    for distinction in _DISTINCTIONS:
        namesakes = defaultdict(list)
        for setup, label in labels.items():
            namesakes[label].append(setup)
        for group in namesakes.values():
            if len(group) > 1 and len(set(map(distinction, group))) > 1:
                labels |= {setup: " · ".join(filter(None, (labels[setup], distinction(setup)))) for setup in group}
    return labels
