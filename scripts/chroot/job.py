"""The daemon's main job, done inside a root."""

import contextlib
import dataclasses
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from scripts.chroot.root import Root, copy, say

from harness import PATIENCE, Broker, free_port, wait_until
from harness.certificates import Authority
from harness.daemon import ROOT

BODY = '{"id": 7}'


def require(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {what}")
    say(f"ok: {what}")


def terminate(unshare: subprocess.Popen[bytes]) -> int:
    """Sends SIGTERM to process 1 of a `Root.command`, and returns its exit code."""
    first = subprocess.check_output(["pgrep", "--parent", str(unshare.pid)])
    os.kill(int(first), signal.SIGTERM)
    return unshare.wait(PATIENCE)


@contextlib.contextmanager
def trusted_broker(root: Root) -> Iterator[str]:
    """Gives a DSN that needs the root's name lookup, and its system CAs, which get ours."""
    with tempfile.TemporaryDirectory() as folder:
        authority = Authority(Path(folder))
        identity, port = authority.issue("broker"), free_port()
        with root.at("/etc/ssl/certs/ca-certificates.crt").open("a") as bundle:
            bundle.write(authority.cert.read_text())
        config = [
            f"listeners.ssl.1 = 127.0.0.1:{port}",
            f"ssl_options.certfile = {identity.cert}",
            f"ssl_options.keyfile = {identity.key}",
        ]
        with Broker(config):
            yield f"amqps://guest:guest@localhost:{port}/%2f"


def main_job(
    root: Root, start: Sequence[str], probe: Sequence[str], writable: Mapping[str, Path]
) -> None:
    """Runs `start` as the root's user, read-only, and passes a message as another user."""
    copy(ROOT / "deploy/compose/sidehare.yaml", root.at("/etc/sidehare/sidehare.yaml"))
    uid, gid = root.user.split(":")
    require(uid != "0", f"it runs as {root.user}")

    def call(user: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = dataclasses.replace(root, user=user).command(arguments, writable, read_only=True)
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    def app(*arguments: str) -> subprocess.CompletedProcess[str]:
        return call(f"1000:{gid}", "sidehare", *arguments)

    require(call(root.user, *probe).returncode == 1, "the probe fails without a daemon")
    with trusted_broker(root) as dsn:
        root.env["RABBITMQ_DSN"] = dsn
        daemon = subprocess.Popen(root.command(start, writable, read_only=True))
        try:
            wait_until(lambda: app("health").returncode == 0, "the daemon to be ready")
            require(call(root.user, *probe).returncode == 0, "the probe passes")
            stranger = call("1000:1000", *probe)
            require(stranger.returncode == 1, "a user outside the group is kept out")
            published = app("publish", "--type", "order.created", BODY)
            require(published.returncode == 0, f"another user publishes{published.stderr}")
            consumed = app("consume", "orders", "--count", "1", "--body")
            require(consumed.stdout == BODY + "\n", f"and consumes {consumed.stdout.strip()}")
            require(terminate(daemon) == 0, "SIGTERM ends it with 0, as process 1")
        finally:
            daemon.kill()
            daemon.wait()
