#include "daemon/config/dsn.h"

#include "absl/strings/str_join.h"
#include "tests/unit/config/helpers.h"

namespace sidehare {
namespace {

using std::chrono::seconds;

std::string Read(const std::string& dsn) {
  return absl::StrJoin(ParseDsn(dsn).value(), ", ",
                       [](std::string* out, const BrokerAddress& address) {
                         *out += address.username + " " + address.password +
                                 " " + address.ToString();
                       });
}

TEST(DsnTest, ReadsUrisAsPeopleWriteThem) {
  for (const char* dsn : {"amqp://", "amqp://localhost", "amqp://localhost/",
                          "amqp://localhost//", "amqp://localhost:/%2F/",
                          " AMQP://guest@localhost:5672/%2f?\n"}) {
    EXPECT_EQ(Read(dsn), "guest guest amqp://localhost:5672/%2f") << dsn;
  }
  EXPECT_EQ(Read("amqps://u%3a:p%40:+,%C3%A9@my_host/a%2fb/"),
            "u: p@:+,é amqps://my_host:5671/a%2fb");
  EXPECT_EQ(Read("amqp://u:@[::1]:1/v"), "u  amqp://[::1]:1/v");
}

TEST(DsnTest, ReadsListsOfHosts) {
  for (const char* dsn : {"amqp://u:p@a:1,[::1]/v", "amqp://u:p@a:1, [::1]/v",
                          "amqp://u:p@a:1/v, amqp://u:p@[::1]/v"}) {
    EXPECT_EQ(Read(dsn), "u p amqp://a:1/v, u p amqp://[::1]:5672/v") << dsn;
  }
}

TEST(DsnTest, ParametersOverrideTheOptions) {
  const auto addresses =
      Transport(
          WithOptions(
              "heartbeat: 7s, connect_timeout: 2s",
              "['amqp://a', 'amqp://b?heartbeat=0&connection_timeout=120', "
              "'amqp://c/?connection_timeout=8000']"))
          .connection.addresses;
  ASSERT_EQ(addresses.size(), 3);
  EXPECT_EQ(addresses[0].heartbeat, seconds(7));
  EXPECT_EQ(addresses[0].connect_timeout, seconds(2));
  EXPECT_EQ(addresses[1].heartbeat, seconds(0));
  EXPECT_EQ(addresses[1].connect_timeout, seconds(5));
  EXPECT_EQ(addresses[2].connect_timeout, seconds(8));
}

TEST(DsnTest, MistakesGetAMessageThatNamesTheCause) {
  const auto file = [](const std::string& dsn) { return WithOptions("", dsn); };
  std::string hosts = "amqp://h";
  for (size_t i = 0; i < kMaxHosts; ++i) hosts += ",h";
  ExpectOneErrorEach({
      {file(""), ":3: transports.amqp.dsn: has no value"},
      {file("''"), "is empty"},
      {file("localhost:5672"), "no known scheme"},
      {file("$DSN"), "${NAME}"},
      {file("amqp://h:0"), "port"},
      {file("amqp://h:65536"), "port"},
      {file("amqp://a,,b"), "not a valid URI"},
      {file("amqp://h/%00"), "not a valid URI"},
      {file("amqp://h/%ff"), "UTF-8"},
      {file("amqp://h/%2f/messages"), "more than a virtual host"},
      {file("amqp://h?heartbeat=10s"), "whole seconds"},
      {file("amqp://h?verify=verify_none"), "parameter other than"},
      {file("['amqps://a', 'amqp://b']"), "could drop TLS"},
      {file(hosts), "64 hosts"},
      {file("amqp://h/" + std::string(17000, 'v')), "16KiB"},
  });
}

TEST(DsnTest, NothingAfterANulIsIgnored) {
  EXPECT_FALSE(ParseDsn(std::string("amqp://h/a") + '\0' + "b").ok());
}

TEST(DsnTest, NoErrorShowsAPassword) {
  const ScopedVariable secret("PASSWORD", "s3cret");
  for (const std::string& text :
       {WithOptions("", "amqp://u:s3cret@x@h"),
        WithOptions("", "amqp://u:1/s3cret@h"),
        WithOptions("", "amqp://u:1?s3cret@h"),
        WithOptions("", "amqp://u:1#s3cret@h"),
        WithOptions("", "amqp://u:s3cret%zz@h"),
        WithOptions("", "amqp://u:s3cret"),
        WithOptions("", "http://u:s3cret@h"),
        WithOptions("", "amqp://u:${s3cret!@h"),
        WithOptions("", R"("amqp://u:\s3cret@h")"),
        WithOptions("password: s3cret"),
        WithOptions("heartbeat: '${PASSWORD}'"),
        WithOptions("heartbeat: 'amqp://u:s3cret@h'"),
        WithTop("default_transport: amqp://u:s3cret@h"),
        WithTop("server: {listen: 'amqp://u:s3cret@h:1'}"),
        WithTop("server: {http: 'unix:amqp://u:s3cret@" + std::string(99, 'h') +
                "'}"),
        WithTop(
            "middleware: {validator: {schemas: {a: 'amqp://u:\"s3cret@h'}}}"),
        WithOptions("queues: {q: {type: 'amqp://u:s3cret@h'}}"),
        WithOptions("queues: {'amq.amqp://u:s3cret@h': {}}"),
        WithOptions("queues: {q: {arguments: {'amqp://u:s3cret" +
                    std::string(300, 'x') + "@h': 1}}}"),
        std::string("transports: {amqp: 'amqp://u:s3cret@h'}"),
        std::string("transports: {amqp: {dsn:amqp://u:s3cret@h}}"),
        std::string("transports: {amqp: {dsn: amqp://u:a,s3cret,b@h}}"),
        std::string("transports:\n  amqp://u:s3cret@h:\n")}) {
    EXPECT_THAT(Errors(text), AllOf(Not(IsEmpty()), Not(HasSubstr("s3cret"))));
  }
  EXPECT_THAT(Parsed(WithOptions("password_file: '${PASSWORD}'")).warnings,
              ElementsAre(Not(HasSubstr("s3cret"))));
}

}  // namespace
}  // namespace sidehare
