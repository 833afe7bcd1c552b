"""A real sshd on loopback, with its own port, keys and configuration. It runs as a new user, and lets in only that one.

Making the user needs root, or sudo without a password.
"""

import contextlib
import os
import pwd
import re
import secrets
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

from enginebench.launch.ports import reserved_port
from enginebench.text.shell import assignments
from tests.support.processes import wait_for
from tests.support.without_noise_gates import sitecustomize

ALIAS = "rented"
BANNER = "Welcome to your instance"
# How this machine reaches its package indexes. ssh passes on no variable, so the user's login script sets them.
_NETWORK_VARIABLES = re.compile(r"(?i)UV_.*INDEX.*|HF_HUB_.*_TIMEOUT|HF_HUB_DISABLE_XET|HF_ENDPOINT|SSL_.*|.*_proxy")

_SERVER = """
ListenAddress 127.0.0.1:{port}
HostKey {home}/host_key
AuthorizedKeysFile {home}/key.pub
PidFile none
AllowUsers {user}
AuthenticationMethods publickey
DisableForwarding yes
StrictModes no
"""
# RemoteCommand and RequestTTY are what the guides of GPU clouds put here.
_CLIENT = """
Host stranger
  UserKnownHostsFile {folder}/no_known_hosts
Host {alias} stranger
  HostName 127.0.0.1
  Port {port}
  User {user}
  IdentityFile {folder}/key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
  BatchMode yes
  RequestTTY force
  RemoteCommand tmux attach
"""


def _as_root(*argv):
    return [*([] if os.geteuid() == 0 else ["sudo", "-n"]), *map(str, argv)]


def _system_program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    assert found, f"{name} is not installed. Run .ci/install-packages."
    return found


@dataclass(frozen=True)
class SshHost:
    user: str
    folder: Path

    @property
    def home(self):
        return self.folder / "home"

    @property
    def env(self):
        """With this, `ssh` is the system's, reading the test's configuration in place of the developer's."""
        return {"PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}"}

    def as_user(self, *argv):
        account = pwd.getpwnam(self.user)
        ids = (f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups", "--reset-env")
        return _as_root("setpriv", *ids, *argv)

    def shell(self, script, stdin=""):
        """What a script prints when the user runs it at home."""
        argv = self.as_user("sh", "-c", f"cd && {script}")
        return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, errors="replace", check=True).stdout

    def set_variables(self, **variables):
        """Write the login script. It also prints a banner, whose last line has no end."""
        network = {name: value for name, value in os.environ.items() if _NETWORK_VARIABLES.fullmatch(name)}
        own = {"PYTHONPATH": str(self.home / "without_noise_gates"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        exported = " ".join(assignments(network | own | variables))
        self.shell("cat > .bashrc", f"export {exported}\nprintf '\\377\\n%s' {shlex.quote(BANNER)}\n")

    def processes(self, word=""):
        """The user's live processes that have this word in their command line."""
        return [
            process
            for process in psutil.process_iter(["username", "cmdline"])
            if process.info["username"] == self.user and process.info["cmdline"]
            if word in " ".join(process.info["cmdline"])
        ]

    def kill(self, processes):
        if processes:  # One may have ended since it was listed.
            subprocess.run(self.as_user("sh", "-c", 'kill -9 "$@"', "kill", *(one.pid for one in processes)))


def _configure(host, port):
    folder, values = host.folder, {"port": port, "user": host.user, "home": host.home, "alias": ALIAS}
    keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f"]
    subprocess.run([*keygen, folder / "key"], check=True)
    host.shell(shlex.join([*keygen, "host_key"]))
    host.shell("cat > key.pub", (folder / "key.pub").read_text())
    host.shell("cat > sshd_config", _SERVER.format(**values))
    gates = Path(sitecustomize.__file__).read_text()
    host.shell("mkdir without_noise_gates && cat > without_noise_gates/sitecustomize.py", gates)
    host.set_variables()
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host.shell('cat host_key.pub')}")
    (folder / "config").write_text(_CLIENT.format(folder=folder, **values))
    (folder / "bin").mkdir()
    ssh = shlex.join([_system_program("ssh"), "-F", f"{folder}/config"])
    (folder / "bin/ssh").write_text(f'#!/bin/sh\nexec {ssh} "$@"\n')
    (folder / "bin/ssh").chmod(0o755)


@contextlib.contextmanager
def ssh_host():
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="sshd-", dir="/tmp"))  # TMPDIR may be closed to other users.
        stack.callback(subprocess.run, _as_root("rm", "-rf", folder), check=True)
        folder.chmod(0o755)
        host = SshHost(f"enginebench-{secrets.token_hex(4)}", folder)
        (folder / "empty").mkdir()
        account = ["--system", "--create-home", "--skel", folder / "empty", "--home-dir", host.home]
        login = ["--shell", "/bin/bash", "--password", "*"]
        subprocess.run(_as_root(_system_program("useradd"), *account, *login, host.user), check=True)
        stack.callback(subprocess.run, _as_root(_system_program("userdel"), "--force", host.user), check=True)
        port = stack.enter_context(reserved_port())
        _configure(host, port)
        log = stack.enter_context((folder / "sshd.log").open("wb"))
        argv = host.as_user(_system_program("sshd"), "-D", "-e", "-f", host.home / "sshd_config")
        server = stack.enter_context(subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=log, cwd=folder))
        stack.callback(lambda: host.kill(host.processes()))
        wait_for(lambda: server.poll() is not None or "listening" in (folder / "sshd.log").read_text())
        assert server.poll() is None, (folder / "sshd.log").read_text()
        yield host
