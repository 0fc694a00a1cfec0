#include <filesystem>

#include "daemon/config/listen_address.h"
#include "tests/unit/config/helpers.h"

namespace sidehare {
namespace {

std::string WithServer(const std::string& keys) {
  return WithTop("server: {" + keys + "}");
}

TEST(ServerConfigTest, DefaultAddressFollowsTheEnvironment) {
  const ScopedVariable address("SIDEHARE_ADDRESS", nullptr);
  const ScopedVariable runtime("XDG_RUNTIME_DIR", nullptr);
  const auto listen = [] { return Parsed(WithTop("")).server.listen; };
  EXPECT_THAT(listen(), ElementsAre("unix:/run/sidehare/sidehare.sock"));
  runtime.Set("/run/user/1");
  EXPECT_THAT(listen(), ElementsAre("unix:/run/user/1/sidehare.sock"));
  EXPECT_EQ(DefaultAddresses().back(), "unix:/run/sidehare/sidehare.sock");
  address.Set("localhost:1");
  EXPECT_THAT(listen(), ElementsAre("localhost:1"));
  address.Set("0.0.0.0:1");
  EXPECT_THAT(Errors(WithTop("")), HasSubstr("needs TLS"));
  address.Set("nonsense");
  EXPECT_THAT(Errors(WithTop("")), HasSubstr("$SIDEHARE_ADDRESS"));
}

TEST(ServerConfigTest, LocalListenersNeedNoTls) {
  EXPECT_THAT(
      Parsed(WithServer(
                 "listen: ['unix:///a', 'unix:b', '127.1.2.3:1', '[::1]:1']"))
          .server.listen,
      ElementsAre("unix:/a",
                  "unix:" + std::filesystem::absolute("config/b").string(),
                  "127.1.2.3:1", "[::1]:1"));
}

TEST(ServerConfigTest, ListenerBeyondLoopbackNeedsTlsAndAuthentication) {
  for (const std::string address :
       {":1", "0.0.0.0:1", "[::]:1", "192.0.2.1:1", "127.example.com:1"}) {
    const auto errors = [&](const std::string& keys) {
      return Errors(WithServer("listen: '" + address + "', " + keys));
    };
    for (const char* keys :
         {"", "token_file: t", "tls: {cert_file: c, key_file: k}"}) {
      EXPECT_THAT(errors(keys), HasSubstr("needs TLS and authentication"));
    }
    EXPECT_EQ(errors("token_file: t, tls: {cert_file: c, key_file: k}"), "");
    EXPECT_EQ(errors("tls: {cert_file: c, key_file: k, client_ca_file: a}"),
              "");
  }
}

TEST(ServerConfigTest, ReadsSizesAndModes) {
  const ServerConfig server =
      Parsed(
          WithServer(
              "max_message_size: 2048, max_buffered: 1.5 MiB, max_unsettled: "
              "1Gi, socket_mode: 0640, shutdown_timeout: 1m30s, http: ':1'"))
          .server;
  EXPECT_EQ(server.max_message_size, 2048);
  EXPECT_EQ(server.max_buffered, 3 << 19);
  EXPECT_EQ(server.max_unsettled, 1 << 30);
  EXPECT_EQ(server.socket_mode, 0640);
  EXPECT_EQ(server.shutdown_timeout, std::chrono::seconds(90));
  EXPECT_EQ(server.http, "0.0.0.0:1");
}

TEST(ServerConfigTest, RefusesWhatCannotWork) {
  ExpectOneErrorEach({
      {WithServer("listen: 7672"), "not an address"},
      {WithServer("listen: '::1:7672'"), "not an address"},
      {WithServer("listen: 'localhost:65536'"), "not an address"},
      {WithServer("listen: 'unix:/" + std::string(107, 'p') + "'"),
       "allows 107"},
      {WithServer("listen: 'unix:" + std::string(105, 'p') + "'"),
       "allows 107"},
      {WithServer("listen: ['unix:/a', 'unix:///a']"),
       "listen[1]: is listed twice"},
      {WithServer("listen: 'localhost:1', http: 'localhost:1'"),
       "port of its own"},
      {WithServer("http: 'unix:/a'"), "cannot be a Unix socket"},
      {WithServer("socket_mode: 432"), "octal"},
      {WithServer("socket_mode: '0680'"), "octal"},
      {WithServer("tls: {cert_file: c}"), "key_file: is missing"},
      {WithServer("token_file: ''"), "is empty"},
      {WithServer("max_message_size: 2MiB, max_buffered: 1MiB"),
       "cannot hold one message"},
  });
}

TEST(ServerConfigTest, WarnsOfATokenThatGuardsNothing) {
  EXPECT_THAT(
      Parsed(WithServer("listen: 'unix:/a', token_file: reference.yaml"))
          .warnings,
      ElementsAre(HasSubstr(":2: server.token_file: applies to TCP only")));
}

}  // namespace
}  // namespace sidehare
