"""A class for each status that the daemon answers with."""

from collections.abc import Mapping, Sequence

import grpc


class SidehareError(Exception):
    code = grpc.StatusCode.INTERNAL


class InvalidArgumentError(SidehareError):
    """AMQP cannot carry it, or middleware refused it."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFoundError(SidehareError):
    """There is no such queue, exchange, transport, bus or route."""

    code = grpc.StatusCode.NOT_FOUND


class FailedPreconditionError(SidehareError):
    """For a publish: no queue took it, or the client is closed."""

    code = grpc.StatusCode.FAILED_PRECONDITION


class PermissionDeniedError(SidehareError):
    """The broker refused the daemon's user."""

    code = grpc.StatusCode.PERMISSION_DENIED


class UnauthenticatedError(SidehareError):
    """The daemon refused our token."""

    code = grpc.StatusCode.UNAUTHENTICATED


class ResourceExhaustedError(SidehareError):
    """The queue is full, or the daemon's buffer is."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class AbortedError(SidehareError):
    """The `sync` transport's consumer refused it."""

    code = grpc.StatusCode.ABORTED


class UnavailableError(SidehareError):
    """The daemon or the broker is away. A publish was not sent."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(SidehareError):
    """The outcome is unknown, so trying again may duplicate the message."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


class ResponderError(SidehareError):
    """The handler of a request or query failed, with this text."""

    code = grpc.StatusCode.UNKNOWN


_BY_CODE = {kind.code.value[0]: kind for kind in SidehareError.__subclasses__()}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class PublishManyError(SidehareError):
    """Some messages failed, and all others were confirmed. `code` is the first failure's."""

    def __init__(self, failures: Mapping[int, SidehareError], message_ids: Sequence[str]) -> None:
        index = min(failures)
        super().__init__(
            f"{len(failures)} of {len(message_ids)} messages failed; "
            f"the first, at index {index}: {failures[index]}"
        )
        self.code = failures[index].code
        self.failures = failures
        self.message_ids = message_ids


def from_status(code: int, text: str) -> SidehareError:
    error = _BY_CODE.get(code, SidehareError)(text)
    error.code = _CODES.get(code, SidehareError.code)
    return error


def from_rpc(error: grpc.RpcError) -> SidehareError:
    """The typed form of what a generated stub raised."""
    return from_status(error.code().value[0], error.details() or "")
