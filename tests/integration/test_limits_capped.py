"""Other files' tests of limits, once more with each daemon under a memory cap."""

import contextlib

import pytest
import test_broken_peer
import test_buffers
import test_consume
import test_monitoring
import test_parking
import test_publish
import test_request_reply

from harness.memory import MIB, memory_within

pytestmark = pytest.mark.release_build

monitor, monitored = test_monitoring.monitor, test_monitoring.monitored

test_frames = test_broken_peer.test_the_daemon_hangs_up_and_keeps_trying
test_unsettled = test_buffers.test_past_max_unsettled_deliveries_wait_in_the_queue
test_in_memory = test_buffers.test_the_in_memory_transport_is_bounded
test_channels = test_consume.test_a_consumer_past_the_brokers_channel_limit_fails_alone
test_http_requests = test_monitoring.test_http_answers_odd_requests
test_http_connections = test_monitoring.test_stalled_http_clients_hold_up_nobody
test_deliveries = test_parking.test_what_cannot_be_delivered_is_parked_and_the_stream_goes_on
test_exchanges = test_publish.test_more_exchanges_than_channels_can_be_published_to
test_replies = test_request_reply.test_an_oversized_reply_fails_alone


@pytest.fixture
def start_daemon(start_daemon):
    def start(*arguments, **keywords):
        daemon = start_daemon(*arguments, **keywords)
        caps.enter_context(memory_within(daemon, 32 * MIB))
        return daemon

    with contextlib.ExitStack() as caps:
        yield start
