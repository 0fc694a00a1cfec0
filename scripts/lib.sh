# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the root of the checkout.
set -euo pipefail

ROOT=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/..")
# Outside the checkout, so that a fresh clone starts warm.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sidehare
cd "$ROOT"
mkdir -p build "$CACHE"

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "Not a Debian system; assuming that these are installed: $*"
    return
  fi
  local missing
  mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) \
    <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  as_root bash scripts/install-packages.sh "${missing[@]}"
}

# need_packages PURPOSE... installs what scripts/packages/PURPOSE.txt lists.
need_packages() {
  local packages
  mapfile -t packages < <(for purpose; do grep -v '^#\|^$' "scripts/packages/$purpose.txt"; done)
  install_packages "${packages[@]}"
}

NO_TOOLCHAIN=77

# need_toolchain COMMAND PACKAGE... is for a client's language. If COMMAND is
# missing, CI installs the packages; elsewhere the script ends as skipped.
need_toolchain() {
  ! command -v "$1" >/dev/null || return 0
  if [[ ${CI-} != true ]]; then
    say "skipped: there is no $1 (Debian: ${*:2})"
    exit $NO_TOOLCHAIN
  fi
  install_packages "${@:2}" >&2
}

# cached_tool NAME KEY COMMAND... links build/NAME to a folder in the cache,
# which `COMMAND... FOLDER` fills once for each KEY.
cached_tool() {
  local folder
  folder=$CACHE/$1-$(sha256sum <<<"$2" | cut -c1-16)
  (
    flock 9
    if [[ ! -e $folder/.complete ]]; then
      say "Setting up build/$1"
      rm -rf "$folder"
      "${@:3}" "$folder" >&2
      touch "$folder/.complete"
    fi
  ) 9>"$folder.lock"
  ln -sfn "$folder" "build/$1"
}

make_venv() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --requirement scripts/requirements.txt
}

generate_python_stubs() {
  mkdir -p "$1"
  python -m grpc_tools.protoc -I proto --python_out="$1" --pyi_out="$1" \
    --grpc_python_out="$1" proto/sidehare/v1/*.proto
}

# Puts the pinned Python tools on PATH, and the harness and its gRPC stubs on
# PYTHONPATH.
need_python() {
  local requirements
  requirements=$(<scripts/requirements.txt)
  install_packages python3-venv
  cached_tool venv "$(python3 --version) $requirements" make_venv
  export PATH=$ROOT/build/venv/bin:$PATH
  cached_tool python "$requirements $(cat proto/sidehare/v1/*.proto)" generate_python_stubs
  export PYTHONPATH=$ROOT/tests:$ROOT/build/python
}

make_conda() {
  micromamba create --quiet --yes --override-channels --channel conda-forge \
    --prefix "${*: -1}" "${@:1:$#-1}"
}

# need_conda NAME PACKAGE... installs conda-forge's newest packages in build/NAME.
need_conda() {
  command -v micromamba >/dev/null || die "this needs micromamba; install it and put it on PATH"
  cached_tool "$1" "${*:2}" make_conda "${@:2}"
}

need_npm() {
  # Node.js from elsewhere brings its own npm, which conflicts with Debian's.
  command -v npm >/dev/null || install_packages npm
}

configure() {
  local preset=${PRESET:-release}
  need_packages build
  [[ -f build/$preset/build.ninja ]] || cmake --preset "$preset" --log-level=WARNING >&2
}

# build [TARGET...] builds in build/$PRESET, or else in build/release; everything
# if no target is named.
build() {
  configure
  cmake --build "build/${PRESET:-release}" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${@:-all}" >&2
}

use_sanitizers() {
  need_packages sanitize
  # Protobuf's own library does not mark the containers that it shares with us.
  export ASAN_OPTIONS=detect_container_overflow=0
  export UBSAN_OPTIONS=print_stacktrace=1
  export TSAN_OPTIONS="halt_on_error=1 suppressions='$ROOT/tests/tsan/suppressions.txt'"
}

# test_daemon_of PRESET [ARGUMENT...] runs the integration tests that suit any
# build, on that one's daemon.
test_daemon_of() {
  SIDEHARE_BINARY=$ROOT/build/$1/sidehare \
    bash scripts/test.d/90-integration.sh -m 'not release_build' "${@:2}"
}

# run_each FOLDER [ARGUMENT...] runs all of its scripts, even after a failure.
run_each() {
  local script failed=()
  for script in "$1"/*.sh; do
    say "$(basename "$script" .sh)"
    bash "$script" "${@:2}" || (($? == NO_TOOLCHAIN)) || failed+=("$(basename "$script" .sh)")
  done
  ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
}

# select_files REGEX [FILE...] sets `files` to the matching ones among FILE..., or
# among all of the project's. With none, it ends the script.
select_files() {
  mapfile -t files < <(git ls-files --cached --others --exclude-standard --deduplicate -- "${@:2}" |
    grep -E "$1" | while read -r file; do [[ ! -f $file ]] || echo "$file"; done)
  ((${#files[@]})) || exit 0
}
