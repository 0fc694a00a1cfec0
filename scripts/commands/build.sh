#!/usr/bin/env bash
# Build the optimised daemon at build/release/sidehare, or the named targets.
source "$(dirname "$0")/../lib.sh"

build "${@:-sidehare}"
