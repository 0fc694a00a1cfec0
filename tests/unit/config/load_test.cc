#include "tests/unit/config/helpers.h"

namespace sidehare {
namespace {

using std::chrono::seconds;
using ::testing::Pair;

constexpr char kTwoTransports[] =
    "transports: {b: {dsn: 'amqp://h'}, a: {dsn: 'in-memory://'}}\n";

TEST(LoadTest, OnlyADsnIsRequired) {
  const Config config = Parsed(WithTop(""));
  EXPECT_EQ(config.default_transport, "amqp");
  EXPECT_THAT(config.buses, ElementsAre(Pair("default", IsEmpty())));
  EXPECT_FALSE(config.reactive_commons.has_value());
  EXPECT_THAT(config.warnings, IsEmpty());
}

TEST(LoadTest, NeitherOfTwoTransportsIsTheDefault) {
  EXPECT_EQ(Parsed(kTwoTransports).default_transport, "");
}

TEST(LoadTest, ReadsBusesAndRouting) {
  const Config config = Parsed(std::string(kTwoTransports) + R"(
default_bus: main
buses: {main: {middleware: [validator, logger]}, plain: ~}
routing: {"metrics.#": a, cache.Cleared: sync}
)");
  EXPECT_EQ(config.default_bus, "main");
  EXPECT_THAT(config.buses,
              ElementsAre(Pair("main", ElementsAre("validator", "logger")),
                          Pair("plain", IsEmpty())));
  EXPECT_THAT(config.routing, ElementsAre(Pair("cache.Cleared", "sync"),
                                          Pair("metrics.#", "a")));
  EXPECT_EQ(config.transports.at("a").kind, TransportKind::kMemory);
  EXPECT_THAT(config.warnings, IsEmpty());
}

TEST(LoadTest, ReadsLogAndMiddleware) {
  const Config config = Parsed(WithTop(R"(
log: {level: WARN, format: json}
buses: {b: {middleware: [mine, validator]}}
middleware:
  mine: {address: "unix:/m", timeout: 2s}
  validator: {schemas: {t: schemas/order-created.json}}
)"));
  EXPECT_EQ(config.log.level, LogLevel::kWarn);
  EXPECT_EQ(config.log.format, LogFormat::kJson);
  EXPECT_EQ(config.middleware.remote.at("mine"),
            (RemoteMiddlewareConfig{"unix:/m", seconds(2)}));
  EXPECT_THAT(config.middleware.schemas.at("t"),
              testing::MatchesRegex("/.*/config/schemas/order-created.json"));
}

TEST(LoadTest, ReadsReactiveCommons) {
  EXPECT_EQ(Parsed(WithTop("reactive_commons: {app_name: a}")).reactive_commons,
            (ReactiveCommonsConfig{
                .app_name = "a", .transport = "amqp", .bus = "default"}));
  EXPECT_EQ(Parsed(std::string(kTwoTransports) + R"(
buses: {c: }
reactive_commons: {
  app_name: a, transport: b, bus: c, domain_events_exchange: d,
  direct_messages_exchange: e, global_reply_exchange: f, prefetch: 1,
  reply_timeout: 2s, unhandled_timeout: 3s, persistent_events: false,
  persistent_commands: false, persistent_queries: true, dlq_retry: true,
  retry_delay: 4s, queue_type: quorum, delayed_commands: true, max_retries: 8,
  max_length_bytes: {events: 5, commands: 6, queries: 7}}
)")
                .reactive_commons,
            (ReactiveCommonsConfig{
                "a",        "b",        "c",   "d",   "e",  "f",  1,
                seconds(2), seconds(3), false, false, true, true, seconds(4),
                "quorum",   5,          6,     7,     true, 8}));
}

TEST(LoadTest, NameThatRefersToNothingIsAnErrorWithItsLine) {
  ExpectOneErrorEach({
      {WithTop("routing:\n  a.b: amq"),
       R"(:3: routing.a.b: there is no transport "amq"; did you mean "amqp"?)"},
      {WithTop("default_transport: sync"),
       ":2: default_transport: there is no"},
      {WithTop("failure_transport: x"), ":2: failure_transport: there is no"},
      {WithTop("default_bus: x"), ":2: default_bus: there is no bus"},
      {WithTop("buses:\n  b:\n    middleware:\n    - logger\n    - loger"),
       ":6: buses.b.middleware[1]: there is no middleware"},
      {WithTop("reactive_commons: {app_name: a, bus: x}"), "there is no bus"},
      {WithTop("reactive_commons: {app_name: a, transport: x}"),
       "there is no transport"},
  });
}

TEST(LoadTest, RefusesWhatCannotWork) {
  ExpectOneErrorEach({
      {WithTop("namespace: amq"), "reserves"},
      {WithTop("namespace: " + std::string(250, 'n')), "AMQP allows 255"},
      {WithTop("middleware: {mine: }"), "has no address"},
      {WithTop("middleware: {logger: {address: 'unix:/a'}}"), "unknown key"},
      {WithTop("middleware: {validator: {schemas: {t: absent.json}}}"),
       "absent.json\": No such file"},
      {WithTop("reactive_commons: {dlq_retry: true}"), "app_name: is missing"},
      {WithTop("reactive_commons: {app_name: " + std::string(220, 'a') + "}"),
       "at most 219"},
      {WithTop("reactive_commons: {app_name: a, direct_messages_exchange: "
               "domainEvents}"),
       "name of its own"},
      {std::string(kTwoTransports) + "reactive_commons: {app_name: a}",
       "several transports"},
  });
}

TEST(LoadTest, WarnsOfWhatWorksButSurprises) {
  EXPECT_THAT(Parsed(std::string(kTwoTransports) + R"(failure_transport: a
middleware:
  validator: {schemas: {t: schemas/order-created.json}}
  far: {address: "192.0.2.1:1"}
)")
                  .warnings,
              ElementsAre(HasSubstr("lost when the daemon exits"),
                          HasSubstr("no bus runs the validator"),
                          HasSubstr("without TLS")));
}

}  // namespace
}  // namespace sidehare
