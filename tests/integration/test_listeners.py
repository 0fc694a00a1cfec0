"""What guards the listeners: the socket's mode, TLS, client certificates and the token."""

import json
import re
import stat
import subprocess
from pathlib import Path

import grpc
import pytest

from harness import PATIENCE, Daemon, fails_with, free_port, pb, publish_request, wait_until
from harness.certificates import Authority, replace_file
from harness.process import accepts

STATUS = "/sidehare.v1.AdminService/GetStatus"


def config(**server):
    server = {"shutdown_timeout": "0s", **server}
    return {"transports": {"main": {"dsn": "in-memory://"}}, "server": server}


def refusal(settings, **keywords):
    """What a daemon that must not start says."""
    daemon = Daemon(settings, **keywords)
    try:
        result = daemon.cli("run", "-c", str(daemon.config_path))
    finally:
        daemon.close()
    assert result.returncode > 0
    return result.stderr.decode()


class Port:
    """A daemon's TCP listener. Each call has a connection of its own."""

    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"

    def call(self, method=STATUS, request=b"", *, token=None, ca=None, identity=None):
        options = [("grpc.use_local_subchannel_pool", 1)]
        if ca is None:
            channel = grpc.insecure_channel(self.address, options)
        else:
            own = [identity.key.read_bytes(), identity.cert.read_bytes()] if identity else []
            credentials = grpc.ssl_channel_credentials(ca.cert.read_bytes(), *own)
            channel = grpc.secure_channel(self.address, credentials, options)
        metadata = [] if token is None else [("authorization", token)]
        with channel:
            stream = channel.stream_stream(method)
            return list(stream(iter([request]), metadata=metadata, timeout=PATIENCE))

    def outcome(self, **keywords):
        try:
            self.call(**keywords)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"


@pytest.fixture
def port():
    return Port()


@pytest.fixture
def serve(start_daemon, port, tmp_path):
    """A daemon on `port`, and on a Unix socket that its stubs use."""
    unix = f"unix:{tmp_path}/s"
    return lambda **keys: start_daemon(config(listen=[port.address, unix], **keys), address=unix)


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path)


def server_identity(ca):
    return ca.issue("daemon", "IP:127.0.0.1")


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text("right-token\n")
    return tmp_path / "token"


@pytest.mark.parametrize(("keys", "mode"), [({}, 0o660), ({"socket_mode": "0600"}, 0o600)])
def test_the_socket_has_its_mode_and_goes_with_the_daemon(start_daemon, keys, mode):
    daemon = start_daemon(config(**keys))
    path = Path(daemon.address.removeprefix("unix:"))
    assert stat.S_IMODE(path.stat().st_mode) == mode

    daemon.stop()
    assert not path.exists()


def test_a_stale_socket_is_replaced_and_a_live_one_is_not(start_daemon):
    daemon = start_daemon(config())
    assert "another daemon" in refusal(config(), address=daemon.address)
    assert accepts(Path(daemon.address.removeprefix("unix:")))

    daemon.restart()
    daemon.wait_ready()


def test_a_file_in_the_sockets_place_is_left_alone(tmp_path):
    (tmp_path / "s").write_text("precious")

    assert "not a socket" in refusal(config(), address=f"unix:{tmp_path}/s")
    assert (tmp_path / "s").read_text() == "precious"


def test_a_port_in_use_stops_the_start(serve, port):
    serve()

    assert "in use" in refusal(config(listen=[port.address]))
    assert "in use" in refusal(config(http=port.address))


def test_the_log_names_a_chosen_port(start_daemon, port, tmp_path):
    unix = f"unix:{tmp_path}/s"
    daemon = start_daemon(config(listen=[unix, "127.0.0.1:0"]), address=unix)

    port.address = wait_until(lambda: re.search(r"127\.0\.0\.1:\d+", daemon.log))[0]
    assert port.outcome() == "OK"


def test_beyond_loopback_needs_tls_and_authentication(ca, token_file):
    tls = server_identity(ca).options
    for half in ({}, {"tls": tls}, {"token_file": str(token_file)}):
        assert "TLS and authentication" in refusal(config(listen=["0.0.0.0:0"], **half))


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_every_tcp_call_needs_the_token(serve, port, ca, token_file, secure):
    tls = {"tls": server_identity(ca).options} if secure else {}
    daemon = serve(token_file=str(token_file), **tls)
    trust = ca if secure else None
    publish = publish_request(queue="q").SerializeToString()

    for method, request in [
        ("/sidehare.v1.MessagingService/Publish", publish),
        ("/sidehare.v1.MessagingService/PublishStream", b""),
        ("/grpc.health.v1.Health/Check", b""),
        ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", b""),
    ]:
        with fails_with("UNAUTHENTICATED", "authorization: Bearer"):
            port.call(method, request, ca=trust)
        assert port.call(method, request, ca=trust, token="Bearer right-token")
    for wrong in (
        "right-token",
        "Bearer ",
        "Bearer right",
        "Bearer right-token2",
        "Bearer RIGHT-TOKEN",
    ):
        assert port.outcome(ca=trust, token=wrong) == "UNAUTHENTICATED"
    assert port.outcome(ca=trust, token="bearer right-token") == "OK"

    # The Unix socket needs none.
    assert daemon.admin.GetQueue(pb.GetQueueRequest(queue="q")).ready_messages == 1


def test_the_token_rotates_without_a_restart(serve, port, token_file):
    serve(token_file=str(token_file))
    old, new = "Bearer right-token", "Bearer new-token"
    assert port.outcome(token=old) == "OK"

    replace_file(token_file, "\ufeffright-token\r\n\r\n new-token \r\n".encode())
    assert port.outcome(token=new) == port.outcome(token=old) == "OK"

    replace_file(token_file, b"new-token")
    wait_until(lambda: port.outcome(token=old) == "UNAUTHENTICATED")

    token_file.unlink()
    wait_until(lambda: port.outcome(token=new) == "UNAVAILABLE")
    replace_file(token_file, b"new-token")
    assert port.outcome(token=new) == "OK"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (" \n", "empty"), ("Bearer x", "spaces"), ("x\n" * 9000, "16KiB")],
    ids=["absent", "empty", "space", "long"],
)
def test_an_unusable_token_file_stops_the_start(port, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "token").write_text(content)

    said = refusal(config(listen=[port.address], token_file=str(tmp_path / "token")))

    assert re.search(f"cannot use server.token_file: .*{cause}", said)


def test_a_plain_token_listener_that_could_not_work_is_refused(token_file):
    said = refusal(config(listen=["127.0.0.2:0"], token_file=str(token_file)))

    assert "use 127.0.0.1" in said


def test_tls_takes_only_clients_with_a_certificate_of_the_ca(serve, port, ca, tmp_path):
    serve(tls={**server_identity(ca).options, "client_ca_file": str(ca.cert)})

    assert port.outcome(ca=ca, identity=ca.issue("app")) == "OK"
    assert port.outcome(ca=ca, identity=Authority(tmp_path).issue("app")) == "UNAVAILABLE"
    assert port.outcome(ca=ca) == "UNAVAILABLE"
    assert port.outcome() == "UNAVAILABLE"


def test_certificates_rotate_without_a_restart(serve, port, ca, tmp_path):
    files = server_identity(ca).install(tmp_path / "s.pem", tmp_path / "s.key")
    client_ca = tmp_path / "clients.pem"
    replace_file(client_ca, ca.cert.read_bytes())
    daemon = serve(tls={**files.options, "client_ca_file": str(client_ca)})
    old_app, new_ca = ca.issue("app"), Authority(tmp_path)
    new_app, new_server = new_ca.issue("app"), server_identity(new_ca)

    # A rotation that is caught half way must not be the end of the listener.
    replace_file(files.cert, new_server.cert.read_bytes())
    daemon.wait_log("gRPC reports an error")
    port.outcome(ca=ca, identity=old_app)
    new_server.install(*files)
    replace_file(client_ca, new_ca.cert.read_bytes())

    wait_until(lambda: port.outcome(ca=new_ca, identity=new_app) == "OK")
    assert port.outcome(ca=new_ca, identity=old_app) == "UNAVAILABLE"


def test_unusable_tls_files_stop_the_start(port, ca, tmp_path):
    identity, locked = server_identity(ca), tmp_path / "locked.key"
    encrypt = ["openssl", "pkey", "-aes128", "-passout", "pass:word"]
    subprocess.run([*encrypt, "-in", identity.key, "-out", locked], check=True)

    for key, path, cause in [
        ("cert_file", tmp_path / "absent", "No such file"),
        ("cert_file", identity.key, "PEM"),
        ("key_file", ca.issue("other").key, "mismatch"),
        ("key_file", locked, "without a password"),
        ("client_ca_file", identity.key, "CAs"),
    ]:
        said = refusal(config(listen=[port.address], tls={**identity.options, key: str(path)}))
        assert re.search(f"cannot use server.tls.{key}: .*{cause}", said)


def test_protobufs_complaints_are_lines_of_the_log(start_daemon):
    daemon = start_daemon({**config(), "log": {"format": "json"}})
    not_utf8 = pb.GetQueueRequest(queue="q").SerializeToString().replace(b"q", b"\xff")

    with pytest.raises(grpc.RpcError):
        daemon.channel.unary_unary("/sidehare.v1.AdminService/GetQueue")(not_utf8, timeout=PATIENCE)
    daemon.stop()

    assert any("UTF-8" in json.loads(line).get("error", "") for line in daemon.log.splitlines())


def test_refusals_do_not_flood_the_log(serve, port, ca, token_file):
    daemon = serve(tls=server_identity(ca).options, token_file=str(token_file))

    for _ in range(20):
        assert port.outcome() == "UNAVAILABLE"
        assert port.outcome(ca=ca) == "UNAUTHENTICATED"
    daemon.stop()

    # A recent gRPC does not count a failed handshake as an error.
    assert daemon.log.count("warn gRPC reports an error") in (0, 5)
    assert daemon.log.count("warn refused a call") == 5
    assert all(re.match(r"\S+Z (info|warn) ", line) for line in daemon.log.splitlines())
