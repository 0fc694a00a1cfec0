"""Finding the daemon, and proving who we are."""

import pytest

from conformance.driver import ClientError, body_of, encoded
from harness import free_port
from harness.certificates import Authority

TOKEN = "the-right-token-0123456789"
IN_MEMORY = {"transports": {"main": {"dsn": "in-memory://"}}}


def test_the_address_comes_from_the_environment(connect, daemon):
    client = connect(environment={"SIDEHARE_ADDRESS": daemon.address})

    client.publish(queue="jobs", text="hi")

    assert daemon.transport().published == 1


def test_the_socket_is_found_in_the_runtime_folder(connect, daemon):
    client = connect(environment={"XDG_RUNTIME_DIR": str(daemon.folder)})

    client.publish(queue="jobs", text="hi")

    assert daemon.transport().published == 1


def test_connect_waits_for_a_daemon_that_is_still_starting(connect, daemon):
    daemon.kill()
    client = connect(daemon, wait=False)
    client.connecting.expect_blocked()

    daemon.start()

    client.connecting.wait()
    client.publish(queue="jobs", text="hi")


def test_connect_gives_up_and_names_the_address(connect, tmp_path):
    with pytest.raises(ClientError, match=r"(?s)^UNAVAILABLE.*absent\.sock"):
        connect(address=f"unix:{tmp_path}/absent.sock", connect_timeout_ms=200)


def test_the_largest_message_goes_both_ways(client):
    body = bytes(range(256)) * (16 << 12)
    consumer = client.open("consume", queue="jobs", outcome={"do": "ack"})

    client.publish(queue="jobs", bytes=encoded(body))

    arrived_whole = body_of(consumer.next()) == body
    assert arrived_whole


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def over_tls(start_daemon, authority, tmp_path):
    """Starts a daemon with more `tls` keys, and returns options that can reach it."""

    def start(**tls):
        socket, address = f"unix:{tmp_path}/s.sock", f"127.0.0.1:{free_port()}"
        (tmp_path / "token").write_text(f"{TOKEN}\n")
        tls |= authority.issue("daemon", "DNS:sidehare.test").options
        server = {"listen": [address, socket], "tls": tls, "token_file": str(tmp_path / "token")}
        start_daemon({**IN_MEMORY, "server": server}, address=socket)
        trust = {"ca_file": str(authority.cert), "server_name": "sidehare.test"}
        return {"address": address, "tls": trust, "token": TOKEN}

    return start


def test_tls_and_the_token_cover_every_kind_of_call(connect, over_tls):
    client = connect(**over_tls())

    client.publish(queue="jobs", text="secret")

    assert client.call("get_queue", queue="jobs") == 1
    assert client.open("consume", queue="jobs", outcome={"do": "ack"}).next()["text"] == "secret"


def test_a_wrong_token_is_refused_at_connect(connect, over_tls):
    with pytest.raises(ClientError, match=r"^UNAUTHENTICATED") as refusal:
        connect(**over_tls() | {"token": "the-wrong-token"})

    assert "the-wrong-token" not in str(refusal.value)


def test_a_daemon_that_another_authority_signed_is_not_trusted(connect, over_tls, tmp_path):
    options = over_tls()
    options["tls"]["ca_file"] = str(Authority(tmp_path).cert)

    with pytest.raises(ClientError, match=r"^UNAVAILABLE"):
        connect(**options, connect_timeout_ms=300)


def test_a_client_certificate_is_presented(connect, over_tls, authority):
    options = over_tls(client_ca_file=str(authority.cert))
    options["tls"] |= authority.issue("application").options

    assert connect(**options).publish(queue="jobs", text="hi")
