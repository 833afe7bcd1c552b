# The first thing that `run --on` sends to `sh` on the host. It installs what is missing, and then becomes host.py.
# install.py adds the last line, which calls `main` with two hashes. Nothing follows that line until this script asks,
# because a shell may read ahead. So each command that might read gets /dev/null.

# 3.11 is enginebench's own minimum. uv downloads the newest that fits if the host has none, and engines lag behind.
PYTHONS='>=3.11,<3.14'

tell() {
  printf '\n@enginebench %s %s\n%s' "$1" "${#2}" "$2"
}

fail() {
  tell error "$1"
  exit 1
}

# Asks for an archive, and unpacks it into a new folder.
receive() {
  tell need "$1 $(uname -m)"
  read -r size || exit 1
  mkdir "$scratch/$1" && head -c "$size" | tar -xzmf - -C "$scratch/$1" ||
    fail "enginebench cannot be unpacked in ENGINEBENCH_CACHE or ~/.cache. Check that the disk there has room."
}

# Of two connections that install at once, the first to finish wins.
keep() {
  mv -T "$1" "$2" 2>/dev/null || [ -d "$2" ] || fail "The installation cannot be moved into place."
}

install_dependencies() {
  receive uv
  tell say "Installing the locked dependencies. Later runs reuse them."
  uv=$scratch/uv/uv
  "$uv" --version >/dev/null </dev/null ||
    fail "Programs cannot run in the cache folder. Set ENGINEBENCH_CACHE there to a folder that allows it."
  "$uv" venv --quiet --no-project --python "$PYTHONS" "$scratch/python" >&2 </dev/null ||
    fail "There is no Python 3.11 to 3.13, and uv could not download one. Install one there, such as python3.12."
  "$uv" pip install --quiet --python "$scratch/python/bin/python" --require-hashes --no-deps \
    -r "$code/enginebench/_root/requirements.lock" >&2 </dev/null ||
    fail "The dependencies could not be installed, as uv says above. If the host needs a mirror, set UV_DEFAULT_INDEX there."
  keep "$scratch/python" "$python"
}

main() {
  [ "$(uname -s)" = Linux ] || fail "The host does not run Linux, which the engines need."
  for program in tar gzip head mktemp; do
    command -v "$program" >/dev/null || fail "The program $program is missing. Install it there."
  done
  home=${ENGINEBENCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/enginebench}/remote
  mkdir -p "$home" && chmod 700 "$home" && home=$(cd "$home" && pwd) && scratch=$(mktemp -d "$home/partial-XXXXXX") ||
    fail "The cache folder cannot be written. Set ENGINEBENCH_CACHE there to one that can."
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP PIPE TERM
  code=$home/code-$1
  python=$home/python-$2
  if [ ! -d "$code" ]; then
    receive code
    keep "$scratch/code" "$code"
  fi
  if [ ! -x "$python/bin/python" ]; then
    rm -rf "$python" # A container that is made anew may keep the folder, but not the Python that it links to.
    install_dependencies
  fi
  rm -rf "$scratch"
  export PYTHONPATH="$code${PYTHONPATH:+:$PYTHONPATH}"
  exec "$python/bin/python" -P -m enginebench.measure.remote.host "$home"
}
