package io.sidehare;

/** Works on one delivery. */
@FunctionalInterface
public interface Handler<T> {
  /** Returning acks. Whatever is thrown is logged and retried, with its text as the reason. */
  void handle(T delivery) throws Exception;
}
