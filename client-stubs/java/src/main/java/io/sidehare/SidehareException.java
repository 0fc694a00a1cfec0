package io.sidehare;

import io.grpc.Status;

/** A failure with a gRPC status code. messaging.proto says when the daemon gives each. */
public final class SidehareException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Status.Code code;

  SidehareException(Status.Code code, String message) {
    this(code, message, null);
  }

  SidehareException(Status.Code code, String message, Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** The kind of failure, such as {@code NOT_FOUND}. */
  public Status.Code code() {
    return code;
  }

  @Override
  public String toString() {
    return "SidehareException: " + code + ": " + getMessage();
  }

  static SidehareException of(Status status) {
    String text = status.getDescription() == null ? "it ended" : status.getDescription();
    Throwable cause = status.getCause();
    return new SidehareException(
        status.getCode(), cause == null ? text : text + ": " + cause.getMessage(), cause);
  }

  static SidehareException invalid(String message) {
    return new SidehareException(Status.Code.INVALID_ARGUMENT, message);
  }

  static SidehareException closed() {
    return new SidehareException(Status.Code.CANCELLED, "the client is closed");
  }

  /** Tells a stream that broke from one that the daemon refused. */
  boolean wentAway() {
    return switch (code) {
      case UNAVAILABLE, CANCELLED, INTERNAL, UNKNOWN -> true;
      default -> false;
    };
  }

  boolean hadNoAnswer() {
    return wentAway() || code == Status.Code.DEADLINE_EXCEEDED;
  }
}
