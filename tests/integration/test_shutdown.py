"""SIGTERM."""

import queue as queues
import signal
import time

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from harness import PATIENCE, bodies, fails_with, pb, publish_request, wait_until


def begin_shutdown(daemon):
    daemon.signal(signal.SIGTERM)
    daemon.wait_log("shutting down")


def test_the_application_can_finish_its_work(amqp_daemon, peer, queue, unique):
    replies = unique("replies")
    daemon = amqp_daemon(queues={queue: {}, replies: {}})
    daemon.fill(4, queue=queue, reply_to=replies)
    consumer = daemon.consume(queue, prefetch=3)
    acked, answered, failed = consumer.take(3)

    begin_shutdown(daemon)
    assert not daemon.status().ready
    with fails_with("UNAVAILABLE", "shutting down"):
        daemon.consume(queue)
    assert consumer.ack(acked) == []
    consumer.expect_nothing(1.2)
    daemon.publish(b"late", queue=replies)
    reply = pb.ReplyRequest(consumer_id=consumer.id, delivery_id=answered.delivery_id)
    assert not daemon.messaging.Reply(reply, timeout=PATIENCE).stale
    assert consumer.nack(failed, action=pb.NACK_ACTION_PARK) == []

    assert consumer.wait_end() == grpc.StatusCode.UNAVAILABLE
    assert daemon.wait_exit() == 0
    assert " warn " not in daemon.log
    assert bodies(peer.drain(queue)) == [b"3"]
    assert bodies(peer.drain(replies)) == [b"late", b""]
    assert bodies(peer.drain(f"{queue}.parked")) == [b"2"]


def test_publishes_put_the_exit_off_and_reopened_streams_do_not(daemon_on):
    daemon = daemon_on("in-memory://", config={"server": {"shutdown_timeout": "1h"}})
    begin_shutdown(daemon)

    until = time.monotonic() + 1.5
    while time.monotonic() < until:
        daemon.publish(queue="q")
        time.sleep(0.05)

    def exited_while_a_client_retries():
        daemon.consume("q", wait=False).wait_end()
        return not daemon.running

    wait_until(exited_while_a_client_retries)
    assert daemon.wait_exit() == 0


def test_a_request_waits_for_its_reply(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}})
    request = pb.RequestRequest(publish=publish_request(queue=queue))
    answer = daemon.messaging.Request.future(request, timeout=PATIENCE)
    asked = peer.get(queue).properties

    begin_shutdown(daemon)
    with pytest.raises(grpc.FutureTimeoutError):
        answer.result(1.3)
    reply = type(asked)(correlation_id=asked.correlation_id)
    peer.channel.basic_publish("", asked.reply_to, b"answer", reply)

    assert answer.result().reply.body == b"answer"
    assert daemon.wait_exit() == 0


def test_at_the_timeout_every_call_ends_with_a_status(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}}, config={"server": {"shutdown_timeout": "300ms"}})
    batches = queues.Queue()
    batches.put([publish_request(b"held", queue=queue)])
    publishing = daemon.publish_stream(iter(batches.get, None))
    next(publishing)
    consumer = daemon.consume(queue)
    consumer.next()
    watch = daemon.health.Watch(HealthCheckRequest(service="readiness"), timeout=PATIENCE)
    next(watch)
    proxy.silence(to_server=False)
    unconfirmed = daemon.publish_later(b"unconfirmed", queue=queue)
    wait_until(lambda: daemon.transport().unconfirmed)

    daemon.stop()

    assert next(watch).status == HealthCheckResponse.NOT_SERVING
    for wait in (lambda: next(watch), lambda: next(publishing), consumer.next):
        with fails_with("UNAVAILABLE", "the daemon is shutting down"):
            wait()
    with fails_with("DEADLINE_EXCEEDED", "may duplicate"):
        unconfirmed.result()
    batches.put(None)
    assert "shutdown_timeout has passed" in daemon.log
    assert sorted(bodies([peer.get(queue), peer.get(queue)])) == [b"held", b"unconfirmed"]


@pytest.mark.parametrize("second", [signal.SIGTERM, signal.SIGINT])
def test_a_second_signal_exits_at_once(amqp_daemon, peer, queue, second):
    daemon = amqp_daemon(queues={queue: {}}, config={"server": {"shutdown_timeout": "1h"}})
    daemon.publish(b"held", queue=queue)
    consumer = daemon.consume(queue)
    consumer.next()
    begin_shutdown(daemon)
    daemon.signal(signal.SIGHUP)

    daemon.signal(second)

    assert daemon.wait_exit() == 128 + second
    assert peer.get(queue).body == b"held"
