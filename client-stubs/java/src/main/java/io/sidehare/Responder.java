package io.sidehare;

/** Answers one request or query. */
@FunctionalInterface
public interface Responder<T, R> {
  /** Returns the answer. Whatever is thrown is logged, and the caller gets its text. */
  R answer(T request) throws Exception;
}
