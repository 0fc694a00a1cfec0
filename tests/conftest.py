import contextlib
import os
import re
import secrets
import sys

import pytest

from harness import Application, Broker, Daemon, Peer, Proxy
from harness.cleaner import Cleaner, Remains


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Adds to a failure the crashes inside the shared broker, which an earlier test may cause."""
    report = yield
    shared = getattr(item, "funcargs", {}).get("broker")
    # The last test's teardown has removed the broker.
    if report.failed and shared and shared.folder.exists():
        crashes = re.findall(r"^.*(?:\*\* Generic server|crasher:)(?:.*\n){12}", shared.log, re.M)
        report.sections += [("A crash in the broker", crash[:2500]) for crash in crashes[:4]]
    return report


@pytest.fixture(scope="session")
def _cleaner():
    cleaner = Cleaner()
    yield cleaner
    cleaner.sweep(wait=True)


@pytest.fixture
def _remains(request, _cleaner):
    remains = Remains(request.node.nodeid, f"t{secrets.token_hex(5)}")
    yield remains
    _cleaner.add(remains)
    _cleaner.sweep()


@pytest.fixture(scope="session")
def broker(_cleaner):
    """Shared by all tests of a process: never stop it, and name things with `unique`."""
    with Broker() as shared:
        _cleaner.brokers.append(shared)
        yield shared


@pytest.fixture(scope="session")
def _spare_broker(_cleaner):
    with Broker() as spare:
        _cleaner.brokers.append(spare)
        yield spare


@pytest.fixture
def own_broker(_spare_broker):
    """A running broker that the test may kill, empty or alarm."""
    _spare_broker.start()
    return _spare_broker


@pytest.fixture
def namespace(_remains):
    """The test's own. Queues with it in their name are deleted afterwards."""
    return _remains.namespace


@pytest.fixture
def unique(namespace):
    """unique("orders") is a name that is the same within the test and no other test's."""
    return lambda name: f"{namespace}-{name}"


@pytest.fixture
def queue(unique):
    """A name for the test's queue."""
    return unique("queue")


@pytest.fixture
def exchange(unique):
    """A name for the test's exchange."""
    return unique("exchange")


@pytest.fixture
def peer(broker, namespace):
    """pika on the shared broker."""
    with contextlib.closing(Peer(broker.dsn())) as connected:
        yield connected


@pytest.fixture
def proxy(broker):
    """In front of the shared broker, at broker.dsn(port=proxy.port)."""
    with Proxy(broker.port) as running:
        yield running


@pytest.fixture
def start_daemon(namespace, _remains):
    """start_daemon(config) runs a daemon until the test ends, and waits until it is ready.

    A dict gets the test's namespace; YAML text can use ${NAMESPACE}.
    """

    def start(config, *, ready=True, env=None, **keywords):
        if not isinstance(config, str):
            config = {"namespace": namespace, **config}
        daemon = Daemon(config, env={"NAMESPACE": namespace, **(env or {})}, **keywords)
        _remains.daemons.append(daemon)
        daemons.callback(daemon.begin_close)
        daemons.callback(lambda: print(daemon.log[-20000:]))
        daemon.start()
        return daemon.wait_ready() if ready else daemon

    with contextlib.ExitStack() as daemons:
        yield start


@pytest.fixture
def daemon_on(start_daemon):
    """daemon_on(dsn, queues=...) has one transport, "main", with these options.

    `config` adds top-level keys. It reconnects quickly.
    """

    def start(dsn, *, config=None, ready=True, **options):
        if dsn != "in-memory://":
            options.setdefault("reconnect", {"delay": "50ms", "max_delay": "200ms"})
        transports = {"main": {"dsn": dsn, "options": options}}
        return start_daemon({"transports": transports, **(config or {})}, ready=ready)

    return start


@pytest.fixture
def amqp_daemon(broker, daemon_on):
    """As `daemon_on`, for the shared broker."""
    return lambda **options: daemon_on(broker.dsn(), **options)


@pytest.fixture
def proxied_daemon(broker, proxy, daemon_on):
    """As `daemon_on`, for the shared broker behind `proxy`."""
    return lambda **options: daemon_on(broker.dsn(port=proxy.port), **options)


@pytest.fixture(params=["amqp", "memory"])
def any_daemon(request, daemon_on):
    """As `daemon_on`. The test runs once on the shared broker and once in memory."""
    dsn = "in-memory://" if request.param == "memory" else request.getfixturevalue("broker").dsn()
    return lambda **options: daemon_on(dsn, **options)


@pytest.fixture
def start_app(request, daemon_on, unique):
    """start_app("orders", dlq_retry=True) runs an instance of the application unique("orders").

    Keywords go under `reactive_commons`. It is on the shared broker unless `dsn` is given.
    """

    def start(name="app", *, dsn="", config=None, **settings):
        settings = {"app_name": unique(name), "retry_delay": "50ms", **settings}
        dsn = dsn or request.getfixturevalue("broker").dsn()
        daemon = daemon_on(dsn, config={"reactive_commons": settings, **(config or {})})
        return Application(unique(name), daemon)

    return start


@pytest.fixture
def python_env():
    """The environment in which another Python process can import the harness."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
