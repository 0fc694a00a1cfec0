"""Request and Reply speak plain AMQP reply_to and correlation_id."""

import threading

import pika
import pytest

from harness import PATIENCE, fails_with, failures, pb, publish_request, wait_until


def ask(daemon, body=b"", timeout=PATIENCE, **fields):
    request = pb.RequestRequest(publish=publish_request(body, **fields))
    return daemon.messaging.Request.future(request, timeout=timeout)


def reply(daemon, consumer, delivery, **result):
    request = pb.ReplyRequest(consumer_id=consumer.id, delivery_id=delivery.delivery_id, **result)
    return daemon.messaging.Reply(request, timeout=PATIENCE)


def test_a_reply_reaches_its_caller_and_acks_the_request(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    server = daemon.consume(queue)
    calls = [ask(daemon, queue=queue, correlation_id="mine")]
    value = server.next()
    calls.append(ask(daemon, queue=queue))
    empty = server.next()
    calls.append(ask(daemon, queue=queue))

    reply(daemon, server, server.next(), error="no such order")
    reply(daemon, server, empty)
    assert not reply(daemon, server, value, message={"body": b"pong", "type": "Pong"}).stale

    answer = calls[0].result().reply
    assert (answer.body, answer.type, answer.correlation_id) == (b"pong", "Pong", "mine")
    assert calls[1].result().reply.body == b""
    with fails_with("UNKNOWN", "no such order"):
        calls[2].result()
    assert reply(daemon, server, value).stale
    assert daemon.transport().acked == 3


def test_request_and_reply_work_over_sync(start_daemon):
    daemon = start_daemon({"transports": {"m": {"dsn": "in-memory://"}}, "routing": {"q": "sync"}})
    server = daemon.consume("q")
    call = ask(daemon, type="q")

    reply(daemon, server, server.next(), message={"body": b"pong"})

    assert call.result().reply.body == b"pong"


def test_a_stock_server_answers_our_request(amqp_daemon, peer, queue):
    call = ask(amqp_daemon(queues={queue: {}}), b"ping", queue=queue)

    _, properties, body = peer.get(queue)
    peer.publish(properties.reply_to, body.upper(), correlation_id=properties.correlation_id)

    assert call.result().reply.body == b"PING"


@pytest.mark.parametrize("direct", [False, True])
def test_we_answer_a_stock_client(amqp_daemon, peer, queue, unique, direct):
    daemon = amqp_daemon(queues={queue: {}})
    server = daemon.consume(queue)
    inbox = "amq.rabbitmq.reply-to" if direct else peer.declare(unique("inbox"))
    replies = []
    peer.channel.basic_consume(inbox, lambda *got: replies.append(got[2:]), auto_ack=True)
    properties = pika.BasicProperties(reply_to=inbox, correlation_id="c1")
    peer.channel.basic_publish("", queue, b"ping", properties)

    reply(daemon, server, server.next(), message={"body": b"pong"})

    wait_until(lambda: peer.channel.connection.process_data_events(0.01) or replies)
    assert [(each.correlation_id, body) for each, body in replies] == [("c1", b"pong")]


def test_a_reply_that_cannot_be_sent_leaves_the_delivery_unsettled(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    server = daemon.consume(queue)
    daemon.publish(queue=queue)
    daemon.publish(queue=queue, reply_to="someone.who.left")
    plain, asking = server.take(2)

    with fails_with("FAILED_PRECONDITION", "reply_to"):
        reply(daemon, server, plain)
    with fails_with("INVALID_ARGUMENT", "priority"):
        reply(daemon, server, asking, message={"priority": 256})

    assert server.ack(plain) == []
    assert not reply(daemon, server, asking).stale


def test_ten_thousand_requests_at_once_do_not_mix(amqp_daemon, queue):
    daemon = amqp_daemon(queues={queue: {}}, reply_timeout="2m")
    server = daemon.consume(queue, prefetch=10_000)
    calls = [ask(daemon, b"%d" % n, queue=queue, timeout=120) for n in range(10_000)]
    room = threading.Semaphore(64)

    for delivery in reversed(server.take(10_000)):
        request = pb.ReplyRequest(
            consumer_id=server.id,
            delivery_id=delivery.delivery_id,
            message={"body": delivery.message.body, "transient": True},
        )
        room.acquire()
        calls.append(daemon.messaging.Reply.future(request))
        calls[-1].add_done_callback(lambda _: room.release())

    assert [int(call.result().reply.body) for call in calls[:10_000]] == list(range(10_000))


def test_a_stream_of_questions_and_a_batch_of_replies_each_fail_alone(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    server = daemon.consume(queue)
    questions = [{"id": n, "publish": publish_request(b"%d" % n, queue=queue)} for n in range(4)]
    questions.append({"id": 4, "publish": publish_request(queue=f"{queue}-absent")})
    call = daemon.messaging.RequestStream(iter([pb.RequestStreamRequest(questions=questions)]))
    first, second, third, fourth = (
        {"consumer_id": server.id, "delivery_id": each.delivery_id} for each in server.take(4)
    )
    replies = [
        {**first, "message": {"body": bytes(900_000)}},
        {**second, "message": {"body": bytes(900_000)}},
        {**third, "error": "no"},
        {**fourth, "message": {"priority": 256}},
        first,
    ]

    outcome = daemon.messaging.ReplyBatch(pb.ReplyBatchRequest(replies=replies))
    reply(daemon, server, pb.Delivery(delivery_id=fourth["delivery_id"]), message={"body": b"ok"})

    assert (failures(outcome), list(outcome.stale)) == ({3: "INVALID_ARGUMENT"}, [4])
    responses = list(call)
    assert all(each.ByteSize() <= 1 << 20 for each in responses)
    answers = sorted((a.id, a.code, len(a.reply.body)) for each in responses for a in each.answers)
    assert answers == [(0, 0, 900_000), (1, 0, 900_000), (2, 2, 0), (3, 0, 2), (4, 9, 0)]


def test_cancelling_a_stream_abandons_its_questions(daemon_on):
    daemon = daemon_on("in-memory://", reply_timeout="1h")
    server = daemon.consume("q")
    request = pb.RequestStreamRequest(questions=[{"publish": publish_request(queue="q")}])
    call = daemon.messaging.RequestStream(iter([request]))
    delivery = server.next()

    call.cancel()
    daemon.status()
    reply(daemon, server, delivery)

    wait_until(lambda: daemon.transport().late_replies == 1)


def test_an_oversized_reply_fails_alone(amqp_daemon, peer, queue):
    daemon = amqp_daemon(queues={queue: {}}, config={"server": {"max_message_size": "1MiB"}})
    questions = [pb.Question(id=n, publish=publish_request(queue=queue)) for n in range(2)]
    stream = daemon.messaging.RequestStream(iter([pb.RequestStreamRequest(questions=questions)]))

    for body in (bytes(5 << 20), b"small"):
        asked = peer.get(queue).properties
        peer.publish(asked.reply_to, body, correlation_id=asked.correlation_id)

    large, small = (answer for response in stream for answer in response.answers)
    assert "max_message_size" in large.reason
    assert small.reply.body == b"small"


def test_a_request_to_nobody_fails_at_once(amqp_daemon, queue):
    with fails_with("FAILED_PRECONDITION", queue):
        ask(amqp_daemon(reply_timeout="1h"), queue=queue).result()


@pytest.mark.parametrize("ending", ["timeout", "cancel"])
def test_a_late_reply_is_dropped_and_counted(any_daemon, queue, ending):
    daemon = any_daemon(queues={queue: {}}, reply_timeout="1s" if ending == "timeout" else "1h")
    server = daemon.consume(queue)
    call = ask(daemon, queue=queue)
    delivery = server.next()
    if ending == "timeout":
        with fails_with("DEADLINE_EXCEEDED", "no reply"):
            call.result()
    else:
        call.cancel()
        daemon.status()

    reply(daemon, server, delivery)

    wait_until(lambda: daemon.transport().late_replies == 1)


def test_a_reconnect_fails_waiting_calls_and_later_ones_work(proxied_daemon, proxy, peer, queue):
    daemon = proxied_daemon(queues={queue: {}}, reply_timeout="1h")
    lost = ask(daemon, queue=queue)
    old = peer.get(queue).properties.reply_to

    proxy.refuse()
    with fails_with("DEADLINE_EXCEEDED", "may have been handled"):
        lost.result()
    with fails_with("UNAVAILABLE", "not sent"):
        ask(daemon, queue=queue, timeout=1).result()
    waiting = ask(daemon, b"again", queue=queue)
    proxy.resume()

    request = wait_until(lambda: (got := peer.get(queue)).body == b"again" and got).properties
    assert request.reply_to != old
    peer.publish(request.reply_to, b"pong", correlation_id=request.correlation_id)
    assert waiting.result().reply.body == b"pong"


@pytest.mark.release_build
def test_a_flood_of_timeouts_leaks_nothing(daemon_on):
    daemon = daemon_on(
        "in-memory://",
        queues={"q": {"arguments": {"x-max-length": 1}}},
        reply_timeout="20ms",
        config={"server": {"max_buffered": "10MiB", "max_message_size": "64KiB"}},
    )

    def flood(rounds):
        for _ in range(rounds):
            calls = [ask(daemon, bytes(500), queue="q") for _ in range(400)]
            assert {call.code().name for call in calls} == {"DEADLINE_EXCEEDED"}

    flood(5)
    before = daemon.memory()
    flood(25)

    assert daemon.memory() - before < 8_000_000
