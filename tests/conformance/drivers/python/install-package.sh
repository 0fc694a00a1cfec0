#!/usr/bin/env bash
source "$(dirname "$0")/install.sh"

venv/bin/pip wheel --quiet --no-deps "$1/client-stubs/python"
venv/bin/pip install --quiet --no-compile sidehare-*.whl
test -f venv/lib/python*/site-packages/sidehare/py.typed
