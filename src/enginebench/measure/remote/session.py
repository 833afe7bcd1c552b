"""This machine's end: hand over an order or attach to it, show its progress, store its results, and stop it."""

import contextlib
import json
import shlex
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from enginebench.errors import BadInput, RunFailure
from enginebench.measure.batch import Stopped, require_writable, stopped_by_signals
from enginebench.measure.remote.install import install
from enginebench.measure.remote.messages import MAX_BYTES, Channel, Disconnected, Message
from enginebench.measure.remote.order import Order
from enginebench.measure.remote.outcome import RemoteOutcome
from enginebench.measure.remote.returned import Refused, Returned, invalid
from enginebench.measure.remote.ssh import connected
from enginebench.results.batches import Measurement
from enginebench.text import Say

_NO_OUTCOME = "The run was killed, or its disk is full. The finished points are here, and the same command resumes."


@dataclass(frozen=True)
class Shipment:
    """An order with all that goes with it."""

    order: Order
    archive: bytes = field(repr=False)
    secrets: Mapping[str, str] = field(repr=False)


class RemoteSession:
    def __init__(self, host: str, results: Path, cache: Path, say: Say, options: Sequence[str] = ()) -> None:
        """`options` are those with which a later command finds the same results folder."""
        self._host, self._results, self._cache, self._say = host, results, cache, say
        self._attach = f"`enginebench run --on {shlex.join([host, *options])}`"
        self._how_to_stop = f"{self._attach} attaches to it, and Ctrl-C then stops it."
        self._returned = Returned(results)
        self._key: str | None = None  # Of our run, from the moment that it may be running.
        self._folder = ""  # Its results folder on the host.
        self._log_bytes = 0
        self._refused = False

    def measure(self, shipment: Shipment | None) -> list[Measurement]:
        """Start the order, or attach to it if it is there. With None, attach to whatever run is there."""
        require_writable(self._results)
        with stopped_by_signals():
            try:
                outcome = self._run(shipment)
            except Stopped as stopped:
                if stopped.number == signal.SIGHUP:  # A closed terminal is a dropped connection.
                    self._say(f"A run that has started on {self._host} goes on. {self._how_to_stop}")
                else:
                    self._stop()
                raise
        if outcome.stopped:
            raise Stopped(signal.SIGTERM)
        if outcome.bad_input:
            raise BadInput(f"{self._host}: {outcome.bad_input}")
        if outcome.failure:
            raise self._failure(outcome.failure)
        return outcome.measurements

    def _failure(self, cause: str) -> RunFailure:
        return RunFailure("unreachable", f"{self._host}: {cause}")

    def _install(self, channel: Channel) -> None:
        try:
            install(channel, self._cache, self._say)
        except RunFailure as error:
            raise self._failure(str(error)) from error
        except Disconnected:
            said = f" It said: {' '.join(channel.other_lines)}" if channel.other_lines else ""
            check = f"`ssh {shlex.quote(self._host)} true`"
            raise self._failure(f"ssh ended before enginebench started. Check that {check} works.{said}") from None

    def _run(self, shipment: Shipment | None) -> RemoteOutcome:
        self._say(f"Connecting to {self._host}")
        with connected(self._host) as channel:
            self._install(channel)
            try:
                if shipment:
                    self._key = shipment.order.key
                    order = shipment.order.model_dump_json(exclude_unset=True)
                    answer = _ask(channel, Message("start", order.encode(), self._key), shipment)
                else:
                    answer = _ask(channel, Message("attach"))
                self._accept(answer, shipment)
                return self._follow(channel)
            except Disconnected:
                raise self._failure(
                    "The connection was lost. A run that has started goes on there, and its finished points are kept. "
                    "Run the same command to attach again."
                ) from None

    def _accept(self, answer: Message, shipment: Shipment | None) -> None:
        if answer.kind == "started":
            names = ", ".join(shipment.secrets) if shipment else ""
            self._say(f"Started on {self._host}" + (f", with {names} from this machine" if names else ""))
        elif answer.kind == "attached":
            self._say(f"Attached to the run on {self._host}: {answer.text}")
        elif answer.kind == "busy":
            raise self._failure(f"Another run is going on: {answer.text}. {self._how_to_stop}")
        elif answer.kind == "uncollected":
            raise self._failure(f"Another run has ended: {answer.text}. First bring its results back: {self._attach}.")
        elif answer.kind == "idle":
            raise BadInput(f"{self._host} has no run to attach to. Name a recipe (see `enginebench list`).")
        else:
            raise self._failure(answer.text)
        self._key = answer.name

    def _stop(self) -> None:
        """Stop the run over a new connection, since Ctrl-C also reaches `ssh`, and bring back what it has finished."""
        if self._key is None:
            self._say(f"Nothing was started on {self._host}. A run that was there before goes on.")
            return
        self._say(f"Stopping the run on {self._host}")
        unsure = f"The run on {self._host} may still be going on. {self._how_to_stop}"
        try:
            with connected(self._host) as channel:
                self._install(channel)
                answer = _ask(channel, Message("stop", str(self._log_bytes).encode(), self._key))
                if answer.kind == "attached":
                    self._follow(channel)
                elif answer.kind == "error":
                    raise self._failure(answer.text)
        except RunFailure as error:
            raise RunFailure("unreachable", f"{error}\n{unsure}") from error
        except (Disconnected, Stopped):
            raise RunFailure("unreachable", unsure) from None

    def _follow(self, channel: Channel) -> RemoteOutcome:
        while (message := channel.receive()).kind != "outcome":
            try:
                self._take(message)
            except Refused as refusal:
                self._refuse(refusal)
        try:
            outcome = _outcome(message)
        except Refused as refusal:
            self._refuse(refusal)
        if self._refused:
            raise self._failure(
                f"Not all results were accepted, so they stay in {PurePosixPath(self._folder).parent} there. "
                "Copy what you need, and remove that folder before the next run."
            )
        with contextlib.suppress(Disconnected):  # If the host misses this, the same command only prints it all again.
            channel.send("stored")
            channel.receive()
        return outcome

    def _refuse(self, refusal: Refused) -> None:
        self._refused = True
        self._say(f"warning: {self._host}: {refusal}")

    def _take(self, message: Message) -> None:
        if message.kind == "log":
            self._log_bytes += len(message.body)
            self._say(message.text.removesuffix("\n").replace(self._folder, str(self._results)))
        elif message.kind == "folder":
            self._folder = message.text
        elif message.kind == "run":
            self._returned.store_run(message.body)
        elif message.kind == "file":
            self._returned.store_file(message.name, message.body)
        elif message.kind == "large":
            raise Refused(f"{message.name} is larger than the limit of {MAX_BYTES:,} bytes.")
        else:
            raise self._failure(message.text)


def _ask(channel: Channel, request: Message, shipment: Shipment | None = None) -> Message:
    channel.send(request.kind, request.body, request.name)
    channel.send("secrets", json.dumps(dict(shipment.secrets) if shipment else {}))
    channel.send("archive", shipment.archive if shipment else b"")
    return channel.receive()


def _outcome(message: Message) -> RemoteOutcome:
    if not message.body:
        return RemoteOutcome(failure=_NO_OUTCOME)
    try:
        return RemoteOutcome.model_validate_json(message.body)
    except ValidationError as error:
        raise invalid("The summary", error) from error
