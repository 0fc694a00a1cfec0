"""The notify protocol, on a socket that stands in for systemd's."""

import os
import signal
import socket
import time

import pytest

from harness import PATIENCE
from harness.certificates import replace_file

MEMORY = {"transports": {"main": {"dsn": "in-memory://"}}, "server": {"shutdown_timeout": "0s"}}


class Manager:
    def __init__(self, bound, address):
        self.env = {"NOTIFY_SOCKET": address}
        self.seen = []
        self._socket = bound

    def receive(self):
        lines = self._socket.recv(4096).decode().splitlines()
        self.seen.append(dict(line.split("=", 1) for line in lines))
        return self.seen[-1]

    def wait(self, field, containing=""):
        """Returns the next message with this field."""
        self._socket.settimeout(PATIENCE)
        deadline = time.monotonic() + PATIENCE
        while field not in (message := self.receive()) or containing not in message[field]:
            assert time.monotonic() < deadline, self.seen[-5:]
        return message

    def wait_silence(self):
        """Reads until nothing comes for a while, and returns what did."""
        before = len(self.seen)
        self._socket.settimeout(0.3)
        with pytest.raises(TimeoutError):
            for _ in range(100):
                self.receive()
        return self.seen[before:]


@pytest.fixture
def manager(request, tmp_path, namespace):
    abstract = getattr(request, "param", "") == "abstract"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as bound:
        bound.bind(f"\0{namespace}" if abstract else f"{tmp_path}/notify")
        yield Manager(bound, f"@{namespace}" if abstract else f"{tmp_path}/notify")


@pytest.mark.parametrize("manager", ["path", "abstract"], indirect=True)
def test_start_reload_and_stop_are_announced(start_daemon, manager):
    daemon = start_daemon(MEMORY, env=manager.env)
    assert manager.wait("READY") == {"READY": "1", "STATUS": "ready"}

    signalled = time.monotonic_ns() // 1000
    daemon.signal(signal.SIGHUP)
    assert signalled <= int(manager.wait("RELOADING")["MONOTONIC_USEC"]) <= time.monotonic() * 1e6
    manager.wait("READY")

    daemon.write_config("transports: [")
    daemon.signal(signal.SIGHUP)
    manager.wait("RELOADING")
    assert "reload failed" in manager.wait("READY")["STATUS"]

    daemon.stop()
    assert "shutting down" in manager.wait("STOPPING")["STATUS"]
    assert not any("WATCHDOG" in message for message in manager.seen)


def test_it_starts_without_the_broker_and_says_so(start_daemon, manager, broker, proxy):
    proxy.refuse()
    main = {"dsn": broker.dsn(port=proxy.port), "options": {"reconnect": {"delay": "50ms"}}}
    transports = {"main\nMAINPID=1": main}
    start_daemon({**MEMORY, "transports": transports}, env=manager.env, ready=False)

    assert manager.wait("READY")["STATUS"].startswith("not ready")
    manager.wait("STATUS", "refused")
    proxy.resume()
    while manager.wait("STATUS")["STATUS"] != "ready":
        pass
    assert not any("MAINPID" in message for message in manager.seen)


def test_the_watchdog_starves_while_the_loop_is_stuck(
    start_daemon, manager, broker, proxy, tmp_path
):
    password = tmp_path / "password"
    password.write_text("guest")
    dsn = broker.dsn(port=proxy.port).replace("guest:guest", "guest")
    transports = {"main": {"dsn": dsn, "options": {"password_file": str(password)}}}
    env = {**manager.env, "WATCHDOG_USEC": "60000"}
    start_daemon({**MEMORY, "transports": transports}, env=env)
    for _ in range(3):
        assert manager.wait("WATCHDOG")["WATCHDOG"] == "1"

    # The loop reads this file to reconnect, and a pipe stands in for a disk that hangs.
    password.unlink()
    os.mkfifo(password)
    with password.open("r+b", buffering=0) as pipe:
        proxy.cut()
        manager.wait_silence()
        replace_file(password, b"guest")
        pipe.write(b"guest\n")

    manager.wait("WATCHDOG")


def test_the_watchdog_of_another_process_is_left_alone(start_daemon, manager):
    start_daemon(MEMORY, env={**manager.env, "WATCHDOG_USEC": "30000", "WATCHDOG_PID": "1"})

    assert manager.wait_silence() == [{"READY": "1", "STATUS": "ready"}]


def test_a_manager_that_does_not_read_holds_up_nothing(start_daemon, manager):
    # A datagram every 100µs soon fills the socket.
    daemon = start_daemon(MEMORY, env={**manager.env, "WATCHDOG_USEC": "300"})
    for _ in range(300):
        daemon.publish(queue="q")

    daemon.signal(signal.SIGHUP)
    daemon.wait_log("reloaded")

    manager.wait("RELOADING")
    manager.wait("READY")
