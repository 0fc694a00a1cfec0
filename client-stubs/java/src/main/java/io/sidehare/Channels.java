package io.sidehare;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.nio.file.Path;

/** Makes gRPC channels. Their callbacks run on Netty's thread, and must not block. */
final class Channels {
  // A fixed window also spares us gRPC's pings to estimate one.
  private static final int FLOW_WINDOW = 4 << 20;

  private Channels() {}

  static ManagedChannel open(String address, Options options) {
    try {
      NettyChannelBuilder builder = builder(address, credentials(options.tls));
      builder.directExecutor().disableRetry().proxyDetector(target -> null);
      builder.maxInboundMessageSize(Integer.MAX_VALUE).flowControlWindow(FLOW_WINDOW);
      if (options.tls != null && options.tls.serverName() != null) {
        builder.overrideAuthority(options.tls.serverName());
      }
      if (!options.token.isEmpty()) {
        Metadata headers = new Metadata();
        headers.put(
            Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
            "Bearer " + options.token);
        builder.intercept(MetadataUtils.newAttachHeadersInterceptor(headers));
      }
      return builder.build();
    } catch (IOException | IllegalArgumentException error) {
      throw SidehareException.invalid(
          "cannot connect to " + Json.quoted(address) + " with these options: " + error);
    }
  }

  private static NettyChannelBuilder builder(String address, ChannelCredentials credentials) {
    if (!address.startsWith("unix:")) {
      return NettyChannelBuilder.forTarget("dns:///" + address, credentials);
    }
    String path = Path.of(address.substring("unix:".length())).toUri().getRawPath();
    var builder = (NettyChannelBuilder) Grpc.newChannelBuilder("unix://" + path, credentials);
    // gRPC sets this option of TCP, and Netty would warn of it on every connection.
    return builder.withOption(ChannelOption.SO_KEEPALIVE, null).overrideAuthority("localhost");
  }

  private static ChannelCredentials credentials(Options.Tls tls) throws IOException {
    if (tls == null) {
      return InsecureChannelCredentials.create();
    }
    TlsChannelCredentials.Builder builder = TlsChannelCredentials.newBuilder();
    if (tls.caFile() != null) {
      builder.trustManager(tls.caFile().toFile());
    }
    if (tls.certFile() != null) {
      builder.keyManager(tls.certFile().toFile(), tls.keyFile().toFile());
    }
    return builder.build();
  }
}
