"""No password, token, key or body reaches a log, an error, a metric or the status."""

import signal
import subprocess

import grpc
import pytest

from harness import BINARY, PATIENCE, free_port, pb, publish_request
from harness.certificates import Authority, replace_file
from harness.monitor import Monitor

# Every secret of these tests has this in it.
MARK = "hush9317"
LOUDEST = {"GRPC_VERBOSITY": "DEBUG", "GRPC_TRACE": "http,api,op_failure"}


def test_nothing_that_the_daemon_says_holds_a_secret(broker, start_daemon, unique, queue, tmp_path):
    monitor, tcp, unix = Monitor(), f"127.0.0.1:{free_port()}", f"unix:{tmp_path}/s"
    user, ca = unique("user"), Authority(tmp_path)
    identity = ca.issue("daemon", "IP:127.0.0.1")
    broker.add_user(user, f"right-{MARK}")
    files = {"token": f"token-{MARK}", "password": f"file-{MARK}", "schema": '{"enum": [{}]}'}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    in_file = {"password_file": str(tmp_path / "password")}
    settings = {
        "log": {"level": "debug"},
        "server": {
            "listen": [unix, tcp],
            "http": monitor.address,
            "tls": identity.options,
            "token_file": str(tmp_path / "token"),
            "max_message_size": "1KiB",
            "shutdown_timeout": "0s",
        },
        "default_transport": "main",
        "transports": {
            "main": {"dsn": broker.dsn(user, f"right-{MARK}"), "options": {"queues": {queue: {}}}},
            "wrong": {"dsn": broker.dsn(user, f"wrong-{MARK}")},
            "filed": {"dsn": broker.dsn().replace("guest:guest", user), "options": in_file},
            "away": {"dsn": broker.dsn(user, f"away-{MARK}", port=free_port())},
        },
        "buses": {"default": {"middleware": ["logger", "tracing", "validator"]}},
        "middleware": {"validator": {"schemas": {"checked": str(tmp_path / "schema")}}},
    }
    daemon = start_daemon(settings, address=unix, ready=False, env=LOUDEST)
    said = []

    def failing(call, *arguments, **keywords):
        with pytest.raises(grpc.RpcError) as error:
            call(*arguments, **keywords)
        said.append(error.value.details())

    body = f'{{"card": "{MARK}"}}'.encode()
    daemon.publish(body, queue=queue)
    consumer = daemon.consume(queue)
    consumer.nack(consumer.next(), delay={"nanos": 1})
    consumer.nack(consumer.next(), action=pb.NACK_ACTION_PARK)
    failing(daemon.publish, body, queue=f"{queue}-absent")
    failing(daemon.publish, body, exchange=f"{queue}-absent")
    failing(daemon.publish, body * 100, queue=queue)
    failing(daemon.publish, body, queue=queue, type="checked")
    failing(daemon.publish, body[:-2], queue=queue, type="checked")
    for transport in ("wrong", "filed", "away"):
        failing(daemon.publish, body, queue=queue, transport=transport, timeout=0.3)
    with grpc.secure_channel(tcp, grpc.ssl_channel_credentials(ca.cert.read_bytes())) as channel:
        publish = channel.unary_unary("/sidehare.v1.MessagingService/Publish")
        request = publish_request(body, queue=queue).SerializeToString()
        bearer = [("authorization", f"Bearer token-{MARK}")]
        publish(request, metadata=bearer, timeout=PATIENCE)
        failing(publish, request[:-1], metadata=bearer)
        failing(publish, request, metadata=[("authorization", f"Bearer guess-{MARK}")])
        replace_file(tmp_path / "token", f"two words-{MARK}".encode())
        failing(publish, request, metadata=[("authorization", f"Bearer guess-{MARK}")])
    good = daemon.config_path.read_text()
    daemon.write_config(good.replace(f"wrong-{MARK}", f"wr@ng/{MARK}"))
    daemon.signal(signal.SIGHUP)
    daemon.wait_log("not reloaded")
    daemon.write_config(good.replace("wrong-", "other-"))
    daemon.signal(signal.SIGHUP)
    daemon.wait_log("needs a restart")
    daemon.wait_problem("ACCESS_REFUSED")

    said += [str(daemon.status()), monitor.get("/metrics").text, monitor.get("/readyz").text]
    daemon.stop()
    everything = "\n".join([*said, daemon.log])
    assert MARK not in everything
    assert MARK.encode().hex(" ") not in everything
    assert identity.key.read_text().splitlines()[1] not in everything


def test_a_password_written_in_place_of_its_file_is_not_shown(broker, daemon_on):
    dsn = broker.dsn().replace("guest:guest", "guest")
    quick = {"server": {"shutdown_timeout": "0s"}}
    daemon = daemon_on(dsn, ready=False, config=quick, password_file=MARK)

    daemon.wait_log("cannot connect")

    assert MARK not in daemon.log + str(daemon.status())


def test_a_key_written_in_place_of_its_file_is_not_shown(broker, daemon_on, tmp_path):
    tls = {**Authority(tmp_path).issue("client").options, "key_file": MARK}
    daemon = daemon_on(broker.dsn().replace("amqp:", "amqps:"), ready=False, tls=tls)

    daemon.wait_problem("key_file")

    assert MARK not in daemon.log + str(daemon.status())


def test_the_binary_is_hardened():
    described = subprocess.run(
        ["readelf", "--wide", "--program-headers", "--dynamic", "--dyn-syms", BINARY],
        capture_output=True,
        text=True,
        check=True,
    ).stdout

    for sign in ("GNU_RELRO", "BIND_NOW", "PIE", "__stack_chk_fail"):
        assert sign in described
    (stack,) = (line for line in described.splitlines() if "GNU_STACK" in line)
    assert " RW " in stack
