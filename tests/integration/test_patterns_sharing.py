"""Several Listen streams on one application's queue."""

import pytest

from harness import wait_until


@pytest.fixture(params=["classic", "quorum", "memory"])
def start(request, start_app):
    if request.param == "memory":
        return lambda **settings: start_app(dsn="in-memory://", **settings)
    return lambda **settings: start_app(queue_type=request.param, **settings)


def ids(deliveries):
    return [each.envelope.id for each in deliveries]


def test_the_best_match_gets_it_through_one_consumer(start_app, unique, peer):
    app, word = start_app(), unique("a")
    best = {"b.c": "b.c", "b.x": "b.*", "x.c": "*.c", "x.y.z": "#"}
    streams = {entry: app.listen("event", f"{word}.{entry}") for entry in best.values()}
    wait_until(lambda: peer.consumers(f"{app.name}.subsEvents") == 1)
    for name, entry in best.items():
        app.emit(f"{word}.{name}")
        incoming = streams[entry].next()
        assert (incoming.envelope.name, incoming.matched) == (f"{word}.{name}", f"{word}.{entry}")

    streams["b.c"].cancel()
    assert streams["b.*"].next().envelope.name == f"{word}.b.c"


def test_streams_with_the_same_names_share_a_backlog_and_leave_the_rest_queued(start, broker):
    app = start()
    streams = [app.listen("command", "do", prefetch=2) for _ in range(3)]
    # While a consumer is being replaced by a larger one, the broker serves both.
    wait_until(lambda: broker.prefetches(app.name) in ([], [6]))
    sent = [app.command(app.name, "do") for _ in range(10)]
    held = [stream.take(2) for stream in streams]
    assert sorted(ids(each for pair in held for each in pair)) == sorted(sent[:6])
    assert app.depth(app.name) == 4

    streams[0].ack(*held[0])
    assert ids(streams[0].take(2)) == sent[6:8]


def test_a_lone_slow_stream_gets_its_backlog_in_order_however_long_it_takes(start):
    app = start(unhandled_timeout="100ms")
    stream = app.listen("command", "do", concurrency=1)
    sent = [app.command(app.name, "do") for _ in range(3)]
    incoming = stream.next()
    stream.expect_nothing(0.5)
    assert app.depth(app.name) == 2
    for expected in sent[1:]:
        stream.ack(incoming)
        incoming = stream.next()
        assert incoming.envelope.id == expected


def test_a_message_without_a_listener_waits_for_one_and_blocks_nothing(start):
    app = start(max_retries=0)
    known = app.listen("command", "known", prefetch=1)
    waiting = {app.command(app.name, "new") for _ in range(20)}
    sent = app.command(app.name, "known")
    assert known.next().envelope.id == sent

    late = app.listen("command", "new").take(20)
    assert set(ids(late)) == waiting
    assert {each.attempt for each in late} == {1}


def test_a_message_finds_the_instance_that_has_its_listener(start_app, unique):
    old, new = start_app(), start_app()
    old.listen("event", unique("old"))
    stream = new.listen("event", unique("old"), unique("new"))
    sent = {old.emit(unique("new")) for _ in range(2)}
    wait_until(lambda: stream.responses[-1].deliveries)
    old.daemon.kill()
    assert set(ids(stream.take(2))) == sent


def test_a_full_stream_blocks_no_other_and_loses_nothing(start):
    app = start(max_retries=0)
    slow = app.listen("command", "slow", prefetch=40)
    quick = app.listen("command", "quick", prefetch=1)
    # More than the daemon takes from the broker at once.
    backlog = {app.command(app.name, "slow") for _ in range(400)}
    sent = app.command(app.name, "quick")
    assert quick.next().envelope.id == sent

    while backlog:
        ready = slow.take_ready()
        for incoming in ready:
            assert incoming.attempt == 1
            backlog.remove(incoming.envelope.id)
        slow.ack(*ready)


@pytest.mark.parametrize(("name", "reason"), [("unknown", "nobody listened"), ("busy", "no room")])
def test_what_no_stream_takes_is_parked_after_the_timeout(start_app, name, reason):
    app = start_app(unhandled_timeout="300ms")
    busy, _idle = app.listen("command", "busy", prefetch=1), app.listen("command", "idle")
    app.command(app.name, "busy")
    held = busy.next()
    sent = app.command(app.name, name)
    (parked,) = app.wait_parked(app.name)
    assert reason in parked.reason
    assert "unhandled_timeout" in parked.reason

    busy.ack(held)
    stream = app.listen("command", "unknown") if name == "unknown" else busy
    app.replay(app.name)
    assert stream.next().envelope.id == sent


def test_a_refused_binding_is_reported_and_disturbs_no_other_stream(broker, start_app, unique):
    user = unique("user")
    broker.add_user(user, "secret")
    broker.eval(
        f'rabbit_auth_backend_internal:set_topic_permissions(<<"{user}">>, <<"/">>,'
        f' <<"domainEvents">>, <<".*">>, <<"allowed">>, <<"test">>)'
    )
    app = start_app(dsn=broker.dsn(user, "secret"))
    allowed = app.listen("event", unique("allowed"))
    app.listen("event", unique("forbidden"))
    app.daemon.wait_problem(unique("forbidden"), "ACCESS_REFUSED")
    also = app.listen("event", unique("also.allowed"))
    for stream, name in ((allowed, "allowed"), (also, "also.allowed")):
        sent = app.emit(unique(name))
        assert stream.next().envelope.id == sent


def test_streams_that_come_and_go_quickly_do_not_break_the_connection(start_app, peer):
    app = start_app()
    for _ in range(30):
        for stream in [app.listen("command", "do", prefetch=2) for _ in range(4)]:
            stream.cancel()
    wait_until(lambda: peer.consumers(app.name) == 0)
    assert app.daemon.transport().reconnects == 0
