"""A reader's terminal: one command after another, with the variables and the folder that the last one left."""

import contextlib
import os
import pty
import re
import shlex
import signal
import subprocess
import termios

from tests.support.processes import COMMAND

ROWS_AND_COLUMNS = (50, 100)
_CONTROL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r")


def _read_to_end(descriptor):
    chunks = []
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
    return _CONTROL_CODES.sub("", b"".join(chunks).decode())


class Terminal:
    def __init__(self, folder, scratch):
        program = scratch / "enginebench"
        program.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
        program.chmod(0o755)
        self._state = scratch / "state.sh"
        self._state.write_text(f'cd {shlex.quote(str(folder))}\nPATH={shlex.quote(str(scratch))}:"$PATH"\n')
        self._state.chmod(0o600)  # It will hold the whole environment.

    def run(self, text):
        """The exit status, and stdout and stderr as the screen shows them. In a loop, any failure counts."""
        state = shlex.quote(str(self._state))
        script = f'. {state}\nset -eo pipefail\n{text}\n{{ export -p; printf "cd %q\\n" "$PWD"; }} > {state}'
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, ROWS_AND_COLUMNS)
        streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs}
        environment = os.environ | {"COLUMNS": str(ROWS_AND_COLUMNS[1])}
        with subprocess.Popen(["bash", "-c", script], env=environment, start_new_session=True, **streams) as shell:
            os.close(theirs)
            try:
                output = _read_to_end(ours)
                return shell.wait(), output
            finally:
                os.close(ours)
                if shell.poll() is None:  # The test's time is up.
                    os.killpg(shell.pid, signal.SIGTERM)
