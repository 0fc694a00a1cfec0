package io.sidehare;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.ByteString;
import java.io.IOException;

/** JSON through Jackson, with the modules that are on the class path. */
final class Json {
  private Json() {}

  /** Jackson is slow to start, so only a program that uses JSON pays for it. */
  private static final class Lazy {
    static final ObjectMapper MAPPER =
        new ObjectMapper()
            .findAndRegisterModules()
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
  }

  static byte[] encode(Object value) {
    try {
      return Lazy.MAPPER.writeValueAsBytes(value);
    } catch (IOException error) {
      throw SidehareException.invalid("cannot write the value as JSON: " + error.getMessage());
    }
  }

  /** No data means null. */
  static <T> T decode(ByteString data, Class<T> type) {
    try {
      return data.isEmpty() ? null : Lazy.MAPPER.readValue(data.toByteArray(), type);
    } catch (IOException error) {
      // Jackson's own text can quote the body.
      throw SidehareException.invalid(
          "the data is not JSON for a "
              + type.getName()
              + " ("
              + error.getClass().getSimpleName()
              + ")");
    }
  }

  static String quoted(String text) {
    return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
  }
}
