"""What the operations share. Every command imports this module, so it loads the slow parts on first use."""

import os
import shlex
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from enginebench.errors import BadInput
from enginebench.recipe.root import Root
from enginebench.text import Say

if TYPE_CHECKING:
    from enginebench.automation.github import Repository
    from enginebench.compare.analysis import Analysis
    from enginebench.launch.machine import Machine
    from enginebench.results.store import ResultStore

MACHINE_VARIABLE = "ENGINEBENCH_MACHINE"


class Context:
    """The repository, results folder and machine file that the user named, or else their defaults."""

    def __init__(self, say: Say, root: Path | None, results: Path | None = None, machine: Path | None = None) -> None:
        self.say = say
        self.root = Root.find(root)
        self.results = results or self.root.results
        self.named_root, self.named_results = root, results
        # Commands without --machine need the file too: `site` finds the public sources in its cache.
        from_environment = os.environ.get(MACHINE_VARIABLE)
        self.machine_file = machine or (Path(from_environment) if from_environment else None)

    def warn(self, *messages: str) -> None:
        for message in messages:
            self.say(f"warning: {message}")

    def existing_results(self) -> Path:
        """The results folder, for reading. The default may be missing, but a missing named one is a mistake."""
        if self.named_results and not self.results.is_dir():
            raise BadInput(f"--results {self.results}: is not a folder. Name the one that `enginebench run` wrote to.")
        return self.results

    def with_folders(self, command: str) -> str:
        """A command to print, with the folders that the user named. Mere overrides stay as they are."""
        if not command.startswith("enginebench "):
            return command
        words = shlex.split(command)
        for option, folder in (("--results", self.named_results), ("--root", self.named_root)):
            if folder:
                words += [option, str(folder)]
        return shlex.join(words)

    def require_repository(self, purpose: str) -> None:
        """Refuse the copy of the recipes inside the package, which is not the user's to change."""
        if self.root.path != self.root.workspace:
            raise BadInput(f"{purpose}. Run it inside an enginebench repository, or pass --root.")

    @cached_property
    def machine(self) -> "Machine":
        from enginebench.launch.machine import load_machine

        return load_machine(self.root, self.machine_file)

    @cached_property
    def analysis(self) -> "Analysis":
        from enginebench.compare.analysis import load_analysis

        return load_analysis(self.root)

    @cached_property
    def store(self) -> "ResultStore":
        from enginebench.results.store import ResultStore

        return ResultStore.open(self.root, self.results)

    @cached_property
    def repository(self) -> "Repository":
        """The GitHub repository whose workflow this is a step of."""
        from enginebench.automation.github import Repository

        return Repository.of_workflow(self.root.path)
