package io.sidehare;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** How to reach the daemon. The defaults suit one on the same machine. */
public final class Options {
  /** PEM files, and the name in the daemon's certificate. Each may be null. */
  public record Tls(Path caFile, Path certFile, Path keyFile, String serverName) {
    /** With no {@code caFile}, the JVM's roots are trusted. A key is in PKCS #8. */
    public Tls {
      if ((certFile == null) != (keyFile == null)) {
        throw SidehareException.invalid("a client certificate and its key go together; give both");
      }
    }
  }

  String address = "";
  Tls tls;
  String token = "";
  Duration connectTimeout = Duration.ofSeconds(30);
  Duration publishTimeout = Duration.ofSeconds(60);
  int maxBufferedMessages = 10_000;
  long maxBufferedBytes = 32 << 20;

  /**
   * Sets "unix:PATH" or "HOST:PORT". By default it is $SIDEHARE_ADDRESS, or else the first socket
   * that answers in $XDG_RUNTIME_DIR and /run/sidehare.
   */
  public Options address(String address) {
    this.address = address.strip();
    return this;
  }

  /** Turns TLS on. */
  public Options tls(Tls tls) {
    this.tls = Objects.requireNonNull(tls);
    return this;
  }

  /** Sets what the daemon's {@code token_file} holds. */
  public Options token(String token) {
    if (!token.strip().matches("[ -~]*")) {
      throw SidehareException.invalid("the token must be one line of printable ASCII");
    }
    this.token = token.strip();
    return this;
  }

  /** Sets how long calls wait for a daemon that is starting. Default: 30 s. */
  public Options connectTimeout(Duration timeout) {
    positive("connectTimeout", timeout.toMillis());
    connectTimeout = timeout;
    return this;
  }

  /** Sets how long a publish waits for its outcome, across restarts too. Default: 60 s. */
  public Options publishTimeout(Duration timeout) {
    positive("publishTimeout", timeout.toMillis());
    publishTimeout = timeout;
    return this;
  }

  /** Makes publishes wait while this many are unconfirmed. Default: 10,000. */
  public Options maxBufferedMessages(int count) {
    positive("maxBufferedMessages", count);
    maxBufferedMessages = count;
    return this;
  }

  /** Makes publishes wait while this many bytes are unconfirmed. Default: 32 MiB. */
  public Options maxBufferedBytes(long bytes) {
    positive("maxBufferedBytes", bytes);
    maxBufferedBytes = bytes;
    return this;
  }

  List<String> addresses() {
    String given = address.isEmpty() ? environment("SIDEHARE_ADDRESS") : address;
    if (!given.isEmpty()) {
      return List.of(given.startsWith("/") || given.startsWith(".") ? "unix:" + given : given);
    }
    String system = "unix:/run/sidehare/sidehare.sock";
    String folder = environment("XDG_RUNTIME_DIR");
    return folder.isEmpty()
        ? List.of(system)
        : List.of("unix:" + folder + "/sidehare.sock", system);
  }

  static int positive(String name, long value) {
    if (value <= 0) {
      throw SidehareException.invalid(name + " is " + value + "; it must be positive");
    }
    return (int) value;
  }

  private static String environment(String name) {
    return System.getenv().getOrDefault(name, "").strip();
  }
}
