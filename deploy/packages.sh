# shellcheck shell=bash disable=SC2034
# deploy/demo, deploy/test and .ci/run source this file to install Debian or Ubuntu packages, and to
# build.

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD_DIR=${BUILD_DIR:-$REPOSITORY/build}

BUILD_PACKAGES=(build-essential cmake pkg-config libopenmpi-dev openmpi-bin libuv1-dev libcjson-dev
  librandom123-dev zlib1g-dev libexpat1-dev liblapacke-dev libmpfr-dev libsqlite3-dev)
# hmcctl report needs these.
BUILD_PACKAGES+=(python3-numpy python3-matplotlib)
TEST_PACKAGES=(check python3-pytest python3-jsonschema python3-pip python3-setuptools python3-wheel)
TEST_PACKAGES+=(python3-venv)
# A test opens the report in Chromium, which Ubuntu has only as a snap.
if grep -qsx ID=debian /etc/os-release; then
  TEST_PACKAGES+=(chromium-headless-shell)
fi
# These make and test the manual pages, the .deb and the installation from a git URL.
TEST_PACKAGES+=(help2man dpkg-dev file man-db git)
# The tests run a private Slurm, and promtool. Each of these packages brings a system service of the
# same name, which must not start.
SERVICE_PACKAGES=(munge slurmctld slurmd prometheus)
TEST_PACKAGES+=("${SERVICE_PACKAGES[@]}" slurm-client iproute2 snakemake)

# Debian starts a service on installing it, unless policy-rc.d forbids that, and at every boot.
install_without_services() (
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy && ! -L $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod +x "$policy"
  fi
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  for package in "$@"; do
    [[ " ${SERVICE_PACKAGES[*]} " != *" $package "* ]] || update-rc.d "$package" disable
  done
)

# Installs the named packages that are missing. Without root it prints the command, and exits.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so these or their like must be there already: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    echo "Some packages are missing. Install them, then run this again:" >&2
    echo "  sudo apt-get update && sudo apt-get install ${missing[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  install_without_services "${missing[@]}"
}

# The report's errors are tested against pyerrors, which Debian lacks.
install_pyerrors() {
  local venv=$BUILD_DIR/pyerrors
  [[ ! -e $venv/installed ]] || return 0
  if python3 -m venv "$venv" &&
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile pyerrors==2.17.0; then
    touch "$venv/installed"
  else
    echo "pyerrors cannot be installed, so its tests are skipped." >&2
    rm -rf "$venv"
  fi
}

# Builds the targets named, or all. CMAKE_OPTIONS holds further options for cmake.
build_hmcd() {
  local options
  read -ra options <<<"${CMAKE_OPTIONS:-}"
  cmake -S "$REPOSITORY" -B "$BUILD_DIR" "${options[@]}"
  cmake --build "$BUILD_DIR" --parallel "$(nproc)" ${1:+--target "$@"}
}
