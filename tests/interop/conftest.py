import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MODULES = HERE.parents[1] / "build/interop/node_modules"


class JavaScriptApp:
    """Drives peer.mjs, which ends with its input."""

    def __init__(self, name, process):
        self.name = name
        self._process = process

    def send(self, kind, name, data=None, *, target="", id="1"):
        line = {"kind": kind, "target": target, "id": id, "name": name, "data": data}
        print(json.dumps(line), file=self._process.stdin, flush=True)

    def next(self):
        return json.loads(self._process.stdout.readline())


@pytest.fixture
def js(broker, unique):
    """Listens for the events unique("ping") and unique("pong.dlq")."""
    if not (shutil.which("node") and MODULES.is_dir()):
        pytest.skip("needs node, and the library that scripts/test.d/50-interop.sh installs")
    name = unique("js")
    with subprocess.Popen(
        ["node", HERE / "peer.mjs", broker.dsn(), name, unique("ping"), unique("pong.dlq")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        env={**os.environ, "NODE_PATH": str(MODULES)},
    ) as process:
        app = JavaScriptApp(name, process)
        assert app.next() == {"ready": True}
        yield app
    assert process.returncode == 0
