"""Memory stays within the bound of docs/guarantees.md, and ended streams leave nothing."""

import collections
import contextlib
import itertools
import os
import queue as queues
import threading

import grpc
import pytest

from harness import PATIENCE, Peer, Proxy, failures, free_port, pb, publish_request, wait_until
from harness.memory import KIB, MIB, memory_within

pytestmark = pytest.mark.release_build

# As in the Kubernetes manifests.
BUFFERED = 32 * MIB
SERVER = {"server": {"max_buffered": BUFFERED, "max_message_size": 4 * MIB}}


def open_request(request):
    """What the docs allow for a request that the daemon has not taken in or refused yet."""
    return 3 * request.ByteSize() + 512 * len(getattr(request, "messages", [request]))


def open_stream(request):
    return 16 * MIB + open_request(request)


def batch(kind, count, size):
    return kind(messages=[publish_request(bytes(size), queue="q")] * count)


@pytest.fixture
def cut_off(daemon_on):
    """A daemon whose broker is down."""
    with Proxy(free_port()) as nobody:
        nobody.refuse()
        dsn = f"amqp://127.0.0.1:{nobody.port}"
        daemon = daemon_on(
            dsn, config=SERVER, ready=False, publish_timeout="10m", reply_timeout="10m"
        )
        yield daemon
        daemon.kill()


def flood(daemon, method, request, *, calls, at_once):
    """Makes the calls, so many at a time, and returns them once each is waiting or over."""
    made = []
    for _ in range(calls // at_once):
        made.extend(method.future(request) for _ in range(at_once))
        # It follows them on the connection, and shares it with them.
        daemon.status()
        if request.ByteSize() > 64 * KIB:
            wait_until(lambda: waiting(made) * request.ByteSize() <= BUFFERED, "refusals")
    return made


def waiting(calls):
    return sum(not call.done() for call in calls)


@pytest.mark.parametrize(
    ("size", "calls", "at_once"), [(10, 8000, 200), (64 * KIB, 3000, 50), (4 * MIB, 80, 4)]
)
def test_a_flood_of_publishes_with_the_broker_down(cut_off, size, calls, at_once):
    request = publish_request(bytes(size), queue="q")

    with memory_within(cut_off, 2 * BUFFERED + at_once * open_request(request)):
        made = flood(cut_off, cut_off.messaging.Publish, request, calls=calls, at_once=at_once)
        wait_until(lambda: waiting(made) == cut_off.transport().unconfirmed, "each outcome")

    assert {call.code().name for call in made if call.done()} == {"RESOURCE_EXHAUSTED"}


def test_a_flood_of_requests_with_the_broker_down(cut_off):
    request = pb.RequestRequest(publish=publish_request(queue="q"))

    with memory_within(cut_off, 2 * BUFFERED):
        made = flood(cut_off, cut_off.messaging.Request, request, calls=8000, at_once=200)
        assert made[-1].code().name == "RESOURCE_EXHAUSTED"


@pytest.mark.parametrize(("count", "size", "calls"), [(1000, 256, 600), (20_000, 0, 24)])
def test_a_flood_of_batches_with_the_broker_down(cut_off, count, size, calls):
    request = batch(pb.PublishBatchRequest, count, size)

    with memory_within(cut_off, 2 * BUFFERED + 4 * open_request(request)):
        made = []
        for _ in range(calls // 4):
            made.extend(cut_off.messaging.PublishBatch.future(request) for _ in range(4))
            wait_until(
                lambda: waiting(made) * count < cut_off.transport().unconfirmed + count, "outcomes"
            )

    assert set(failures(made[-1].result()).values()) == {"RESOURCE_EXHAUSTED"}


class Endless:
    """The same request again and again."""

    def __init__(self, request):
        self.request = request
        self.taken = 0

    def __iter__(self):
        return self

    def __next__(self):
        self.taken += 1
        return self.request


def wait_stalled(count):
    """Waits until a count has stood still for half a second."""

    def still():
        before = count()
        with contextlib.suppress(TimeoutError):
            return not wait_until(lambda: count() != before, timeout=0.5)
        return before > 0

    wait_until(still, "the sender to be slowed")


def test_streams_that_flood_with_the_broker_down(cut_off):
    source = [Endless(batch(pb.PublishStreamRequest, 250, KIB)) for _ in range(16)]

    with memory_within(cut_off, 2 * BUFFERED + 16 * open_stream(source[0].request)):
        streams = [cut_off.messaging.PublishStream(each) for each in source]
        wait_stalled(lambda: sum(each.taken for each in source))

    assert not any(stream.done() for stream in streams)


def test_a_sender_that_gives_up_on_each_stream_and_opens_another(cut_off):
    request = batch(pb.PublishStreamRequest, 8, 256 * KIB)

    with memory_within(cut_off, 2 * BUFFERED + open_stream(request)):
        for _ in range(100):
            before = cut_off.transport().unconfirmed
            stream = cut_off.messaging.PublishStream(iter([request]))
            answer = queues.SimpleQueue()
            threading.Thread(target=read_into, args=(stream, answer)).start()
            wait_until(lambda: answer.qsize() or cut_off.transport().unconfirmed > before)  # noqa: B023
            stream.cancel()

    assert set(failures(answer.get_nowait()).values()) == {"RESOURCE_EXHAUSTED"}


def read_into(stream, responses):
    with contextlib.suppress(grpc.RpcError):
        for response in stream:
            responses.put(response)


def test_a_stream_whose_failures_are_not_read_is_slowed(cut_off):
    bad = publish_request(queue="q", transport="absent")
    source = Endless(pb.PublishStreamRequest(messages=[bad] * 1000))

    with memory_within(cut_off, open_stream(source.request)):
        stream = cut_off.messaging.PublishStream(source)
        wait_stalled(lambda: source.taken)

    sent = source.taken
    assert all(len(next(stream).failures) == 1000 for _ in range(sent + 1))


def test_a_stream_whose_stale_acks_are_not_read_is_slowed(cut_off):
    source = Endless(pb.AckStreamRequest(consumer_id="gone", delivery_ids=range(1, 20_000)))

    with memory_within(cut_off, open_stream(source.request)):
        stream = cut_off.messaging.AckStream(source)
        wait_stalled(lambda: source.taken)

    assert len(next(stream).stale_ids) == len(source.request.delivery_ids)


def test_replies_that_are_not_read_are_dropped_past_max_buffered(daemon_on):
    daemon = daemon_on("in-memory://", queues={"q": {}}, config=SERVER)
    server = daemon.consume("q")
    questions = [pb.Question(id=n, publish=publish_request(queue="q")) for n in range(200)]
    request = pb.RequestStreamRequest(questions=questions)

    with memory_within(daemon, 2 * BUFFERED + open_stream(request)):
        stream = daemon.messaging.RequestStream(iter([request]))
        reply = pb.ReplyRequest(consumer_id=server.id, message=pb.Message(body=bytes(MIB)))
        for delivery in server.take(200):
            reply.delivery_id = delivery.delivery_id
            daemon.messaging.Reply(reply, timeout=PATIENCE)

    answers = [answer for response in stream for answer in response.answers]
    assert sorted(answer.id for answer in answers) == list(range(200))
    assert len(answers[0].reply.body) == MIB
    assert any("max_buffered" in answer.reason for answer in answers)


@pytest.mark.timeout(300)
def test_250_bodies_of_10_mib_wait_for_a_stalled_consumer(own_broker, daemon_on, queue):
    sender = daemon_on(own_broker.dsn(), queues={queue: {}}, publish_timeout="2m")
    large = publish_request(bytes(10 * MIB), queue=queue, transient=True)
    collections.deque(sender.publish_stream([large] for _ in range(250)), 0)
    daemon = daemon_on(own_broker.dsn())
    channel = grpc.insecure_channel(daemon.address, [("grpc.max_receive_message_length", -1)])
    request = pb.ConsumeRequest(queue=queue, max_response_bytes=16 * MIB)

    with (
        channel,
        contextlib.closing(Peer(own_broker.dsn())) as peer,
        memory_within(daemon, 2 * 256 * MIB),
    ):
        assert peer.depth(queue) == 250
        stream = type(daemon.messaging)(channel).Consume(request)
        wait_until(lambda: peer.depth(queue) == 0, "the broker to send them all", 120)
        # The 26th comes only after all 250 have passed the daemon's socket.
        for response in itertools.islice(stream, 31):
            ids = [each.delivery_id for each in response.deliveries]
            ack = pb.AckRequest(consumer_id=response.consumer_id, delivery_ids=ids)
            assert not daemon.messaging.Ack(ack, timeout=PATIENCE).stale_ids
        stream.cancel()
        wait_until(lambda: peer.depth(queue) == 220, "the rest to be back")
        peer.channel.queue_delete(queue)


def held_open(request, ended):
    yield request
    ended.wait(PATIENCE)


@pytest.mark.parametrize(
    "kind", ["Consume", "Listen", "PublishStream", "RequestStream", "AckStream"]
)
def test_2000_streams_opened_and_dropped_leave_nothing(
    broker, start_app, peer, queue, namespace, kind
):
    broker.add_user(namespace, "secret")
    daemon = start_app(dsn=broker.dsn(namespace, "secret")).daemon
    sink = peer.declare(f"{queue}-sink", {"x-max-length": 1})
    peer.declare(queue)
    questions = [
        pb.Question(publish=publish_request(bytes(KIB), queue=sink, transient=True)),
        pb.Question(publish=publish_request(transport="absent")),
    ]
    request = {
        "Consume": pb.ConsumeRequest(queue=queue),
        "Listen": pb.ListenRequest(kind=pb.PATTERN_KIND_NOTIFICATION, names=["a"]),
        "PublishStream": pb.PublishStreamRequest(messages=[questions[0].publish]),
        "AckStream": pb.AckStreamRequest(consumer_id="gone", delivery_ids=[1]),
        "RequestStream": pb.RequestStreamRequest(questions=questions),
    }[kind]

    def churn(count):
        """Each connection has 50 streams. Half are cancelled, and half go with it."""
        for _ in range(count // 50):
            options = [("grpc.use_local_subchannel_pool", 1)]
            with grpc.insecure_channel(daemon.address, options) as channel:
                service = daemon.patterns if kind == "Listen" else daemon.messaging
                method = getattr(type(service)(channel), kind)
                ended = threading.Event()
                streams = [
                    method(held_open(request, ended) if kind.endswith("Stream") else request)
                    for _ in range(50)
                ]
                for stream in streams:
                    next(stream)
                for stream in streams[::2]:
                    stream.cancel()
            ended.set()
        wait_until(lambda: not daemon.status().consumers, "the consumers to end")

    def channels():
        return sum(each["channels"] for each in broker.connections(namespace))

    def descriptors():
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))

    # The relay, a publishing and a declaring channel, and the reply queue's consumer.
    lasting = 4
    opened = descriptors()
    churn(500)
    before = daemon.memory()

    churn(2000)

    wait_until(lambda: channels() <= lasting, "the channels to close")
    # The declaring connection comes and goes.
    wait_until(lambda: descriptors() <= opened + 1, "the descriptors to close")
    # The allocator gives pages back a little later. A call that was kept would be 15 KiB.
    wait_until(lambda: daemon.memory() - before < 2000 * KIB, "the memory to be given back")
    print(f"growth: {(daemon.memory() - before) // KIB} KiB")
