#include "daemon/model/topology.h"
#include "tests/unit/config/helpers.h"

namespace sidehare {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

std::string WithQueue(const std::string& keys) {
  return WithOptions("queues: {q: {" + keys + "}}");
}

std::string AsFailureTransport(const std::string& text) {
  return text + "failure_transport: amqp\n";
}

v1::Queue OnlyQueue(const std::string& text) {
  return Transport(text).topology.queues().at(0);
}

TEST(TransportConfigTest, QueuesInheritWhatTheyDoNotSet) {
  const TransportConfig transport =
      Transport(WithOptions("queues: {q: {retry_strategy: {delay: 1m}}}, "
                            "prefetch: 5, auto_setup: false") +
                "    retry_strategy: {max_retries: 7, multiplier: 1.5, "
                "on_exhausted: discard}");
  const QueueSettings& settings = transport.SettingsFor("q");
  EXPECT_EQ(settings.prefetch, 5);
  EXPECT_EQ(settings.retry.max_retries, 7);
  EXPECT_TRUE(settings.retry.discard_when_exhausted);
  EXPECT_EQ(settings.retry.backoff, (Backoff{minutes(1), 1.5, minutes(1)}));
  EXPECT_EQ(transport.SettingsFor("other").retry.backoff.delay, seconds(1));
  EXPECT_FALSE(transport.topology.queues(0).auto_setup());
}

TEST(TransportConfigTest, ReadsTheConnection) {
  const TransportConfig transport = Transport(WithOptions(
      "auth: external, connection_name: me, reconnect: {delay: 2s}, "
      "publish_timeout: 3s, reply_timeout: 4s, "
      "tls: {ca_file: /a, cert_file: /c, key_file: /k, server_name: s}",
      "amqps://h"));
  EXPECT_TRUE(transport.connection.external_auth);
  EXPECT_EQ(transport.connection.name, "me");
  EXPECT_EQ(transport.connection.reconnect,
            (Backoff{seconds(2), 2, seconds(30)}));
  EXPECT_EQ(transport.connection.tls, (BrokerTls{"/a", "/c", "/k", "s"}));
  EXPECT_EQ(transport.publish_timeout, seconds(3));
  EXPECT_EQ(transport.reply_timeout, seconds(4));
  EXPECT_THAT(Transport(WithTop("")).connection.name,
              testing::StartsWith("sidehare@"));
}

TEST(TransportConfigTest, ArgumentsKeepTheirYamlTypes) {
  const ScopedVariable number("N", "5");
  const Arguments arguments = OnlyQueue(R"(
transports:
  amqp:
    dsn: amqp://h
    options:
      queues:
        q:
          arguments:
            x-max-length: ${N}
            x-message-ttl: "6"
            variable: ${N}
            quoted: "5"
            tagged: !!str 5
            int: -5
            hex: 0x10
            real: 1.5
            flag: True
            word: yes
            date: 2024-01-02
            void:
            nested: [1, {a: b}]
)")
                                  .arguments();
  EXPECT_EQ(arguments.at("x-max-length").int_value(), 5);
  EXPECT_EQ(arguments.at("x-message-ttl").int_value(), 6);
  for (const char* text : {"variable", "quoted", "tagged"}) {
    EXPECT_EQ(arguments.at(text).string_value(), "5") << text;
  }
  EXPECT_EQ(arguments.at("int").int_value(), -5);
  EXPECT_EQ(arguments.at("hex").int_value(), 16);
  EXPECT_EQ(arguments.at("real").double_value(), 1.5);
  EXPECT_TRUE(arguments.at("flag").bool_value());
  EXPECT_EQ(arguments.at("word").string_value(), "yes");
  EXPECT_EQ(arguments.at("date").string_value(), "2024-01-02");
  EXPECT_EQ(arguments.at("void").kind_case(), v1::Value::KIND_NOT_SET);
  EXPECT_EQ(arguments.at("nested")
                .list_value()
                .values()
                .at(1)
                .table_value()
                .fields()
                .at("a")
                .string_value(),
            "b");
}

TEST(TransportConfigTest, MainExchangeMayReferToOneOfExchanges) {
  const TransportConfig transport = Transport(
      WithOptions("queues: {q: {binding_keys: a.#}}, exchange: {name: e}, "
                  "exchanges: {e: {type: Topic, allow_unroutable: true}}"));
  EXPECT_EQ(transport.default_exchange, "e");
  EXPECT_TRUE(transport.allow_unroutable.at("e"));
  ASSERT_EQ(transport.topology.exchanges_size(), 1);
  EXPECT_EQ(transport.topology.exchanges(0).type(), "topic");
  const v1::Binding& binding = transport.topology.queues(0).bindings().at(0);
  EXPECT_EQ(binding.exchange(), "e");
  EXPECT_EQ(binding.key(), "a.#");
}

TEST(TransportConfigTest, LongAckTimeoutRaisesTheBrokersConsumerTimeout) {
  const std::string text = WithOptions(
      "ack_timeout: 2h, queues: {a: , b: {ack_timeout: 25m}, c: {type: "
      "stream}, d: {arguments: {x-consumer-timeout: 9000000}}}");
  const auto queues = Transport(text).topology.queues();
  EXPECT_EQ(queues.at(0).arguments().at("x-consumer-timeout").int_value(),
            7500000);
  EXPECT_TRUE(queues.at(1).arguments().empty());
  EXPECT_TRUE(queues.at(2).arguments().empty());
  EXPECT_EQ(queues.at(3).arguments().at("x-consumer-timeout").int_value(),
            9000000);
  EXPECT_THAT(
      Parsed(text).warnings,
      ElementsAre(AllOf(HasSubstr(":4: transports.amqp.options.ack_timeout: "),
                        HasSubstr("consumer_timeout = 7500000"))));

  const std::string memory =
      WithOptions("ack_timeout: 2h, queues: {a: }", "in-memory://");
  EXPECT_TRUE(OnlyQueue(memory).arguments().empty());
  EXPECT_THAT(Parsed(memory).warnings, IsEmpty());
}

TEST(TransportConfigTest, FailureQueueKeepsItsMessages) {
  const v1::Queue queue = OnlyQueue(AsFailureTransport(WithQueue("")));
  EXPECT_EQ(queue.type(), "quorum");
  EXPECT_EQ(queue.arguments().at("x-delivery-limit").int_value(), 2147483647);
  const v1::Queue classic =
      OnlyQueue(AsFailureTransport(WithQueue("type: classic")));
  EXPECT_EQ(classic.type(), "classic");
  EXPECT_TRUE(classic.arguments().empty());
}

TEST(TransportConfigTest, RefusesWhatCannotWork) {
  ExpectOneErrorEach({
      {"transports: {a: }", "has no dsn"},
      {"transports: {a: {options: {}}}", "a.dsn: is missing"},
      {"transports: {sync: {dsn: 'sync://'}}", "built in"},
      {WithOptions("heartbeat: 5s", "in-memory://"), "is for a broker"},
      {WithOptions("heartbeat: 500ms"), "whole seconds"},
      {WithOptions("tls: {ca_file: a}"), "no effect with amqp://"},
      {WithOptions("tls: {cert_file: a}", "amqps://h"), "key_file: is missing"},
      {WithOptions("auth: external", "amqps://h"),
       "needs a client certificate"},
      {WithOptions("reconnect: {delay: 5s, max_delay: 1s}"),
       "less than the delay"},
      {WithOptions("exchange: {type: topic}"), "exchange.name: is missing"},
      {WithOptions("exchange: {name: ''}"), "is empty"},
      {WithOptions("exchange: {name: e, internal: true}"), "is internal"},
      {WithOptions("exchange: {name: e, type: topic}, exchanges: {e: }"),
       "under `exchanges` too"},
      {WithOptions("exchanges: {'': }"), "has no name"},
      {WithOptions("exchanges: {e: {type: topci}}"), "did you mean \"topic\""},
      {WithOptions("queues: {'': {exclusive: true}}"), "needs a name"},
      {WithOptions("queues: {sidehare.due: }"), "holds retries"},
      {WithOptions("exchange: {name: e}, queues: {q: {binding_keys: 'a, b'}}"),
       "put it in [ ]"},
      {WithQueue("type: quorum, exclusive: true"), "cannot be exclusive"},
      {WithQueue("binding_keys: [a]"), "no exchange to bind to"},
      {WithQueue("binding_keys: "), "\"#\" in quotes"},
      {WithQueue("bindings: [{key: a}]"), "bindings[0].exchange: is missing"},
      {WithQueue("bindings: [{exchange: e, key: }]"), "key: has no value"},
      {WithQueue("arguments: {x-message-ttl: 5s}"),
       "arguments.x-message-ttl: "},
      {WithQueue("arguments: {x-max-length: 100,000}"), "without commas"},
      {WithQueue("arguments: {a: 010}"), "may be octal"},
      {WithQueue("arguments: {a: 99999999999999999999}"), "64 bits"},
      {AsFailureTransport(WithOptions("queues: {a: , b: }")), "several queues"},
      {AsFailureTransport(WithQueue("auto_delete: true")),
       "cannot be exclusive, auto-delete"},
  });
}

TEST(TransportConfigTest, OneWrongValueCausesNoSecondError) {
  ExpectOneErrorEach({
      {WithQueue("arguments: {x-dead-letter-exchange: 1, "
                 "x-dead-letter-routing-key: k}"),
       "must be a string"},
      {WithQueue("arguments: {x-dead-letter-exchange: '${UNSET_}', "
                 "x-dead-letter-routing-key: k}"),
       "UNSET_"},
  });
}

TEST(TransportConfigTest, WarnsOfWhatWorksButSurprises) {
  const std::pair<std::string, std::string> cases[] = {
      {WithQueue("durable: false"), "RabbitMQ 4.3"},
      {WithQueue("arguments: {x-delivery-limit: -1}"), "drops a message"},
      {WithQueue("arguments: {x-consumer-timeout: 1000}"),
       "raise it to 1800000"},
      {WithOptions("exchange: {name: e}, queues: {q: {binding_keys: [a.*]}}"),
       "type: topic"},
  };
  for (const auto& [text, words] : cases) {
    EXPECT_THAT(Parsed(text).warnings, ElementsAre(HasSubstr(words)));
  }
}

}  // namespace
}  // namespace sidehare
