"""What answers on the broker's port is not a working broker."""

import contextlib
import socketserver
import struct
import threading

import pytest

from harness import wait_until


def frame(kind, channel, payload):
    return struct.pack(">BHI", kind, channel, len(payload)) + payload + b"\xce"


def method(class_id, method_id, arguments=b"", channel=0):
    return frame(1, channel, struct.pack(">HH", class_id, method_id) + arguments)


def start(properties=b""):
    fields = (properties, b"PLAIN", b"en_US")
    return method(10, 10, b"\0\x09" + b"".join(struct.pack(">I", len(f)) + f for f in fields))


def tune(frame_max):
    return method(10, 30, struct.pack(">HIH", 2047, frame_max, 60))


OPENED = start() + tune(131072) + method(10, 41, b"\0")
NESTED = b"".join(b"A" + struct.pack(">I", 5 * level) for level in reversed(range(25_000)))
ANSWERS = {
    "http": b"HTTP/1.1 400 Bad Request\r\n\r\n",
    "another version": b"AMQP\0\x01\0\0",
    "short method": frame(1, 0, b"\0"),
    "unknown method": method(999, 1),
    "cut method": method(10, 10, b"\0\x09\xff\xff\xff\xff"),
    "no frame end": start()[:-1] + b"\0",
    "huge frame": struct.pack(">BHI", 1, 0, 2**32 - 1),
    "nested table": start(b"\x01k" + NESTED),
    "tiny frame size": start() + tune(8) + method(10, 41, b"\0"),
    "short header": OPENED + frame(2, 1, b"\0"),
    "unknown frame": OPENED + frame(77, 0, b""),
}


class Answer(socketserver.BaseRequestHandler):
    """Stays connected after answering, so that it is the daemon that hangs up."""

    def handle(self):
        with contextlib.suppress(OSError):
            self.request.recv(8)
            self.request.sendall(self.server.answer)
            while self.request.recv(1 << 16):
                pass
        self.server.hung_up.append(self.client_address)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_daemon_hangs_up_and_keeps_trying(daemon_on, name):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Answer) as server:
        server.answer, server.hung_up, server.daemon_threads = ANSWERS[name], [], True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        port = server.server_address[1]
        daemon = daemon_on(f"amqp://127.0.0.1:{port}", connect_timeout="5m", ready=False)

        wait_until(lambda: len(server.hung_up) >= 4, "several attempts")

        daemon.wait_problem(str(port))
        server.shutdown()
