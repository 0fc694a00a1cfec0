#!/usr/bin/env bash
# Fuzz the parsers, or those named, for ten minutes each. Options go to libFuzzer.
source "$(dirname "$0")/../lib.sh"

targets=()
options=()
for argument; do
  if [[ $argument == -* ]]; then
    options+=("$argument")
  else
    [[ -d tests/fuzz/seeds/$argument ]] ||
      die "there is no fuzz target \"$argument\"; choose from: $(cd tests/fuzz/seeds && echo *)"
    targets+=("$argument")
  fi
done
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

use_sanitizers
PRESET=fuzz build "${targets[@]/#/fuzz_}"

# Without their comments, which would take most of the mutations.
mkdir -p build/fuzz/corpus/config
for file in config/*.yaml config/examples/*.yaml; do
  sed -E 's/(^| +)#.*//; /^$/d' "$file" >"build/fuzz/corpus/config/${file##*/}"
done

for target in "${targets[@]}"; do
  say "Fuzzing $target"
  mkdir -p "build/fuzz/corpus/$target"
  "build/fuzz/fuzz_$target" -max_total_time=600 -timeout=10 -print_final_stats=1 \
    -artifact_prefix="build/fuzz/$target-" "${options[@]}" \
    "build/fuzz/corpus/$target" "tests/fuzz/seeds/$target"
done
