"""An engine's image on a cluster: one file in the shared cache, run by Apptainer or by Pyxis."""

import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from enginebench.engines.base import Command, Place
from enginebench.errors import RunFailure
from enginebench.launch.base import Download, Exit, Installed, Resources
from enginebench.launch.container.image_variables import registry_variables
from enginebench.launch.container.images import ImageName
from enginebench.launch.container.mounts import SCRATCH, mounted_place
from enginebench.launch.container.registry import resolve_digest
from enginebench.launch.fetch.hashes import hash_files, text_key
from enginebench.launch.fetch.steps import building, run_step
from enginebench.launch.host.driver import DISABLE, Driver, uses_nvidia, why_unsuited
from enginebench.launch.slurm.launcher import JobStep, SlurmLauncher
from enginebench.launch.slurm.nodes import Allocated
from enginebench.text import Say

_APPTAINER_FAILED = 255


class SlurmImageLauncher(SlurmLauncher):
    runs_images = True
    suffix: ClassVar[str]  # Of the image's file.
    _image_variables: dict[str, str]  # Read on the login node, which has the network.

    @staticmethod
    @abstractmethod
    def pull_command(image: ImageName, digest: str, target: Path) -> list[str]: ...

    @property
    def _image(self) -> ImageName:
        return ImageName.parse(str(self.recipe.engine.image), self.machine.image_mirrors)

    def _read_image_variables(self) -> dict[str, str]:
        """What a driver is judged by. Empty where none is to be judged, or the registry does not tell."""
        if not (self.machine.check_driver and uses_nvidia(self.recipe.hardware)):
            return {}
        return registry_variables(self._image, self.recipe.engine.digest, self.machine) or {}

    def why_unfit(self) -> str | None:
        stated = self.machine.slurm.driver
        if stated is None:
            return None
        driver = Driver(stated.version, stated.cuda)
        cause = why_unsuited(driver, str(self.recipe.engine.image), self._read_image_variables())
        return cause and f"By slurm.driver in the machine file: {cause}"

    def use_nodes(self, nodes: Sequence[Allocated]) -> None:
        for number, node in enumerate(nodes, 1):
            cause = node.driver and why_unsuited(node.driver, str(self.recipe.engine.image), self._image_variables)
            if cause:
                raise RunFailure("preflight", f"On allocated node {number} of {len(nodes)}: {cause}")
        super().use_nodes(nodes)

    def _file_of(self, digest: str) -> Path:
        return self.machine.cache / "images" / f"{text_key(digest)}.{self.suffix}"

    def downloads(self) -> list[Download]:
        """Only the registry knows which file an unlocked tag stands for."""
        digest = self.recipe.engine.digest
        return [Download("image", self._image.reference(digest), self._file_of(digest).exists() if digest else None)]

    def install(self, say: Say) -> Installed:
        """A locked image that is already here needs no network."""
        self.require_fit()
        self._image_variables = self._read_image_variables()
        image, cache, limit_s = self._image, self.machine.cache, self.recipe.limits.download_s
        digest = self.recipe.engine.digest or resolve_digest(image)
        self._file = self._file_of(digest)
        with building(self._file, limit_s):
            if not self._file.exists():
                partial = self._file.with_name(f"partial-{self._file.name}")
                partial.unlink(missing_ok=True)
                argv = self.pull_command(image, digest, partial)
                run_step(f"Pulling {image.reference()}", argv, kind="pull", limit_s=limit_s, cache=cache, say=say)
                partial.rename(self._file)
        return Installed(image_digest=digest, sha256=hash_files([self._file], cache))

    def place(self, resources: Resources) -> Place:
        return mounted_place(resources)[0]

    def arguments(self, command: Command) -> list[str]:
        return [self.engine.image_entrypoint or command.argv[0], *command.argv[1:]]


class ApptainerLauncher(SlurmImageLauncher):
    name = "slurm+apptainer"
    programs = (*SlurmLauncher.programs, "apptainer")
    suffix = "sif"

    @staticmethod
    def pull_command(image: ImageName, digest: str, target: Path) -> list[str]:
        return ["apptainer", "--quiet", "pull", "--disable-cache", str(target), f"docker://{image.reference(digest)}"]

    def complete(self, step: JobStep, resources: Resources) -> None:
        action = "run" if self.engine.image_entrypoint == "" else "exec"
        argv = ["apptainer", "--silent", action, "--cleanenv", "--no-eval", "--no-privs", "--no-mount=cwd,hostfs"]
        argv.append(f"--home={_plain(resources.scratch)}:{SCRATCH}")  # The user's own would bring its Python packages.
        # It ignores an image's WORKDIR. The image is read-only, and TGI saves its fast tokenizer where it starts.
        argv.append(f"--pwd={self.engine.image_workdir or SCRATCH}")
        if self.recipe.hardware.gpus:
            argv.append("--nv" if uses_nvidia(self.recipe.hardware) else "--rocm")
        argv += [mount.option() for mount in mounted_place(resources)[1]]
        step.argv = [*argv, *self.machine.container_args, str(self._file), *step.argv]

        # With this prefix, a variable reaches the engine and not Apptainer itself.
        env = {"HF_HOME": f"{SCRATCH}/.cache/huggingface"} | step.env  # TGI's image names a folder of its own.
        step.env = {f"APPTAINERENV_{name}": value for name, value in env.items()}
        step.srun_env |= {f"APPTAINERENV_{name}": os.environ[name] for name in self.machine.secrets}

    def never_began(self, ended: Exit) -> bool:
        no_container = ended.status == _APPTAINER_FAILED and re.search("FATAL|ERROR +:", ended.log)
        return bool(no_container) or super().never_began(ended)


class PyxisLauncher(SlurmImageLauncher):
    name = "slurm+pyxis"
    programs = (*SlurmLauncher.programs, "enroot")
    inherited = ("PATH", "HOME", "USER", "LD_LIBRARY_PATH")  # Pyxis hands them on, unless the image sets them.
    suffix = "sqsh"

    @staticmethod
    def pull_command(image: ImageName, digest: str, target: Path) -> list[str]:
        """A digest in the tag's place is the one form that both Enroot 3 and 4 read."""
        return ["enroot", "import", "--output", str(target), f"docker://{image.host}#{image.path}:{digest}"]

    def complete(self, step: JobStep, resources: Resources) -> None:
        mounts = [f"{_plain(resources.scratch)}:{SCRATCH}"]
        mounts += [f"{_plain(mount.source)}:{_plain(mount.target)}:ro" for mount in mounted_place(resources)[1]]
        step.srun_options += [
            f"--container-image={self._file}",
            f"--container-mounts={','.join(mounts)}",
            "--no-container-mount-home",
            "--container-entrypoint" if self.engine.image_entrypoint == "" else "--no-container-entrypoint",
            "--container-writable",
            *self.machine.container_args,
        ]
        # Enroot's hook adds the driver. The job's own limits, and the engine's variables, choose among the cards.
        step.srun_env["NVIDIA_VISIBLE_DEVICES"] = "all" if uses_nvidia(self.recipe.hardware) else "void"
        if not self.machine.check_driver:
            step.srun_env[DISABLE] = "1"
        step.pid_file = Path(SCRATCH) / "pid"


def _plain(path: Path | str) -> str:
    """The path, for an option that has no way to quote."""
    if re.search(r"[,:\s\\]", str(path)):
        raise RunFailure("preflight", f"{path} cannot be mounted, since it has a comma, colon or space. Rename it.")
    return str(path)
