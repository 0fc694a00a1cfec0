"""The channel to the daemon."""

import functools
import logging
import os
import pathlib
import time
from typing import Any, Self

import grpc

from sidehare import errors
from sidehare._options import ConnectOptions, Path, Tls, check_names
from sidehare._runtime import Runtime
from sidehare._values import to_seconds
from sidehare.v1 import admin_pb2, admin_pb2_grpc, messaging_pb2_grpc, patterns_pb2_grpc

log = logging.getLogger("sidehare")

RETRY_PAUSE = 0.05
# For calls that the daemon answers at once.
CALL_TIMEOUT = 10.0
# Enough for a busy daemon, and little enough that a frozen one does not hide the next address.
_PROBE_TIMEOUT = 3.0
# All but the first are how gRPC reports a server that drops its calls.
DAEMON_AWAY = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.INTERNAL,
)
NO_ANSWER = (*DAEMON_AWAY, grpc.StatusCode.DEADLINE_EXCEEDED)

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # gRPC's own backoff grows to two minutes, which suits no local daemon.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    # It would keep a copy of what a stream has sent.
    ("grpc.enable_retries", 0),
]
# A stream is read on the thread that asks, which saves a hand-over for each response.
_BLOCKING_OPTIONS = [("SingleThreadedUnaryStream", 1)]


def closed_error() -> errors.SidehareError:
    return errors.FailedPreconditionError("the client is closed")


def _addresses(given: Path | None) -> list[str]:
    if address := os.fspath(given or os.environ.get("SIDEHARE_ADDRESS", "")).strip():
        # gRPC would take a bare path for a host name.
        is_path = isinstance(given, os.PathLike) or address.startswith(("/", "."))
        return [f"unix:{address}" if is_path else address]
    folders = filter(None, [os.environ.get("XDG_RUNTIME_DIR"), "/run/sidehare"])
    return [f"unix:{folder}/sidehare.sock" for folder in folders]


def _read_pem(path: Path | None) -> bytes | None:
    if path is None:
        return None
    pem = pathlib.Path(path).read_bytes()
    if b"-----BEGIN " not in pem:
        raise errors.InvalidArgumentError(f"{os.fspath(path)!r} is not a PEM file")
    return pem


def _credentials(tls: Tls) -> grpc.ChannelCredentials:
    if (tls.cert_file is None) != (tls.key_file is None):
        raise errors.InvalidArgumentError("a client certificate and its key go together; give both")
    return grpc.ssl_channel_credentials(*map(_read_pem, (tls.ca_file, tls.key_file, tls.cert_file)))


class _Authorized:
    """Enough of a channel for a stub, whose calls then carry the token."""

    def __init__(self, channel: Any, metadata: object) -> None:
        self._channel = channel
        self._metadata = metadata

    def __getattr__(self, call_kind: str) -> Any:
        make = getattr(self._channel, call_kind)
        return lambda *method, **codecs: functools.partial(
            make(*method, **codecs), metadata=self._metadata
        )


class Link:
    def __init__(self, runtime: Runtime, address: str, options: ConnectOptions) -> None:
        token = (options.get("token") or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise errors.InvalidArgumentError("the token must be one line of printable ASCII")
        self.runtime = runtime
        self.address = address
        self.metadata = (("authorization", f"Bearer {token}"),) if token else None
        self.connect_timeout = to_seconds(options.get("connect_timeout", 30))
        self.publish_timeout = to_seconds(options.get("publish_timeout", 60))
        # Why the daemon is not in use; empty while it is. The publisher keeps it current.
        self.problem = ""
        self.closed = False
        self._tls = options.get("tls")
        self.channel = self.open_channel(grpc)
        self.messaging = messaging_pb2_grpc.MessagingServiceStub(self.channel)
        self.patterns = patterns_pb2_grpc.PatternServiceStub(self.channel)
        self.admin = admin_pb2_grpc.AdminServiceStub(self.channel)

    @classmethod
    async def open(cls, runtime: Runtime, address: Path | None, options: ConnectOptions) -> Self:
        check_names(options, ConnectOptions)
        started = time.monotonic()
        while True:
            failures = ""
            for candidate in _addresses(address):
                link = cls(runtime, candidate, options)
                try:
                    await link.probe(runtime)
                    return link
                except BaseException as error:
                    link.close()
                    if not isinstance(error, errors.SidehareError) or error.code not in NO_ANSWER:
                        raise
                    failures += f"\n  {candidate!r}: {error}"
            if time.monotonic() - started >= link.connect_timeout:
                raise errors.UnavailableError(
                    "no daemon answers; start it, or give its address, for example in "
                    f"SIDEHARE_ADDRESS{failures}"
                )
            await runtime.sleep(RETRY_PAUSE)

    def open_channel(self, library: Any) -> Any:
        """`library` is grpc or grpc.aio."""
        options: list[Any] = _CHANNEL_OPTIONS + (_BLOCKING_OPTIONS if library is grpc else [])
        if self._tls is None:
            return library.insecure_channel(self.address, options)
        if self._tls.server_name:
            options.append(("grpc.ssl_target_name_override", self._tls.server_name))
        return library.secure_channel(self.address, _credentials(self._tls), options)

    def admin_stub(self, channel: Any) -> admin_pb2_grpc.AdminServiceStub:
        return admin_pb2_grpc.AdminServiceStub(_Authorized(channel, self.metadata))

    async def probe(self, runtime: Runtime) -> None:
        request = admin_pb2.GetStatusRequest()
        await self.call_once(runtime, self.admin.GetStatus, request, _PROBE_TIMEOUT)

    async def call_once(
        self, runtime: Runtime, method: Any, request: Any, timeout: float | None
    ) -> Any:
        if self.closed:
            raise closed_error()
        try:
            return await runtime.unary(method, request, timeout=timeout, metadata=self.metadata)
        except grpc.RpcError as error:
            raise errors.from_rpc(error) from None

    async def call(self, method: Any, request: Any, timeout: float | None = None) -> Any:
        """Waits for a daemon that is away, and calls again if it went away meanwhile."""
        started = time.monotonic()
        patience = self.connect_timeout if timeout is None else min(self.connect_timeout, timeout)
        while True:
            left = None if timeout is None else started + timeout - time.monotonic()
            try:
                if self.problem and not self.closed:
                    raise errors.UnavailableError(f"the daemon is away: {self.problem}")
                return await self.call_once(self.runtime, method, request, left)
            except errors.UnavailableError:
                if time.monotonic() + RETRY_PAUSE >= started + patience:
                    raise
            await self.runtime.sleep(RETRY_PAUSE)

    def close(self) -> None:
        self.closed = True
        self.channel.close()
