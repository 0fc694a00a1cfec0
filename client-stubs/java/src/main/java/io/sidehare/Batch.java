package io.sidehare;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.sidehare.v1.PublishRequest;
import io.sidehare.v1.PublishStreamRequest;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One PublishStreamRequest, encoded as its messages come. The publisher's lock guards it. */
final class Batch {
  // A batch has one timeout, so its messages are at most this far apart in age.
  static final long MAX_AGE_NANOS = 100_000_000;
  static final int MAX_BYTES = 1 << 20;
  private static final int MAX_MESSAGES = 500;
  private static final int BODY = io.sidehare.v1.Message.BODY_FIELD_NUMBER;
  private static final int ID = io.sidehare.v1.Message.MESSAGE_ID_FIELD_NUMBER;

  final long begun = System.nanoTime();
  final CompletableFuture<Void> done = new CompletableFuture<>();
  final List<Promises.Promise> promises = new ArrayList<>();
  final List<Promises.Promise> exposed = new ArrayList<>();
  // The messages whose failure only a flush can report.
  final BitSet unwatched = new BitSet();
  // Null once it has its outcome.
  byte[] data;
  int size;
  int count;
  boolean everSent;

  Batch(byte[] buffer) {
    data = buffer;
  }

  boolean takes(int bodySize) {
    return count < MAX_MESSAGES
        && bodySize <= MAX_BYTES - size
        && System.nanoTime() - begun < MAX_AGE_NANOS;
  }

  void add(To to, Message message, String id) {
    int inner =
        message.properties.getSerializedSize()
            + CodedOutputStream.computeByteArraySize(BODY, message.body)
            + CodedOutputStream.computeStringSize(ID, id);
    int outer = to.proto.getSerializedSize() + fieldSize(inner);
    int whole = fieldSize(outer);
    if (data.length - size < whole) {
      data = Arrays.copyOf(data, Math.max(size + whole, 2 * size));
    }
    try {
      CodedOutputStream out = CodedOutputStream.newInstance(data, size, whole);
      beginField(out, PublishStreamRequest.MESSAGES_FIELD_NUMBER, outer);
      to.proto.writeTo(out);
      beginField(out, PublishRequest.MESSAGE_FIELD_NUMBER, inner);
      message.properties.writeTo(out);
      out.writeString(ID, id);
      out.writeByteArray(BODY, message.body);
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    size += whole;
    count++;
  }

  InputStream stream() {
    return new Encoded(data, size);
  }

  private static int fieldSize(int length) {
    return 1 + CodedOutputStream.computeUInt32SizeNoTag(length) + length;
  }

  private static void beginField(CodedOutputStream out, int field, int length) throws IOException {
    out.writeTag(field, WireFormat.WIRETYPE_LENGTH_DELIMITED);
    out.writeUInt32NoTag(length);
  }

  /** Lets gRPC copy the bytes in one piece. */
  private static final class Encoded extends ByteArrayInputStream
      implements Drainable, KnownLength {
    Encoded(byte[] data, int size) {
      super(data, 0, size);
    }

    @Override
    public int drainTo(OutputStream target) throws IOException {
      return (int) transferTo(target);
    }
  }
}
