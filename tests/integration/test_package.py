"""What `cmake --install` and the .deb put on a machine, used from outside the checkout."""

import os
import re
import subprocess

import pytest

from harness import BINARY, PATIENCE, spawn, wait_until
from harness.command import output, run
from harness.daemon import ROOT

pytestmark = pytest.mark.release_build

BUILD = BINARY.parent


def check_installation(prefix, config, broker, queue, peer, folder):
    data = prefix / "share/sidehare"
    protos = {path.name for path in (ROOT / "proto/sidehare/v1").iterdir()}
    assert {path.name for path in (data / "proto/sidehare/v1").iterdir()} == protos
    for name in ("reference.yaml", "schemas/order-created.json", "examples/work-queue.yaml"):
        assert (data / name).read_bytes() == (ROOT / "config" / name).read_bytes()
    for name in ("sidehare.service", "sidehare@.service"):
        assert (prefix / "lib/systemd/system" / name).is_file()

    binary = prefix / "bin/sidehare"
    env = {
        "PATH": os.defpath,
        "RABBITMQ_DSN": broker.dsn(),
        "SIDEHARE_ADDRESS": f"unix:{folder}/s",
    }

    def call(*arguments):
        command = [binary, *arguments]
        return subprocess.run(command, env=env, cwd=folder, capture_output=True, timeout=PATIENCE)

    peer.declare(queue)
    with spawn([binary, "run", "-c", config], folder / "log", env, folder) as daemon:
        try:
            wait_until(lambda: call("health").returncode == 0, "the installed daemon")
            output(call("publish", "-q", queue, "hello"))
            assert output(call("consume", queue, "--count", "1", "--body")) == "hello\n"
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def test_cmake_installs_a_working_daemon(broker, queue, peer, tmp_path):
    # DESTDIR would catch a file that left the prefix.
    env = {**os.environ, "DESTDIR": str(tmp_path / "root")}
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "/opt/hare"], env=env, check=True)
    prefix = tmp_path / "root/opt/hare"
    assert os.listdir(tmp_path / "root") == ["opt"]
    assert (prefix / "share/man/man1/sidehare.1").is_file()
    config = prefix / "share/sidehare/sidehare.yaml"
    check_installation(prefix, config, broker, queue, peer, tmp_path)


@pytest.mark.timeout(300)
def test_the_deb_holds_a_working_daemon(broker, queue, peer, tmp_path):
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake"], cwd=tmp_path, check=True)
    (package,) = tmp_path.glob("*.deb")
    root = tmp_path / "root"
    subprocess.run(["dpkg-deb", "--raw-extract", package, root], check=True)

    (depends,) = re.findall("(?m)^Depends: .*", (root / "DEBIAN/control").read_text())
    assert "libssl" in depends and "librabbitmq" in depends and "-dev" not in depends
    # These are inside the binary. A shared copy beside them would have its own state.
    assert not re.search("libgrpc|libprotobuf|libabsl", depends)
    assert "Apache" in (root / "usr/share/doc/sidehare/copyright.libgrpc-dev").read_text()
    assert (root / "usr/share/man/man1/sidehare.1.gz").is_file()
    (config,) = (root / "DEBIAN/conffiles").read_text().split()
    unit = (root / "usr/lib/systemd/system/sidehare.service").read_text()
    assert f"ExecStart=sidehare run -c {config}\n" in unit
    check_installation(root / "usr", root / config[1:], broker, queue, peer, tmp_path)


def commands(*group):
    """Every command that --help lists, as its words."""
    listing = output(run(*group, "--help")).partition("Options:")[2]
    names = re.findall(r"(?m)^  ([a-z]+) ", listing)
    return [words for name in names for words in commands(*group, name)] or [" ".join(group)]


def test_the_man_page_has_every_command_and_no_other():
    page = ROOT / "docs/sidehare.1"
    section = page.read_text().split(".SH COMMANDS")[1].split(".SH")[0]
    described = re.findall(r'\.TP\n\.BI? "?([a-z]+(?: [a-z]+)?)', section)
    assert sorted(described) == sorted(commands())
    lint = subprocess.run(["groff", "-man", "-Tutf8", "-ww", "-z", page], capture_output=True)
    assert (lint.returncode, lint.stderr) == (0, b"")
