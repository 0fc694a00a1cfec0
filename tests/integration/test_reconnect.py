"""The connection fails, and the application does nothing about it."""

import os
import time

import pytest

from harness import Proxy, bodies, failures, free_port, pb, publish_request, wait_until


@pytest.mark.parametrize("kind", ["classic", "quorum"])
def test_an_ack_from_before_a_reconnect_settles_nothing(proxied_daemon, proxy, peer, queue, kind):
    daemon = proxied_daemon(queues={queue: {"type": kind}})
    sent = daemon.fill(3, queue=queue)
    consumer = daemon.consume(queue)
    old = consumer.take(3)

    proxy.cut()

    assert consumer.wait_revoked(3) == [1, 2, 3]
    new = consumer.take(3)
    assert sorted(bodies(new)) == sent
    assert [(d.delivery_id, d.attempt, d.redelivered) for d in new] == [
        (number, 1, True) for number in (4, 5, 6)
    ]
    assert consumer.ack(*old) == [1, 2, 3]
    assert consumer.nack(*old, action=pb.NACK_ACTION_DISCARD) == [1, 2, 3]
    assert consumer.ack(new[1]) == []
    consumer.cancel()
    wait_until(lambda: peer.depth(queue) == 2, "the unsettled to return")
    assert sorted(bodies(peer.drain(queue))) == sorted(bodies([new[0], new[2]]))


def test_deliveries_are_revoked_while_the_broker_is_still_away(proxied_daemon, proxy, queue):
    daemon = proxied_daemon(queues={queue: {}})
    daemon.publish(queue=queue)
    consumer = daemon.consume(queue)
    consumer.next()
    consumer.stop()

    proxy.refuse()

    assert consumer.wait_revoked() == [1]
    assert consumer.wait_end().name == "OK"


def test_a_publish_waits_for_the_broker(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}})
    proxy.refuse()
    daemon.wait_ready(False)

    call = daemon.publish_later(b"patient", queue=queue)
    wait_until(lambda: daemon.transport().unconfirmed == 1, "the publish to wait")
    proxy.resume()

    assert call.result().message_id == peer.get(queue).properties.message_id


def test_a_publish_whose_confirm_was_lost_is_sent_again_with_its_id(
    proxied_daemon, proxy, peer, queue
):
    daemon = proxied_daemon(queues={queue: {}})
    daemon.publish(queue=queue)
    peer.get(queue)
    proxy.silence(to_server=False)
    call = daemon.publish_later(b"twice", queue=queue)
    first = peer.get(queue)

    proxy.cut()
    proxy.resume()

    second = peer.get(queue)
    assert first.properties.message_id == second.properties.message_id == call.result().message_id


def test_publishes_lost_on_the_way_are_sent_again_in_order(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}})
    daemon.publish(b"warm", queue=queue)
    sent = [str(number).encode() for number in range(100)]
    proxy.silence()
    responses = daemon.publish_stream([publish_request(body, queue=queue)] for body in sent)
    wait_until(lambda: daemon.transport().unconfirmed == 100, "all to be sent")

    proxy.cut()
    proxy.resume()

    assert list(map(failures, responses)) == [{}] * 100
    assert bodies(peer.drain(queue)) == [b"warm", *sent]


def test_a_generated_queue_gets_a_new_name_and_its_bindings(proxied_daemon, proxy, peer, exchange):
    daemon = proxied_daemon(exchanges={exchange: {"type": "fanout"}})
    consumer = daemon.consume(
        declare={"queues": [{"exclusive": True, "bindings": [{"exchange": exchange}]}]}
    )
    old_name = consumer.queue

    proxy.cut()

    wait_until(lambda: consumer.queue != old_name, "a new name")
    peer.publish("", b"bound", exchange)
    assert consumer.next().message.body == b"bound"


def test_a_consumers_declaration_lasts_as_long_as_its_stream(proxied_daemon, proxy, peer, unique):
    daemon = proxied_daemon()
    living, ended = (daemon.consume(declare={"queues": [{"name": unique(n)}]}) for n in "ab")
    ended.stop()
    ended.wait_end()

    proxy.refuse()
    for consumer in (living, ended):
        peer.channel.queue_delete(consumer.queue)
    proxy.resume()

    wait_until(lambda: peer.has_queue(living.queue) and peer.consumers(living.queue))
    assert not peer.has_queue(ended.queue)


def test_heartbeats_find_a_silent_peer(proxied_daemon, proxy, queue):
    daemon = proxied_daemon(queues={queue: {}}, heartbeat="1s")
    daemon.publish(queue=queue)
    consumer = daemon.consume(queue)
    consumer.next()

    proxy.silence()

    assert consumer.wait_revoked() == [1]
    daemon.wait_log("heartbeat")
    proxy.resume()
    assert consumer.next().redelivered


def test_heartbeats_flow_while_the_application_does_nothing(amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {}}, heartbeat="1s")
    daemon.publish(queue=queue)
    consumer = daemon.consume(queue)
    held = consumer.next()

    # The broker drops a silent client within three intervals.
    consumer.expect_nothing(4)

    assert consumer.ack(held) == []
    assert daemon.transport().reconnects == 0


def test_the_broker_sees_named_connections_with_the_dsns_heartbeat(broker, daemon_on, namespace):
    broker.add_user(namespace, "secret")
    dsn = f"amqp://{namespace}:secret@127.0.0.1:{broker.port}/?heartbeat=7&connection_timeout=120"

    daemon_on(dsn, connection_name="orders")

    connections = broker.connections(namespace)
    assert len(connections) >= 2
    assert all(each["name"].startswith("orders") and each["heartbeat"] == 7 for each in connections)


def test_hosts_are_tried_in_turn(broker, daemon_on, queue):
    with Proxy(broker.port) as silent, Proxy(broker.port) as first, Proxy(broker.port) as second:
        silent.silence()
        ports = (free_port(), silent.port, first.port, second.port)
        dsns = [broker.dsn(port=port) for port in ports]
        daemon = daemon_on(dsns, queues={queue: {}}, connect_timeout="1s")
        consumer = daemon.consume(queue)
        assert str(first.port) in daemon.transport().address

        first.refuse()

        daemon.publish(b"moved", queue=queue)
        assert consumer.next().message.body == b"moved"
        assert str(second.port) in daemon.wait_ready().transport().address


def test_the_host_name_is_looked_up_at_each_attempt(broker, start_daemon, tmp_path):
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 broker.localhost\n")
    os.utime(hosts, (1, 1))  # nss_wrapper reads the file again when its second changes.
    env = {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_HOSTS": str(hosts),
        "NSS_WRAPPER_DISABLE_DEEPBIND": "1",
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
    }
    transport = {
        "dsn": f"amqp://broker.localhost:{broker.port}",
        "options": {"reconnect": {"delay": "50ms"}},
    }
    daemon = start_daemon({"transports": {"main": transport}}, env=env, ready=False)
    daemon.wait_problem("refused")

    moved = tmp_path / "moved"
    moved.write_text("127.0.0.1 broker.localhost\n")
    moved.replace(hosts)

    assert daemon.wait_ready().transport().state == pb.TRANSPORT_STATE_READY


def test_attempts_back_off_without_flooding_the_log(daemon_on):
    with Proxy(free_port()) as to_nowhere:
        started = time.monotonic()
        daemon = daemon_on(
            f"amqp://127.0.0.1:{to_nowhere.port}",
            reconnect={"delay": "20ms", "multiplier": 2, "max_delay": "320ms"},
            ready=False,
        )
        wait_until(lambda: to_nowhere.accepted >= 18, "many attempts")

        # Nine rounds of two connections: 1.58 s of delays, less at most half for jitter.
        assert time.monotonic() - started > 0.75
        assert len(daemon.log.splitlines()) < 10


def test_a_connection_that_keeps_dropping_does_not_flood_the_log(proxied_daemon, proxy):
    daemon = proxied_daemon()
    for cuts in range(1, 13):
        proxy.cut()
        wait_until(lambda cuts=cuts: daemon.transport().reconnects == cuts)

    assert daemon.log.count('transport="main"') == 20


def test_a_wrong_password_is_reported_and_outlived(broker, daemon_on, namespace):
    broker.add_user(namespace, "the-old-password")
    daemon = daemon_on(broker.dsn(namespace, "the-new-password"), ready=False)

    daemon.wait_problem("ACCESS_REFUSED")
    assert "the-new-password" not in daemon.log + str(daemon.status())

    broker.set_password(namespace, "the-new-password")
    daemon.wait_ready()


def test_a_missing_virtual_host_is_reported_and_outlived(broker, daemon_on, namespace):
    daemon = daemon_on(broker.dsn(vhost=namespace), ready=False)

    daemon.wait_problem(namespace, "NOT_ALLOWED")

    broker.add_vhost(namespace)
    assert daemon.wait_ready().transport().address.endswith(namespace)


def test_a_connection_that_an_operator_closes_comes_back(broker, daemon_on, queue, namespace):
    broker.add_user(namespace, "secret")
    daemon = daemon_on(broker.dsn(namespace, "secret"), queues={queue: {}})
    daemon.publish(b"held", queue=queue)
    consumer = daemon.consume(queue)
    consumer.next()

    broker.close_connections(namespace)

    assert consumer.next().redelivered
    daemon.wait_log("CONNECTION_FORCED")
    assert daemon.wait_ready().transport().reconnects >= 1
