"""TLS and credentials towards the broker."""

import pytest

from harness import Broker, free_port
from harness.certificates import Authority, replace_file

# The broker's certificate names localhost and this address, but not 127.0.0.1.
CERTIFIED_IP = "127.0.0.2"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def tls_port():
    return free_port()


@pytest.fixture(scope="module")
def tls_broker(authority, tls_port):
    identity = authority.issue("broker", f"DNS:localhost,DNS:rabbit.test,IP:{CERTIFIED_IP}")
    config = [
        f"listeners.ssl.1 = 127.0.0.1:{tls_port}",
        f"listeners.ssl.2 = {CERTIFIED_IP}:{tls_port}",
        f"ssl_options.cacertfile = {authority.cert}",
        f"ssl_options.certfile = {identity.cert}",
        f"ssl_options.keyfile = {identity.key}",
        "ssl_options.verify = verify_peer",
        "ssl_options.fail_if_no_peer_cert = false",
        "ssl_cert_login_from = common_name",
        "auth_mechanisms.1 = PLAIN",
        "auth_mechanisms.2 = EXTERNAL",
        "loopback_users = none",
    ]
    with Broker(config, plugins=["rabbitmq_auth_mechanism_ssl"]) as running:
        yield running


@pytest.fixture
def connect(tls_broker, tls_port, authority, start_daemon):
    """connect(host, tls={...}) trusts the test's CA unless `tls` has a ca_file, or None for it."""

    def start(host="localhost", *, tls=None, env=None, **options):
        tls = {"ca_file": str(authority.cert), **(tls or {})}
        options["tls"] = {key: value for key, value in tls.items() if value is not None}
        options["reconnect"] = {"delay": "50ms", "max_delay": "100ms"}
        transport = {"dsn": f"amqps://{host}:{tls_port}", "options": options}
        config = {"transports": {"main": transport}, "server": {"shutdown_timeout": "0s"}}
        return start_daemon(config, ready=False, env=env)

    return start


@pytest.mark.parametrize(
    ("host", "name"), [("localhost", None), (CERTIFIED_IP, None), ("127.0.0.1", "rabbit.test")]
)
def test_messages_pass_when_the_certificate_names_the_host(connect, queue, host, name):
    daemon = connect(host, tls={"server_name": name}, queues={queue: {}}).wait_ready()
    body = bytes(range(256)) * 4096

    daemon.publish(body, queue=queue)

    assert daemon.consume(queue).next().message.body == body


@pytest.mark.parametrize(
    ("host", "name", "cause"),
    [("127.0.0.1", None, "IP address mismatch"), ("localhost", "other.test", "hostname mismatch")],
)
def test_a_certificate_for_another_host_is_refused(connect, host, name, cause):
    daemon = connect(host, tls={"server_name": name})

    daemon.wait_problem("TLS", cause)
    assert not daemon.status().ready


def test_the_systems_authorities_are_the_default(connect, authority):
    connect(tls={"ca_file": None}).wait_problem("TLS", "certificate")
    connect(tls={"ca_file": None}, env={"SSL_CERT_FILE": str(authority.cert)}).wait_ready()


def test_ca_file_replaces_the_systems_and_is_read_at_each_connect(connect, authority, tmp_path):
    ca_file = tmp_path / "ca.pem"
    daemon = connect(tls={"ca_file": str(ca_file)}, env={"SSL_CERT_FILE": str(authority.cert)})
    daemon.wait_problem("ca_file")

    replace_file(ca_file, Authority(tmp_path).cert.read_bytes())
    daemon.wait_problem("TLS", "certificate")

    replace_file(ca_file, authority.cert.read_bytes())
    daemon.wait_ready()


def test_external_logs_in_with_the_current_certificate(
    connect, tls_broker, authority, unique, tmp_path
):
    first, second = unique("first"), unique("second")
    for user in (first, second):
        tls_broker.add_user(user, "unused")
    files = Authority(tmp_path).issue(first).install(tmp_path / "c.pem", tmp_path / "c.key")
    daemon = connect(tls=files.options, auth="external")
    daemon.wait_log("cannot connect")
    assert not daemon.status().ready

    authority.issue(first).install(*files)
    daemon.wait_ready()
    assert tls_broker.connections(first)

    authority.issue(second).install(*files)
    tls_broker.close_connections(first)
    daemon.wait_log("reconnected")
    assert tls_broker.connections(second)


def test_a_key_of_another_certificate_is_named(connect, authority):
    tls = {**authority.issue("a").options, "key_file": str(authority.issue("b").key)}

    connect(tls=tls).wait_problem("key_file", "mismatch")


def test_credential_files_are_read_at_each_connect(connect, tls_broker, unique, tmp_path):
    user, user_file, password_file = unique("user"), tmp_path / "user", tmp_path / "password"
    tls_broker.add_user(user, "first secret")
    user_file.write_text(f"{user}\n")
    daemon = connect(username_file=str(user_file), password_file=str(password_file))
    daemon.wait_problem("password_file", "No such file")

    replace_file(password_file, b"first secret")
    daemon.wait_ready()

    tls_broker.set_password(user, "second secret")
    tls_broker.close_connections(user)
    daemon.wait_problem("refused")
    replace_file(password_file, "\ufeffsecond secret\r\n".encode())
    daemon.wait_ready()
