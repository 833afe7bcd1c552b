"""The catalogue of cards, `recipes/devices.yaml`."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import model_validator

from enginebench.errors import BadInput
from enginebench.files import read_text
from enginebench.recipe.fields import Count, Name, Positive, Quoted, Strict, matching
from enginebench.recipe.root import Root, inside
from enginebench.recipe.yaml_file import MAX_BYTES, parse_yaml, read_yaml, validate

DEVICES_FILE = "recipes/devices.yaml"
ADDED_DEVICES = "recipes/devices"  # Further files of the same form, which a pull request can add and change nothing.
MIB = 2**20
# What NVIDIA's driver keeps for itself: nvidia-smi shows 479 MiB on an H100 and 609 MiB on an L40S.
DRIVER_RESERVE_MIB = 640
# Switching ECC moves the reported memory of a GDDR card by a sixteenth.
MEMORY_TOLERANCE = 0.08

Precision = Literal["bf16", "fp8", "fp4"]
Capability = Annotated[str, Quoted, matching(r"\d+\.\d|gfx[0-9a-f]+", 'a capability such as "8.9" or gfx942')]


class Device(Strict):
    name: Name
    title: str
    vendor: Literal["nvidia", "amd", "cpu"]
    capability: Capability | None = None
    memory_mib: Count | None = None  # The total that the driver reports.
    bandwidth_gb_s: Positive | None = None
    tflops: dict[Precision, Positive] = {}  # Dense. A precision that the card lacks is left out.
    power_w: Positive | None = None
    reported: list[str] = []  # Shell-style patterns for the name that NVML or ROCm reports.
    source: str | None = None

    @model_validator(mode="after")
    def _a_gpu_is_described(self) -> Self:
        if (self.vendor == "cpu") != (self.name == "cpu"):
            raise ValueError("the vendor cpu belongs to the device named cpu, and to no other.")
        if self.vendor != "cpu" and not (self.capability and self.memory_mib):
            raise ValueError("a GPU needs capability and memory_mib.")
        if self.tflops and "bf16" not in self.tflops:
            raise ValueError("tflops needs bf16. Add it, or leave tflops out.")
        if self.capability and self.capability.startswith("gfx") != (self.vendor == "amd"):
            raise ValueError('capability is written like "8.9" for NVIDIA and like gfx942 for AMD.')
        return self

    @property
    def memory_bytes(self) -> int | None:
        """What an engine can really use. None for a CPU, whose memory belongs to the machine."""
        if self.memory_mib is None:
            return None
        return max(self.memory_mib - (DRIVER_RESERVE_MIB if self.vendor == "nvidia" else 0), 0) * MIB

    @property
    def sm(self) -> int | None:
        """NVIDIA's compute capability as engines compare it: 89 for "8.9"."""
        return int(self.capability.replace(".", "")) if self.vendor == "nvidia" and self.capability else None


def load_devices(root: Root) -> dict[str, Device]:
    devices = dict(_parse(read_text(root.resource(DEVICES_FILE), MAX_BYTES), DEVICES_FILE))
    for path in sorted((root.path / ADDED_DEVICES).glob("*.yaml")):
        origin = f"{ADDED_DEVICES}/{path.name}"
        added = _parse(read_text(inside(root.path, origin), MAX_BYTES), origin)
        if twice := sorted(added.keys() & devices.keys()):
            raise BadInput(f"{origin}: {twice[0]}: is in the catalogue already. Remove one of the two entries.")
        devices |= added
    return devices


@lru_cache(maxsize=256)
def _parse(text: str, origin: str) -> dict[str, Device]:
    return {
        name: validate(
            Device,
            {**entry, "name": name} if isinstance(entry, dict) else entry,
            lambda _key, name=name: f"{origin}: {name}",  # type: ignore[misc]
        )
        for name, entry in parse_yaml(text, origin).items()
    }


def gpus_of_hardware(root: Root, name: str | None) -> list[str] | None:
    """The GPUs that `recipes/hardware/NAME.yaml` lists. None for a label that names no such file."""
    files = {path.stem: path for path in root.resource("recipes/hardware").glob("*.yaml")}
    devices = read_yaml(files[name]).get("devices") if name in files else None
    return [str(device) for device in devices if device != "cpu"] if isinstance(devices, list) else None


def _plain(name: str) -> str:
    return " ".join(name.lower().split())


def match_device(devices: Mapping[str, Device], reported_name: str, memory_bytes: int | None) -> Device | None:
    """The card that a driver describes. Its total memory tells apart cards of one name, and rules out a slice."""
    name = _plain(reported_name)
    named = [card for card in devices.values() if any(fnmatchcase(name, _plain(pattern)) for pattern in card.reported)]
    if not memory_bytes:
        return named[0] if len(named) == 1 else None

    def distance(card: Device) -> float:
        return abs((card.memory_mib or 0) * MIB / memory_bytes - 1)

    return min((card for card in named if distance(card) <= MEMORY_TOLERANCE), key=distance, default=None)
