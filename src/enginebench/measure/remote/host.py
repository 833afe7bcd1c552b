"""The host's end of one connection: `python -m enginebench.measure.remote.host FOLDER`.

It starts a run or finds the one that is there, and relays it. The run does not depend on this process.
Attaching may happen while a point is measured, so this module imports little.
"""

import json
import os
import sys
import time
from pathlib import Path

from filelock import FileLock

from enginebench.errors import explained
from enginebench.measure.remote.job import RemoteJob
from enginebench.measure.remote.messages import MAX_BYTES, Channel, Disconnected, Message
from enginebench.results.store import FILES_BESIDE_RUN, RUN_FILE

POLL_S = 0.5
NICENESS = 19  # The engine and the load come first.


class Relay:
    """Sends what a job has written since the last call."""

    def __init__(self, job: RemoteJob, channel: Channel, log_bytes: int) -> None:
        self._job, self._channel, self._log_bytes = job, channel, log_bytes
        self._seen: dict[Path, tuple[int, int]] = {}
        self._finished: dict[Path, bool] = {}  # The folders of the job's own runs.

    def _changed(self, path: Path) -> bool:
        status = path.stat()
        before, self._seen[path] = self._seen.get(path), (status.st_mtime_ns, status.st_size)
        return before != self._seen[path]

    def _send_runs(self) -> None:
        for path in sorted(self._job.results.rglob(RUN_FILE)):
            if self._changed(path):
                content = path.read_bytes()
                run = json.loads(content)
                if run["batch_id"] == self._job.batch_id:  # The others came with the order.
                    self._channel.send("run", content)
                    self._finished[path.parent] = "finished_at" in run

    def _send_beside(self, folder: Path) -> None:
        for path in (folder / name for name in FILES_BESIDE_RUN):
            if path.exists() and self._changed(path):
                if path.stat().st_size > MAX_BYTES:
                    self._channel.send("large", name=f"{folder.name}/{path.name}")
                else:
                    self._channel.send("file", path.read_bytes(), f"{folder.name}/{path.name}")

    def send_news(self, ended: bool) -> None:
        """The log is read first and sent last, so a file has arrived when the log says that it is saved."""
        with self._job.log.open("rb") as log:
            log.seek(self._log_bytes)
            lines = log.read()
        if not ended:
            lines = lines[: lines.rfind(b"\n") + 1]
        self._send_runs()
        for folder, finished in self._finished.items():
            if finished or ended:  # These files can be large, and sending them would disturb the next point.
                self._send_beside(folder)
        if lines:
            self._log_bytes += len(lines)
            self._channel.send("log", lines)


def _follow(job: RemoteJob, channel: Channel, log_bytes: int) -> None:
    os.nice(NICENESS)
    relay = Relay(job, channel, log_bytes)
    while job.running:
        relay.send_news(ended=False)
        time.sleep(POLL_S)
    relay.send_news(ended=True)
    channel.send("outcome", job.outcome.read_bytes() if job.outcome.exists() else b"")
    if channel.receive().kind == "stored":
        job.remove()
        channel.send("removed")


def _job_for(request: Message, jobs: Path, channel: Channel) -> RemoteJob | None:
    """The job that the request is about. If there is none, the other machine is told why."""
    # All is read before the lock is taken, or a connection that died midway would hold it.
    secrets, archive = json.loads(channel.receive().body), channel.receive().body
    with FileLock(jobs.with_suffix(".lock")):
        job, answer = RemoteJob.find(jobs), "attached"
        if job is None and request.kind == "start":
            job, answer = RemoteJob.start(jobs, request.text, archive, secrets), "started"
    if job is None:
        channel.send("idle")
        return None
    order = json.loads(job.order.read_bytes())  # Another version may have written it.
    if request.name and request.name != order["key"]:
        channel.send("busy" if job.running else "uncollected", order["title"])
        return None
    channel.send(answer, order["title"], order["key"])
    channel.send("folder", str(job.results))
    return job


def serve(home: Path, channel: Channel) -> None:
    jobs = home / "jobs"
    jobs.mkdir(exist_ok=True)
    channel.send("ready")
    request = channel.receive()
    if job := _job_for(request, jobs, channel):
        if request.kind == "stop":
            job.stop()
        _follow(job, channel, int(request.text) if request.kind == "stop" else 0)


def main(home: Path) -> None:
    channel = Channel(sys.stdin.buffer, sys.stdout.buffer)
    try:
        try:
            serve(home, channel)
        except FileNotFoundError:
            channel.send("error", "The run's folder is gone. Another command has brought its results back.")
        except OSError as error:
            channel.send("error", explained(error)[0])
    except Disconnected:
        os._exit(1)  # Python would write the rest of stdout once more, and print that error.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
