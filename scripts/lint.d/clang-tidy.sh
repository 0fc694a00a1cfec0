#!/usr/bin/env bash
# The checks in .clang-tidy, on the C++ that the build compiles.
source "$(dirname "$0")/../lib.sh"

select_files '\.(cc|h)$' "$@"
build build.ninja
mapfile -t generated < <(ninja -C build/release -t targets all | grep -o '^[^/][^:]*\.pb\.h')
build "${generated[@]}"
# A new compiler or library can change the findings in a file that has not changed.
toolchain=$(grep -hv '^#' scripts/packages/{build,lint}.txt | xargs dpkg-query -W)
python3 scripts/clang_tidy.py --cache "$CACHE/clang-tidy" --toolchain "$toolchain" "${files[@]}"
