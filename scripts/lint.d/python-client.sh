#!/usr/bin/env bash
# The types of the Python client. ruff.sh covers its style.
source "$(dirname "$0")/../lib.sh"

select_files '^(client-stubs|tests/bench/peers)/python/' "$@"
need_python
cd client-stubs/python || exit
peers=$ROOT/tests/bench/peers/python
PYTHONPATH='' MYPYPATH=$peers mypy --no-error-summary --explicit-package-bases \
  --cache-dir "$CACHE/mypy-client" src/sidehare "$peers"
