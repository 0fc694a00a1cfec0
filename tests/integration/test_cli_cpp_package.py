"""The C++ client, installed and used from outside the checkout."""

import re
import subprocess

import pytest

from harness import BINARY, PATIENCE
from harness.daemon import ROOT

pytestmark = pytest.mark.release_build


@pytest.mark.timeout(600)
def test_the_readme_example_builds_and_runs(start_daemon, tmp_path):
    readme = (ROOT / "client-stubs/cpp/README.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", readme, re.S))
    for language, name in [("cmake", "CMakeLists.txt"), ("cpp", "example.cc")]:
        (tmp_path / name).write_text(blocks[language])
    prefix = tmp_path / "prefix"
    for arguments in (
        ["--install", BINARY.parent, "--component", "cpp-client", "--prefix", prefix],
        ["-S", ".", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"],
        ["--build", "build"],
    ):
        subprocess.run(["cmake", *arguments], cwd=tmp_path, check=True)
    assert str(ROOT) not in (tmp_path / "build/build.ninja").read_text()

    daemon = start_daemon(blocks["yaml"])
    printed = subprocess.check_output(tmp_path / "build/example", env=daemon.env, timeout=PATIENCE)
    assert printed.decode() == blocks["text"]
    assert daemon.transport().acked == 1
