# shellcheck shell=bash
# The set-up that the other scripts share. Sourcing it moves to the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_GENERATOR=Ninja
export NINJA_STATUS="[%f of %t, %e s] "
jobs=$(nproc)

# Installs whichever of these Debian packages are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so make sure of having the equivalents of: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}"
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# What building needs, and any further packages named.
install_build_packages() {
  install_packages ccache cmake g++ make ninja-build pkg-config libasmjit-dev libboost-container-dev \
    libcli11-dev libfmt-dev libminizip-dev nlohmann-json3-dev zlib1g-dev "$@"
}

# Configures build/ with the tests and the Python package. Arguments go to CMake.
configure_for_development() {
  install_build_packages libbenchmark-dev libgmock-dev libgtest-dev librandom123-dev python3-dev python3-venv
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cmake -B build -DRUSHLIGHT_TESTS=ON -DRUSHLIGHT_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/venv/bin/python" "$@"
}

# Builds in the folder $1; further arguments go to `cmake --build`.
build() { cmake --build "$1" --parallel "$jobs" "${@:2}"; }

run_ctest() { ctest --test-dir "$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"; }

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }
