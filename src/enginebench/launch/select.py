"""Which launcher starts a recipe on this machine."""

from enginebench.engines.base import Engine
from enginebench.errors import RunFailure
from enginebench.launch.base import Launcher
from enginebench.launch.container.docker import DockerLauncher
from enginebench.launch.container.launcher import ContainerLauncher
from enginebench.launch.container.podman import PodmanLauncher
from enginebench.launch.container.runtime import find_client, why_unusable
from enginebench.launch.machine import LOCAL_FILE, Machine
from enginebench.launch.native import NativeLauncher
from enginebench.launch.slurm.containers import ApptainerLauncher, PyxisLauncher
from enginebench.launch.slurm.launcher import SlurmLauncher
from enginebench.launch.wheel import WheelLauncher, wheel_in_place_of_image
from enginebench.recipe.schema import Recipe

# By the machine file's `slurm.containers`, or else its `launcher`.
LAUNCHERS: dict[str, type[Launcher]] = {
    "auto": DockerLauncher,
    "native": NativeLauncher,
    "docker": DockerLauncher,
    "podman": PodmanLauncher,
    "slurm": SlurmLauncher,
    "apptainer": ApptainerLauncher,
    "pyxis": PyxisLauncher,
}


def configured_launcher(machine: Machine) -> type[Launcher]:
    """The launcher that the machine's settings ask for, whatever is installed. Its attributes say what it can do."""
    return LAUNCHERS[machine.slurm.containers or machine.launcher]


def container_client(machine: Machine) -> str | None:
    """The installed client, such as `docker`, that runs this machine's containers."""
    return find_client(machine.launcher) if issubclass(configured_launcher(machine), ContainerLauncher) else None


def _why_no_containers(machine: Machine) -> str | None:
    """None also where the machine file asks for a client or a cluster, since nothing may then stand in for it."""
    if machine.launcher == "native":
        return "the machine file says `launcher: native`"
    if machine.launcher != "auto":
        return None
    client = container_client(machine)
    if client is None:
        return "neither Docker nor Podman is installed"
    return f"`{client} ps` fails here" if why_unusable(client) else None


def _wheel_launcher(recipe: Recipe, engine: Engine, machine: Machine) -> WheelLauncher | None:
    """A recipe that names a package has said itself what stands in for its image."""
    if recipe.engine.package or not machine.wheels:
        return None
    package = wheel_in_place_of_image(recipe, engine)
    if package and (reason := _why_no_containers(machine)):
        return WheelLauncher(recipe, engine, machine, package, reason)
    return None


def select_launcher(recipe: Recipe, engine: Engine, machine: Machine) -> Launcher:
    spec, configured = recipe.engine, configured_launcher(machine)
    plain = SlurmLauncher if configured.submits_jobs else NativeLauncher
    if spec.name in machine.engines or spec.image is None:
        return plain(recipe, engine, machine)
    if wheel := _wheel_launcher(recipe, engine, machine):
        return wheel
    if client := container_client(machine):
        return LAUNCHERS[client](recipe, engine, machine)
    if configured.runs_images and not issubclass(configured, ContainerLauncher):
        return configured(recipe, engine, machine)
    if spec.package and (machine.falls_back_to_package or not configured.runs_images):
        return plain(recipe, engine, machine)
    if configured.submits_jobs:
        raise RunFailure("preflight", f"{spec.image} is an image. Set slurm.containers to pyxis or apptainer.")
    cause = {
        "auto": "neither Docker nor Podman is installed. Install one",
        "native": "the machine file says `launcher: native`. Change that",
    }.get(machine.launcher, f"{machine.launcher} is not installed. Install it")
    raise RunFailure(
        "preflight",
        f"{spec.image} is a container image, and {cause}, or name your own build under engines.{spec.name} in "
        f"{LOCAL_FILE}.",
    )
