package io.sidehare;

import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import io.sidehare.v1.AckStreamRequest;
import io.sidehare.v1.AckStreamResponse;
import io.sidehare.v1.MessagingServiceGrpc;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Sends every ack of a client on one stream. The first ack opens it, also after a flush or a
 * failure has ended one.
 */
final class Acks {
  private final Link link;
  private Stream open;
  private CompletableFuture<Void> allEnded = CompletableFuture.completedFuture(null);

  Acks(Link link) {
    this.link = link;
  }

  /** The origin is abandoned if its acks may have been lost. */
  synchronized void send(Origin from, AckStreamRequest request) {
    boolean fresh = open == null;
    Stream stream = fresh ? new Stream() : open;
    stream.senders.add(from);
    if (fresh) {
      open = stream;
      allEnded = CompletableFuture.allOf(allEnded, stream.ended);
      stream.call.start(stream, new Metadata());
      stream.call.request(Integer.MAX_VALUE);
    }
    stream.call.sendMessage(request);
  }

  /** Completes when the daemon has applied all acks so far, which only the stream's end tells. */
  synchronized CompletableFuture<Void> flush() {
    if (open != null) {
      open.call.halfClose();
      open = null;
    }
    return allEnded;
  }

  private final class Stream extends ClientCall.Listener<AckStreamResponse> {
    final ClientCall<AckStreamRequest, AckStreamResponse> call =
        link.newCall(MessagingServiceGrpc.getAckStreamMethod(), null);
    final Set<Origin> senders = new HashSet<>();
    final CompletableFuture<Void> ended = new CompletableFuture<>();

    @Override
    public void onClose(Status status, Metadata trailers) {
      synchronized (Acks.this) {
        if (open == this) {
          open = null;
        }
      }
      // A call that fails at once closes inside send, under its locks.
      Link.CALLBACKS.execute(
          () -> {
            if (!status.isOk()) {
              senders.forEach(sender -> sender.abandonOn(SidehareException.of(status)));
            }
            ended.complete(null);
          });
    }
  }
}
