"""A shell on another machine, through the system's `ssh` with the user's own configuration."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator

from enginebench.errors import BadInput, shown
from enginebench.measure.remote.messages import Channel

# None of these concerns who the host is or how one logs in. With the last two, a dead line is noticed in a minute.
OPTIONS = ("-T", "-oRemoteCommand=none", "-oServerAliveInterval=15", "-oServerAliveCountMax=4")
EXIT_WAIT_S = 5
_USER = r"(\w[\w.@+-]*@)?"
_NAME = r"\w[\w.+-]*"
_IPV6 = r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*"
_DESTINATION = re.compile(rf"{_USER}({_NAME}|{_IPV6})|ssh://{_USER}({_NAME}|\[{_IPV6}\])(:[0-9]{{1,5}})?")


def check_destination(destination: str) -> None:
    """Refuse what `ssh` could take for an option, or a ProxyCommand's shell for a command."""
    if not _DESTINATION.fullmatch(destination):
        raise BadInput(
            f"--on: {shown(destination)} is not a host. Write HOST, USER@HOST or ssh://USER@HOST:PORT, "
            "and put keys and other options in ~/.ssh/config."
        )


@contextlib.contextmanager
def connected(destination: str) -> Iterator[Channel]:
    """A channel to `sh` on the host. `ssh` keeps the terminal for its questions, and stderr for its messages."""
    if not shutil.which("ssh"):
        raise BadInput("--on: needs the program ssh, which is not installed. Install OpenSSH's client.")
    argv = ["ssh", *OPTIONS, "--", destination, "sh"]
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    try:
        yield Channel(process.stdout, process.stdin)
    finally:
        process.terminate()  # Unlike a kill, this lets it restore the terminal if it is asking for a password.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(EXIT_WAIT_S)
        process.kill()
        process.wait()
        process.stdout.close()
        with contextlib.suppress(ConnectionError):
            process.stdin.close()
