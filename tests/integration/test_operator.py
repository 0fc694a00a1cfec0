"""What an operator may do to a running broker, and the daemon outlives."""

import pytest

from harness import bodies, fails_with, wait_until
from harness.broker import binary


def test_rights_that_are_taken_away_and_given_back(broker, daemon_on, queue, namespace):
    broker.add_user(namespace, "secret")
    daemon = daemon_on(broker.dsn(namespace, "secret"), queues={queue: {}})
    consumer = daemon.consume(queue)
    daemon.publish(b"held", queue=queue)
    consumer.next()

    broker.set_permissions(namespace, "^$", "^$", "^$")
    broker.close_connections(namespace)
    daemon.wait_problem("ACCESS_REFUSED")
    with fails_with("PERMISSION_DENIED"):
        daemon.publish(queue=queue)
    broker.set_permissions(namespace)

    again = consumer.next()
    assert (again.message.body, again.attempt) == (b"held", 1)
    consumer.nack(again, delay={"nanos": 60_000_000})
    assert consumer.next().attempt == 2


def test_a_virtual_host_that_is_deleted_and_made_again(broker, daemon_on, queue, namespace):
    broker.add_vhost(namespace)
    daemon = daemon_on(broker.dsn(vhost=namespace), queues={queue: {}})
    consumer = daemon.consume(queue)
    daemon.publish(queue=queue, delay={"nanos": 60_000_000})
    consumer.ack(consumer.next())

    broker.eval(f'ok = rabbit_vhost:delete({binary(namespace)}, <<"tests">>)')
    daemon.wait_ready(False)
    broker.add_vhost(namespace)

    daemon.publish(b"delayed", queue=queue, delay={"nanos": 60_000_000})
    wait_until(lambda: b"delayed" in bodies(consumer.take_ready()))


def test_the_due_queue_is_deleted_while_a_retry_waits(amqp_daemon, peer, queue, namespace):
    daemon = amqp_daemon(queues={queue: {}})
    consumer = daemon.consume(queue)
    daemon.publish(b"x", queue=queue)
    consumer.nack(consumer.next(), delay={"seconds": 1})

    peer.channel.queue_delete(f"{namespace}.due")

    assert consumer.next().attempt == 2


@pytest.mark.parametrize("seen", [True, False])
def test_a_stream_queue_is_deleted_and_its_offsets_start_again(
    proxied_daemon, proxy, peer, queue, seen
):
    daemon = proxied_daemon(queues={queue: {"type": "stream"}})
    consumer = daemon.consume(queue, auto_ack=True)
    daemon.fill(20, queue=queue)
    consumer.take(20)

    if seen:
        peer.channel.queue_delete(queue)
        daemon.wait_problem("cancelled")
    else:
        proxy.refuse()
        peer.channel.queue_delete(queue)
        proxy.resume()
    daemon.publish(b"new", queue=queue)

    assert bodies(consumer.take(1)) == [b"new"]
