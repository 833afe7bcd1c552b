"""The native launcher: a pinned conda-forge or Python package in the cache, or the machine's own program."""

import json
import os
import shutil
import sys
from importlib.metadata import distributions
from pathlib import Path

from uv import find_uv_bin

from enginebench.engines.base import Place, Process
from enginebench.errors import RunFailure
from enginebench.files import write_atomically
from enginebench.launch.base import QUIET, Download, Installed, Launcher, Resources, Spawn
from enginebench.launch.fetch.hashes import hash_files, text_key
from enginebench.launch.fetch.steps import building, python_module, run_step
from enginebench.recipe.schema import Package
from enginebench.text import Say

# Nothing else of the caller's environment reaches the engine: a stray VLLM_* or LLAMA_ARG_* would change the
# result unseen, and keys and tokens are not the engine's business.
_USERS = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME")
INHERITED = (*_USERS, "LD_LIBRARY_PATH", "CUDA_HOME", "ROCM_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
OFFLINE = QUIET | {"HF_HUB_OFFLINE": "1"}
RECEIPT = "enginebench-packages.json"  # Written last, so it also shows that the install is whole.


class NativeLauncher(Launcher):
    name = "native"
    owns_processes = True
    program: Path  # Set by `install`.

    def _prefix(self, package: Package) -> Path:
        spec, key = self.recipe.engine, text_key(package.manager, package.name, package.build, package.requires)
        return self.machine.cache / "engines" / f"{spec.name}-{spec.version}-{key[:8]}"

    def downloads(self) -> list[Download]:
        spec = self.recipe.engine
        if spec.name in self.machine.engines or spec.package is None:
            return []
        name = f"{spec.package.name} {spec.version} ({spec.package.manager})"
        return [Download("package", name, cached=(self._prefix(spec.package) / RECEIPT).exists())]

    def install(self, say: Say) -> Installed:
        spec = self.recipe.engine
        packages: dict[str, str] = {}
        if local := self.machine.engines.get(spec.name):
            self.program = Path(local)
        elif spec.package is None:
            raise RunFailure("install", f"{spec.name} has no package. Use a container, or name your own program.")
        else:
            prefix, packages = self._install_package(spec.package, say)
            self.program = prefix / "bin" / self.engine.command(self.recipe, Place()).argv[0]
        if not self.program.is_file() or not os.access(self.program, os.X_OK):
            raise RunFailure("install", f"{self.program} is not a program that can be run.")
        sha256 = None if local else hash_files([self.program], self.machine.cache)  # `own_build` hashes a local one.
        return Installed(self.program.parent, packages=packages, sha256=sha256, local=bool(local))

    def _install_package(self, package: Package, say: Say) -> tuple[Path, dict[str, str]]:
        version, cache, limit_s = self.recipe.engine.version, self.machine.cache, self.recipe.limits.download_s
        prefix = self._prefix(package)
        receipt = prefix / RECEIPT
        with building(prefix, limit_s):
            if not receipt.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted install left.
                for argv in _install_commands(package, version, prefix, cache):
                    what = f"Installing {self.engine.title} {version}"
                    run_step(what, argv, kind="install", limit_s=limit_s, cache=cache, say=say)
                write_atomically(receipt, json.dumps(_installed_versions(package, prefix), sort_keys=True))
        return prefix, json.loads(receipt.read_text())

    def spawn(self, process: Process, resources: Resources) -> Spawn:
        place = resources.place()
        command = process.command(place)
        resources.write_files(command)
        env = {name: os.environ[name] for name in (*INHERITED, *self.machine.secrets) if name in os.environ} | OFFLINE
        env["PATH"] = f"{self.program.parent}{os.pathsep}{env.get('PATH', os.defpath)}"
        return Spawn([str(self.program), *command.argv[1:]], {**env, **command.env, **resources.gpu_env}, place)


def _install_commands(package: Package, version: str, prefix: Path, cache: Path) -> list[list[str]]:
    if package.manager == "conda":
        spec = f"{package.name} =={version} {package.build or '*'}"
        return [python_module("enginebench.launch.fetch.child", "conda", prefix, spec, cache / "conda")]
    uv = find_uv_bin()
    # uv does not read pip's settings, and a folder of wheels is how a machine offers a CPU build of torch.
    links = [f"--find-links={place}" for place in os.environ.get("PIP_FIND_LINKS", "").split()]
    requirements = [f"{package.name}=={version}", *package.requires]
    return [
        [uv, "venv", "--python", sys.executable, str(prefix)],
        [uv, "pip", "install", "--compile-bytecode", "--python", str(prefix / "bin" / "python"), *links, *requirements],
    ]


def _installed_versions(package: Package, prefix: Path) -> dict[str, str]:
    if package.manager == "conda":
        records = (path.stem.rsplit("-", 2) for path in (prefix / "conda-meta").glob("*.json"))
        return {name: f"{version} {build}" for name, version, build in records}
    folders = [str(folder) for folder in prefix.glob("lib/python*/site-packages")]
    return {found.name: found.version for found in distributions(path=folders)}
