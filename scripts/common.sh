# shellcheck shell=bash
# The set-up that the other scripts share. Sourcing it moves to the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_GENERATOR=Ninja
export NINJA_STATUS="[%f of %t, %e s] "
# All the build folders share one copy of other projects' sources.
export RUSHLIGHT_SOURCES=${RUSHLIGHT_SOURCES:-$PWD/build/sources}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}

# Installs whichever of these Debian packages are missing, as far as there is an apt that has them.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() known=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}"
  "${apt[@]}" update
  for package in "${missing[@]}"; do
    if [[ -n $(apt-cache show "$package" 2>/dev/null) ]]; then known+=("$package"); else echo "apt has no $package" >&2; fi
  done
  ((${#known[@]} == 0)) || "${apt[@]}" install -y --no-install-recommends "${known[@]}"
}

# Ends the script unless these programs are there.
need_programs() {
  local program missing=()
  for program in "$@"; do command -v "$program" >/dev/null || missing+=("$program"); done
  ((${#missing[@]} > 0)) || return 0
  echo "$0 needs these programs, which are not in PATH: ${missing[*]}" >&2
  exit 1
}

# Ends the script with what to install for building and testing. $1 says what is missing.
ask_for_tools() {
  cat >&2 <<TEXT
$0 needs $1. One of these installs all that building and testing need:
  Fedora     dnf install gcc-c++ cmake ninja-build git pkgconf python3-devel
  RHEL 8, 9  dnf install gcc-toolset-14 cmake git pkgconf python3.12-devel && source /opt/rh/gcc-toolset-14/enable
             python3.12 -m venv ~/tools && source ~/tools/bin/activate && pip install ninja
  Arch       pacman -S gcc cmake ninja git pkgconf python
  macOS      xcode-select --install && brew install cmake ninja pkgconf python
  Any other  conda create -n rushlight -c conda-forge cxx-compiler cmake ninja git pkg-config python
             conda activate rushlight
TEXT
  exit 1
}

# What building needs, and any further packages named. CMake builds from source whichever library is not there.
install_build_packages() {
  install_packages ccache cmake g++ git make ninja-build pkg-config libboost-container-dev \
    libcli11-dev libfmt-dev libminizip-dev nlohmann-json3-dev zlib1g-dev "$@"
  local program version
  for program in cmake ninja git "${CXX:-c++}"; do
    command -v "${program%% *}" >/dev/null || ask_for_tools "$program"
  done
  version=$(cmake --version)
  [[ ! $version =~ version\ (2\.|3\.(1?[0-9]|2[01])\.) ]] || ask_for_tools "CMake 3.22"
  ${CXX:-c++} -x c++ -E - >/dev/null 2>&1 <<<$'#if __GNUC__ < 12 && __clang_major__ < 14\n#error\n#endif' ||
    ask_for_tools "GCC 12 or Clang 14, as c++ or in CXX"
}

# Makes the folder $1 an environment with the packages of conda-forge that follow, unless it is that already.
conda_environment() {
  [[ -f $1/packages && $(<"$1/packages") == "${*:2}" ]] && return
  need_programs micromamba
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
  echo "${*:2}" >"$1/packages"
}

# Configures build/ with the tests and the Python package. Arguments go to CMake.
configure_for_development() {
  install_build_packages libbenchmark-dev libgmock-dev libgtest-dev librandom123-dev python3-dev python3-venv
  command -v pkg-config >/dev/null || ask_for_tools pkg-config
  python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
    ask_for_tools "Python 3.10, with venv and its headers, as python3"
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cmake -B build -DRUSHLIGHT_TESTS=ON -DRUSHLIGHT_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/venv/bin/python" "$@"
}

# Builds in the folder $1; further arguments go to `cmake --build`.
build() { cmake --build "$1" --parallel "$jobs" "${@:2}"; }

run_ctest() { ctest --test-dir "$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"; }

# Replays the recorded cases of up to 2 MB in the folder $1, with the emulated Python whose command follows. They run one
# at a time, since the replay's own time limit is too short. It fails a case that computes on tensors unless generated code ran.
replay_small_cases() {
  if [[ ! -d $1/corpus ]]; then
    echo "The recorded cases are left out: there is no $1/corpus"
    return
  fi
  local case cases verdict failures=0
  mapfile -t cases < <(du -sm "$1"/{corpus,traps}/*/ | awk -F'\t' '$1 <= 2 { print $2 }')
  for case in "${cases[@]}"; do
    verdict=$(timeout 1800 "${@:2}" "$1/tools/replay.py" --one "$case" </dev/null 2>&1 | tail -n 1 | tr -d '\r') || verdict="exit $?"
    echo "$(basename "$case"): $verdict"
    [[ $verdict == passed ]] || failures=$((failures + 1))
  done
  echo "$((${#cases[@]} - failures)) of ${#cases[@]} cases pass"
  ((failures == 0))
}

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }
