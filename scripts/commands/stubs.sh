#!/usr/bin/env bash
# Regenerate the clients' stubs, or those of the named languages. --check only compares.
#
# scripts/stubs.d/LANGUAGE.sh fills the empty folder that it is given with
# stubs, and prints the folder of the checkout that they replace.
source "$(dirname "$0")/../lib.sh"

check=false
if [[ ${1-} == --check ]]; then
  check=true
  shift
fi
(($#)) || mapfile -t languages < <(basename --suffix=.sh scripts/stubs.d/*.sh)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

stale=()
for language in "${languages[@]}" "$@"; do
  [[ -f scripts/stubs.d/$language.sh ]] || die "no stubs are kept for \"$language\""
  fresh=$(mktemp -d -p "$scratch")
  status=0
  kept=$(bash "scripts/stubs.d/$language.sh" "$fresh") || status=$?
  ((status != NO_TOOLCHAIN)) || continue
  [[ $status == 0 && $kept == client-stubs/?* ]] || die "cannot generate the stubs for $language"
  if $check; then
    diff --recursive --brief --exclude=__pycache__ "$fresh" "$kept" >&2 || stale+=("$language")
  else
    rm -rf "$kept"
    mkdir -p "$kept"
    cp --recursive "$fresh/." "$kept"
  fi
done
((${#stale[@]} == 0)) || die "stale stubs; run: ./dev stubs ${stale[*]}"
