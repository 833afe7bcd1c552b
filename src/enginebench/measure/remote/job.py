"""A run's folder on the host, from its start until its results have been brought back."""

import contextlib
import fcntl
import io
import os
import shutil
import signal
import subprocess
import zipfile
from collections.abc import Mapping
from pathlib import Path

from enginebench.files import write_atomically, writing
from enginebench.launch.fetch.steps import python_module
from enginebench.results.store import new_id

# The folders of the archive that goes with an order.
WORKSPACE = "workspace"
RESULTS = "results"
TOKENIZER = "tokenizer"


class RemoteJob:
    def __init__(self, folder: Path) -> None:
        self.folder, self.batch_id = folder, folder.name
        self.results, self.log = folder / RESULTS, folder / "log"
        self.order, self.outcome = folder / "order.json", folder / "outcome.json"
        self._pid = folder / "pid"

    @classmethod
    def find(cls, jobs: Path) -> "RemoteJob | None":
        """The job in this folder. One that was cut off before its worker started is removed."""
        for job in map(cls, sorted(jobs.iterdir())):
            if job._pid.exists():
                return job
            job.remove()
        return None

    @classmethod
    def start(cls, jobs: Path, order: str, archive: bytes, secrets: Mapping[str, str]) -> "RemoteJob":
        """Start a worker that no connection's end can reach. The secrets are in its environment and nowhere else."""
        job = cls(jobs / new_id())
        write_atomically(job.order, order)
        with writing(job.folder), zipfile.ZipFile(io.BytesIO(archive)) as opened:
            opened.extractall(job.folder)
        with job.log.open("ab") as log, (job.folder / "running").open("w") as running:
            fcntl.flock(running, fcntl.LOCK_EX)  # The worker inherits it, and the kernel drops it when that ends.
            worker = subprocess.Popen(
                python_module("enginebench.measure.remote.worker", job.folder),
                env={**os.environ, **secrets},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[running.fileno()],
                start_new_session=True,
            )
        try:
            write_atomically(job._pid, str(worker.pid))
        except OSError:
            worker.kill()
            raise
        return job

    @property
    def running(self) -> bool:
        with (self.folder / "running").open() as running:
            try:
                fcntl.flock(running, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def stop(self) -> None:
        if self.running:  # Otherwise its number may be another process's by now.
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(self._pid.read_text()), signal.SIGTERM)

    def remove(self) -> None:
        self._pid.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
