"""gRPC's standard services, the listeners and GetStatus."""

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from harness import PATIENCE, fails_with, free_port, pb, wait_until

SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING
MEMORY = {"transports": {"main": {"dsn": "in-memory://"}}}


def health(daemon, service):
    return daemon.health.Check(HealthCheckRequest(service=service), timeout=PATIENCE).status


def test_readiness_follows_the_broker_and_liveness_does_not(proxied_daemon, proxy):
    daemon = proxied_daemon()
    wait_until(lambda: health(daemon, "readiness") == SERVING)
    watch = daemon.health.Watch(HealthCheckRequest(service="readiness"), timeout=PATIENCE)
    assert next(watch).status == SERVING

    proxy.refuse()
    assert next(watch).status == NOT_SERVING
    assert health(daemon, "") == SERVING

    proxy.resume()
    assert next(watch).status == SERVING
    with fails_with("NOT_FOUND"):
        health(daemon, "absent")


def test_reflection_describes_every_service(start_daemon):
    database = ProtoReflectionDescriptorDatabase(start_daemon(MEMORY).channel)
    pool = DescriptorPool(database)

    services = {name: pool.FindServiceByName(name) for name in database.get_services()}

    assert {"sidehare.v1.AdminService", "grpc.health.v1.Health"} <= set(services)
    publish = services["sidehare.v1.MessagingService"].FindMethodByName("Publish")
    assert "body" in publish.input_type.fields_by_name["message"].message_type.fields_by_name


def test_one_daemon_serves_tcp_and_a_unix_socket(start_daemon, tmp_path):
    tcp, unix = f"127.0.0.1:{free_port()}", f"unix:{tmp_path}/s"
    daemon = start_daemon({**MEMORY, "server": {"listen": [unix, tcp]}}, address=tcp)
    daemon.publish(queue="q")

    with grpc.insecure_channel(unix) as channel:
        answer = channel.unary_unary("/sidehare.v1.AdminService/GetStatus")(b"", timeout=PATIENCE)

    assert sum(each.published for each in pb.GetStatusResponse.FromString(answer).transports) == 1


@pytest.mark.parametrize("method", ["Publish", "PublishStream", "Consume", "Ack", "Absent"])
def test_a_request_that_is_no_protobuf_fails_alone(start_daemon, method):
    daemon = start_daemon(MEMORY)
    call = daemon.channel.stream_stream(f"/sidehare.v1.MessagingService/{method}")

    with pytest.raises(grpc.RpcError) as error:
        list(call(iter([b"\xff\xff\xff"]), timeout=PATIENCE))

    assert error.value.code().name in ("INVALID_ARGUMENT", "INTERNAL", "UNIMPLEMENTED")
    assert daemon.publish(queue="q")


def test_a_publish_stream_that_meets_bad_text_does_not_end_as_a_success(start_daemon):
    call = start_daemon(MEMORY).channel.stream_stream("/sidehare.v1.MessagingService/PublishStream")
    good = pb.PublishStreamRequest(messages=[{"queue": "name"}]).SerializeToString()

    responses = call(iter([good, good.replace(b"name", b"nam\xff")]), timeout=PATIENCE)

    assert next(responses) == b""
    with fails_with("INVALID_ARGUMENT", "UTF-8"):
        next(responses)


def test_status_counts_what_happened(any_daemon, queue):
    daemon = any_daemon(queues={queue: {}})
    daemon.fill(3, queue=queue)
    with fails_with("FAILED_PRECONDITION"):
        daemon.publish(queue=f"{queue}-absent")
    consumer = daemon.consume(queue)
    consumer.ack(consumer.take(3)[0])

    status, transport = daemon.status(), daemon.transport()

    assert status.ready
    assert daemon.cli("--version").stdout.decode().split()[-1] == status.version
    assert transport == pb.TransportStatus(
        name="main",
        state=pb.TRANSPORT_STATE_READY,
        address=transport.address,
        published=3,
        failed_publishes=1,
        delivered=3,
        acked=1,
    )
    assert status.consumers == [
        pb.ConsumerStatus(transport="main", queue=queue, unsettled=2, delivered=3)
    ]


def test_status_says_why_it_is_not_ready(proxied_daemon, proxy, queue):
    daemon = proxied_daemon(queues={queue: {}})
    daemon.consume(queue)
    address = daemon.transport().address
    assert f"127.0.0.1:{proxy.port}" in address
    assert "guest" not in address

    proxy.refuse()
    daemon.wait_problem(str(proxy.port), "refused")
    assert daemon.transport().state == pb.TRANSPORT_STATE_CONNECTING
    wait_until(lambda: daemon.status().consumers[0].problem, "the consumer's problem")

    proxy.resume()
    transport = daemon.wait_ready().transport()
    assert (transport.problems, transport.reconnects) == ([], 1)
