# Sourced by scripts/run, scripts/test and .ci/run. `prepare [EXTRAS]` sets $python to an interpreter
# that can run this checkout: $RUNNER_PYTHON as it is, or else .venv, made and filled as needed.
# Nothing here writes to standard output, which belongs to the results.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
venv=$root/.venv

fail() {
  echo "error: $*" >&2
  exit 2
}

has() { command -v "$1" >/dev/null; }
has_gpu() { [[ $(nvidia-smi -L 2>/dev/null) == *"GPU 0:"* ]]; }
has_compiler() { [[ -n ${CXX:-} ]] || has g++ || has clang++; }
is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

make_venv() {
  local candidate
  for candidate in python3 python3.{14,13,12,11} python; do
    if is_recent "$candidate"; then
      echo "Making $venv" >&2
      "$candidate" -m venv --clear "$venv" ||
        fail "$candidate cannot make an environment. On Debian and Ubuntu, install python3-venv"
      return
    fi
  done
  fail "found no Python 3.11 or later. Install one, or name it in RUNNER_PYTHON"
}

pip_install() {
  "$python" -m pip install --quiet --disable-pip-version-check "$@" </dev/null
}

# `once NAME COMMAND...` runs the command unless it has succeeded for this pyproject.toml and folder.
once() {
  local stamp=$venv/installed-$1 state
  state="$root $(cksum <"$root/pyproject.toml")"
  [[ -f $stamp && $(<"$stamp") == "$state" ]] && return
  echo "Installing $1 into $venv" >&2
  "${@:2}" || fail "could not install $1. Offline, name a ready interpreter in RUNNER_PYTHON"
  echo "$state" >"$stamp"
}

# A failed build is not tried again on every run, and leaves the other commands usable.
install_pycuda() {
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin pip_install --editable "$root[gpu]" ||
    echo "PyCUDA did not build. Install the CUDA toolkit, then: $python -m pip install pycuda" >&2
}

fill_venv() {
  [[ -x $python && -x $venv/bin/pip ]] || make_venv
  once "runner${1:+[$1]}" pip_install --editable "$root${1:+[$1]}"
  if has_gpu; then once pycuda install_pycuda; fi
  if ! has_compiler; then once ziglang pip_install ziglang; fi
}

prepare() {
  export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
  python=${RUNNER_PYTHON:-$venv/bin/python}
  if [[ -n ${RUNNER_PYTHON:-} ]]; then
    is_recent "$python" || fail "RUNNER_PYTHON=$python is not a Python of version 3.11 or later"
    return
  fi
  {
    flock 9 2>/dev/null || true # commands started together install one after the other
    fill_venv "${1:-}"
  } 9<"$root/scripts/environment.sh" >&2
}
