"""The real `sidehare run`, with a gRPC client."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc
import yaml
from grpc_health.v1 import health_pb2_grpc
from sidehare.v1 import admin_pb2_grpc, messaging_pb2_grpc, patterns_pb2_grpc

from harness import pb
from harness.consumer import Consumer
from harness.process import accepts, spawn
from harness.waiting import PATIENCE, wait_until

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SIDEHARE_BINARY", ROOT / "build/release/sidehare")).resolve()

Config = Mapping[str, Any] | str


class Daemon:
    """Runs from a dict or YAML text, in a temporary folder.

    Unless the configuration has `server.listen`, it listens at `address`, which it gets as
    SIDEHARE_ADDRESS. Use it in a `with`, or `start` and `close` it.
    """

    def __init__(
        self,
        config: Config,
        *,
        env: Mapping[str, str] | None = None,
        address: str = "",
        binary: Path = BINARY,
    ) -> None:
        self._binary = binary
        self._temporary = tempfile.TemporaryDirectory(prefix="sidehare-")
        self.folder = Path(self._temporary.name)
        self.config_path = self.folder / "sidehare.yaml"
        self.address = address or f"unix:{self.folder}/sidehare.sock"
        self.env = {**os.environ, "SIDEHARE_ADDRESS": self.address, **(env or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._log_path = self.folder / "log"
        self._log_path.touch()
        self._exit_seen = False
        self._closing = False
        self.write_config(config)
        self._connect()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connect(self) -> None:
        # A pool of its own keeps a new channel from inheriting an old one's backoff.
        self.channel = grpc.insecure_channel(self.address, [("grpc.use_local_subchannel_pool", 1)])
        self.messaging = messaging_pb2_grpc.MessagingServiceStub(self.channel)
        self.admin = admin_pb2_grpc.AdminServiceStub(self.channel)
        self.patterns = patterns_pb2_grpc.PatternServiceStub(self.channel)
        self.health = health_pb2_grpc.HealthStub(self.channel)

    def write_config(self, config: Config) -> None:
        self.config_path.write_text(config if isinstance(config, str) else yaml.safe_dump(config))

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process is not None, "the daemon was never started"
        return self._process

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def memory(self, field: str = "VmRSS") -> int:
        """Bytes, by a field of /proc/PID/status. "VmHWM" is the most that has been resident."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024

    def start(self) -> None:
        """Returns once it listens, which may be before it is ready."""
        self.launch()
        wait_until(self.listens, "the daemon to listen")

    def launch(self) -> None:
        """Returns at once. Use the stubs only when it `listens`."""
        command: list[str | Path] = [self._binary, "run", "-c", self.config_path]
        self._process = spawn(command, self._log_path, self.env, self.folder)
        self._exit_seen = False
        self.channel.close()
        self._connect()

    def listens(self) -> bool:
        """Fails if it has exited."""
        scheme, _, place = self.address.rpartition(":")
        listening = accepts(Path(place) if scheme == "unix" else int(place))
        if not self.running:
            raise RuntimeError(f"the daemon exited with {self.wait_exit()}:\n{self.log}")
        return listening

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def wait_exit(self, timeout: float = PATIENCE) -> int:
        """Waits for an exit that the caller expects, and returns its code."""
        code = self.process.wait(timeout)
        self._exit_seen = True
        return code

    def stop(self) -> None:
        """Sends SIGTERM, and fails unless it then exits cleanly."""
        self.signal(signal.SIGTERM)
        self._wait_clean_exit()

    def _wait_clean_exit(self) -> None:
        code = self.wait_exit(2 * PATIENCE)
        assert code == 0, f"the daemon exited with {code}:\n{self.log[-4000:]}"

    def kill(self) -> None:
        self._check_alive()
        self.process.kill()
        self.wait_exit()

    def restart(self) -> None:
        """Kills it if it is running, and starts it again with new stubs."""
        self.kill()
        self.start()

    def _check_alive(self) -> None:
        if not self.running and not self._exit_seen:
            raise AssertionError(f"the daemon died with {self.wait_exit()}:\n{self.log[-4000:]}")

    def begin_close(self) -> None:
        """Tells it to stop, and leaves the waiting to `close`. Fails if it has crashed."""
        self.channel.close()
        if self._process is not None and not self._closing:
            self._closing = True
            self._check_alive()
            self.signal(signal.SIGTERM)

    def close(self) -> None:
        """Stops it. Fails if it crashed, now or earlier."""
        try:
            self.begin_close()
            if self._process is not None and not self._exit_seen:
                self._wait_clean_exit()
        finally:
            if self.running:
                self.kill()
            self._temporary.cleanup()

    def status(self) -> Any:
        return self.admin.GetStatus(pb.GetStatusRequest(), timeout=PATIENCE)

    def transport(self, name: str = "") -> Any:
        """The TransportStatus of this name, or of the only transport."""
        transports = self.status().transports
        (found,) = (t for t in transports if t.name == name or (not name and t.name != "sync"))
        return found

    def wait_ready(self, ready: bool = True) -> Self:
        self._wait_status(lambda: self.status().ready == ready, f"ready to be {ready}")
        return self

    def wait_problem(self, *words: str) -> None:
        """Waits until one problem of a transport or a consumer has all these words."""

        def reported() -> bool:
            status = self.status()
            problems = [problem for each in status.transports for problem in each.problems]
            problems += [each.problem for each in status.consumers if each.problem]
            return any(all(word in problem for word in words) for problem in problems)

        self._wait_status(reported, f"a problem with {words}")

    def _wait_status(self, condition: Callable[[], bool], what: str) -> None:
        try:
            wait_until(condition, what)
        except TimeoutError as error:
            error.add_note(str(self.status()))
            raise

    def wait_log(self, text: str) -> None:
        wait_until(lambda: text in self.log, f"{text!r} in the log")

    def publish(self, body: bytes = b"", *, timeout: float = PATIENCE, **fields: Any) -> str:
        """Calls Publish with `publish_request(body, **fields)`, and returns the message id."""
        response = self.messaging.Publish(publish_request(body, **fields), timeout=timeout)
        return str(response.message_id)

    def publish_later(self, body: bytes = b"", *, timeout: float = PATIENCE, **fields: Any) -> Any:
        """As `publish`, but returns the call's future at once."""
        return self.messaging.Publish.future(publish_request(body, **fields), timeout=timeout)

    def publish_batch(self, requests: Iterable[pb.PublishRequest]) -> dict[int, str]:
        """Calls PublishBatch, and returns its `failures`."""
        batch = pb.PublishBatchRequest(messages=requests)
        return failures(self.messaging.PublishBatch(batch, timeout=PATIENCE))

    def publish_stream(self, batches: Iterable[Iterable[pb.PublishRequest]]) -> Any:
        """Calls PublishStream, and returns its responses as they come."""
        requests = (pb.PublishStreamRequest(messages=batch) for batch in batches)
        return self.messaging.PublishStream(requests)

    def fill(self, count: int, **fields: Any) -> list[bytes]:
        """Publishes b"0", b"1" and so on, and returns those bodies."""
        sent = [str(number).encode() for number in range(count)]
        failed = self.publish_batch(publish_request(body, **fields) for body in sent)
        assert not failed, failed
        return sent

    def consume(self, queue: str = "", *, wait: bool = True, **fields: Any) -> Consumer:
        """Opens a stream with these fields of ConsumeRequest; with `wait`, until it is live."""
        call = self.messaging.Consume(pb.ConsumeRequest(queue=queue, **fields))
        consumer = Consumer(self.messaging, call)
        return consumer.wait_live() if wait else consumer

    def cli(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Runs the command line against this daemon."""
        return subprocess.run(
            [BINARY, *arguments], input=stdin, env=self.env, capture_output=True, timeout=PATIENCE
        )


def publish_request(body: bytes = b"", **fields: Any) -> pb.PublishRequest:
    """Takes the fields of PublishRequest and of its Message, side by side."""
    of_message = pb.Message.DESCRIPTOR.fields_by_name
    message = {name: fields.pop(name) for name in list(fields) if name in of_message}
    return pb.PublishRequest(**{"message": pb.Message(body=body, **message), **fields})


def failures(response: Any) -> dict[int, str]:
    """The index of each failed message of a batch, with the name of its status code."""
    names = {code.value[0]: code.name for code in grpc.StatusCode}
    return {failure.index: names[failure.code] for failure in response.failures}


@dataclass
class Failure:
    details: str = ""


@contextlib.contextmanager
def fails_with(code: str, *words: str) -> Iterator[Failure]:
    """Expects a call to fail with this status, such as "NOT_FOUND", and these words."""
    failure = Failure()
    try:
        yield failure
    except grpc.RpcError as error:
        failure.details = error.details() or ""
        got = f"{error.code().name}: {failure.details}"
        if error.code().name != code or not all(word in failure.details for word in words):
            raise AssertionError(f"expected {code} with {words}, got {got}") from None
    else:
        raise AssertionError(f"expected {code}, but the call succeeded")
