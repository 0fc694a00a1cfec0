import contextlib

import pytest

from conformance.driver import Client, Driver
from conformance.languages import LANGUAGES, has_toolchain, run_script
from conformance.spy import Spy


def pytest_itemcollected(item):
    # Building a driver can take longer than any scenario may.
    item.add_marker(pytest.mark.timeout(120, func_only=True))


@pytest.fixture(scope="session", params=LANGUAGES)
def language(request):
    run_script(request.param, "build.sh")
    return request.param


@pytest.fixture(scope="session")
def other_language(language):
    """The next one that can run here, so that the languages form a ring."""
    place = LANGUAGES.index(language) + 1
    found = next(filter(has_toolchain, LANGUAGES[place:] + LANGUAGES[:place]))
    run_script(found, "build.sh")
    return found


@pytest.fixture(scope="session")
def driver_for(tmp_path_factory):
    """driver_for(language, **environment) is shared by tests, since a JVM is slow to start."""
    drivers = {}

    def find(language, **environment):
        key = (language, *environment.items())
        if key not in drivers or drivers[key].ended:
            log = tmp_path_factory.mktemp(language) / "log"
            drivers[key] = Driver(run_script(language, "build.sh"), log, environment)
        return drivers[key]

    yield find
    for driver in drivers.values():
        driver.close()


@pytest.fixture
def start_daemon(start_daemon):
    """Kills its daemons, where a clean stop would wait a second for more calls."""
    daemons = []

    def start(*arguments, **keywords):
        daemons.append(start_daemon(*arguments, **keywords))
        return daemons[-1]

    yield start
    for daemon in daemons:
        if daemon.running:
            daemon.kill()


@pytest.fixture
def daemon(start_daemon):
    """In memory, with the queue "jobs", whose one retry comes quickly. "sync.#" is sync."""
    options = {
        "exchanges": {"topics": {"type": "topic"}},
        "queues": {"jobs": {"bindings": [{"exchange": "topics", "key": "jobs.#"}]}},
    }
    retries = {"max_retries": 1, "delay": "20ms"}
    main = {"dsn": "in-memory://", "retry_strategy": retries, "options": options}
    return start_daemon({"transports": {"main": main}, "routing": {"sync.#": "sync"}})


@pytest.fixture
def spy(daemon):
    with contextlib.closing(Spy(daemon)) as running:
        yield running


@pytest.fixture
def connect(language, driver_for, start_daemon):
    """connect(daemon, **options) is a client, closed before the daemons end."""
    clients = []

    def start(target=None, *, language=language, environment=None, wait=True, **options):
        if target:
            options["address"] = target.address
        clients.append(Client(driver_for(language, **(environment or {})), **options))
        if wait:
            clients[-1].connecting.wait()
        return clients[-1]

    yield start
    for driver in {client.driver for client in clients}:
        print(driver.log[-4000:])
    try:
        for client in clients:
            client.close()
    except BaseException:
        for client in clients:
            client.driver.close()
        raise


@pytest.fixture
def client(connect, daemon):
    return connect(daemon)
