#include "daemon/transport/memory/broker.h"
#include "tests/unit/memory/fixture.h"

namespace sidehare {
namespace {

using RoutingTest = MemoryTest;

std::string Bound(const std::string& queue, const std::string& exchange,
                  const std::string& key, const std::string& arguments = "") {
  return "queues { name: '" + queue + "' bindings { exchange: '" + exchange +
         "' key: '" + key + "'" + arguments + " } } ";
}

TEST_F(RoutingTest, BuiltInExchangesRouteByTheirType) {
  Open(Bound("direct", "amq.direct", "a.*") + Bound("all", "amq.fanout", "x") +
       Bound("topic", "amq.topic", "a.*") + Bound("topic", "amq.topic", "a.b"));
  EXPECT_EQ(Publish("amq.direct", "a.*", "1"), Code::kOk);
  EXPECT_EQ(Publish("amq.direct", "a.b", "2"), Code::kFailedPrecondition);
  EXPECT_EQ(Publish("amq.direct", "a.b", "2", "", false), Code::kOk);
  EXPECT_EQ(Publish("amq.topic", "a.b", "3"), Code::kOk);
  EXPECT_EQ(Publish("amq.topic", "a.c", "4"), Code::kOk);
  EXPECT_EQ(Publish("amq.topic", "a.b.c", "5"), Code::kFailedPrecondition);
  EXPECT_EQ(Publish("amq.fanout", "any", "6"), Code::kOk);
  EXPECT_EQ(Publish("missing", "", "7"), Code::kNotFound);
  EXPECT_EQ(Publish("", "missing", "8"), Code::kFailedPrecondition);
  EXPECT_EQ(Drain("direct"), Strings({"1"}));
  EXPECT_EQ(Drain("topic"), Strings({"3", "4"}));
  EXPECT_EQ(Drain("all"), Strings({"6"}));
}

TEST_F(RoutingTest, HeadersMatchByValueWhateverTheWidth) {
  const std::string wanted =
      Argument("n", 1) + Argument("s", "v") + Argument("x-not", "compared");
  Open(Bound("all", "amq.headers", "", wanted) +
       Bound("any", "amq.headers", "", wanted + Argument("x-match", "any")) +
       Bound("x", "amq.headers", "",
             wanted + Argument("x-match", "all-with-x")));
  const std::string n = "headers { key: 'n' value { int32_value: 1 } }";
  const std::string s = "headers { key: 's' value { string_value: 'v' } }";
  EXPECT_EQ(Publish("amq.headers", "", "both", n + s), Code::kOk);
  EXPECT_EQ(Publish("amq.headers", "", "one", n), Code::kOk);
  EXPECT_EQ(Publish("amq.headers", "", "none"), Code::kFailedPrecondition);
  EXPECT_EQ(Drain("all"), Strings({"both"}));
  EXPECT_EQ(Drain("any"), Strings({"both", "one"}));
  EXPECT_EQ(Count("x"), 0);
}

TEST_F(RoutingTest, ACycleOfExchangesDeliversOnce) {
  Open(
      "exchanges { name: 'a' type: 'fanout' bindings { exchange: 'b' } }"
      "exchanges { name: 'b' type: 'fanout' internal: true"
      "            bindings { exchange: 'a' } }" +
      Bound("q", "a", "") + Bound("q", "b", ""));
  EXPECT_EQ(Publish("a", "", "1"), Code::kOk);
  EXPECT_EQ(Publish("b", "", "2"), Code::kPermissionDenied);
  EXPECT_EQ(Drain("q"), Strings({"1"}));
}

TEST_F(RoutingTest, TheAlternateExchangeGetsOnlyWhatNoBindingTakes) {
  Open("exchanges { name: 'e'" + Argument("alternate-exchange", "amq.fanout") +
       "}" + Bound("q", "e", "k") + Bound("rest", "amq.fanout", ""));
  EXPECT_EQ(Publish("e", "k", "1"), Code::kOk);
  EXPECT_EQ(Publish("e", "other", "2"), Code::kOk);
  EXPECT_EQ(Drain("rest"), Strings({"2"}));
}

TEST_F(RoutingTest, CcAndBccAddKeysAndBccIsHidden) {
  Open("queues { name: 'a' } queues { name: 'b' } queues { name: 'c' }");
  Publish("", "a", "1", R"pb(
    headers {
      key: "CC"
      value { list_value { values { string_value: "b" } } }
    }
    headers {
      key: "BCC"
      value { list_value { values { string_value: "c" } } }
    }
  )pb");
  EXPECT_EQ(Count("a") + Count("b"), 2);
  const Reader& reader = Subscribe("c");
  EXPECT_NE(reader.PropertiesOf(0).Find("CC"), nullptr);
  EXPECT_EQ(reader.PropertiesOf(0).Find("BCC"), nullptr);
  EXPECT_EQ(reader.deliveries[0].routing_key, "a");
}

TEST_F(RoutingTest, FirstUseMakesAnyQueueButTheDaemonsOwn) {
  Fill("jobs", {"1"});
  for (const char* name :
       {"sidehare.gen.x", "ns.wait.50", "ns.due", "q.parked", "", "amq.x"}) {
    EXPECT_EQ(Publish("", name, "2"), Code::kFailedPrecondition) << name;
  }
  EXPECT_EQ(Subscribe("fresh").starts, 1);
  // Only the first declaration may differ from what was made.
  EXPECT_EQ(Declare("queues { name: 'jobs' type: 'quorum' }"), Code::kOk);
  EXPECT_EQ(Declare("queues { name: 'jobs' }"), Code::kFailedPrecondition);
  EXPECT_EQ(Drain("jobs"), Strings({"1"}));
}

TEST_F(RoutingTest, QueuesMadeOnFirstUseAreBounded) {
  for (size_t i = 0; i < memory::kMaxFirstUseQueues; ++i) {
    ASSERT_EQ(Publish("", std::to_string(i), ""), Code::kOk);
  }
  EXPECT_EQ(Publish("", "more", ""), Code::kResourceExhausted);
  EXPECT_EQ(*DeleteQueue("0", /*force=*/true), 1);
  EXPECT_EQ(Publish("", "more", ""), Code::kOk);
}

TEST_F(RoutingTest, RefusesConflictsAndWhatItCannotHonour) {
  Open("exchanges { name: 'e' } queues { name: 'q' }");
  for (const auto& [topology, code] : std::vector<std::pair<std::string, Code>>{
           {"exchanges { name: 'e' } queues { name: 'q' type: 'classic' }",
            Code::kOk},
           {"queues { name: 'q' type: 'quorum' auto_setup: false }", Code::kOk},
           {"queues { name: 'new' auto_setup: false }", Code::kNotFound},
           {"exchanges { name: 'new' auto_setup: false }", Code::kNotFound},
           {Bound("q", "new", ""), Code::kNotFound},
           {"exchanges { name: 'e' type: 'topic' }", Code::kFailedPrecondition},
           {"queues { name: 'q'" + Argument("x-max-length", 1) + "}",
            Code::kFailedPrecondition},
           {"exchanges { name: 'new' type: 'x-delayed-message' }",
            Code::kInvalidArgument},
           {"exchanges { name: 'new'" + Argument("hash-header", "h") + "}",
            Code::kInvalidArgument},
           {"queues { name: 'new'" + Argument("x-delivery-limit", 1) + "}",
            Code::kInvalidArgument},
           {"queues { name: 'new'" + Argument("x-unheard-of", 1) + "}",
            Code::kInvalidArgument},
       }) {
    EXPECT_EQ(Declare(topology), code) << topology;
  }
  EXPECT_EQ(Count("new"), -1);
}

TEST_F(RoutingTest, ABindingHealsWhenItsExchangeComes) {
  Open(Bound("q", "late", "k"));
  EXPECT_EQ(Describe().state(), v1::TRANSPORT_STATE_DECLARING);
  EXPECT_THAT(Describe().problems(0), testing::HasSubstr("\"late\""));
  EXPECT_EQ(Count("q"), 0);
  transport_->Maintain("other", TopologyOf("exchanges { name: 'late' }"));
  EXPECT_EQ(Describe().state(), v1::TRANSPORT_STATE_READY);
  EXPECT_EQ(Publish("late", "k", "1"), Code::kOk);
}

TEST_F(RoutingTest, AutoDeleteExchangesGoWithTheirLastBinding) {
  Open(
      "exchanges { name: 'a' auto_delete: true }"
      "exchanges { name: 'b' auto_delete: true bindings { exchange: 'a' } }" +
      Bound("q", "b", "") + Bound("q", "b", "k"));
  v1::UnbindRequest request;
  request.set_queue("q");
  request.mutable_binding()->set_exchange("b");
  const auto expect_ok = [](const absl::Status& s) { EXPECT_TRUE(s.ok()); };
  transport_->Unbind(request, expect_ok);
  EXPECT_EQ(Publish("a", "", "1"), Code::kFailedPrecondition);
  request.mutable_binding()->set_key("k");
  transport_->Unbind(request, expect_ok);
  EXPECT_EQ(Publish("a", "", "1"), Code::kNotFound);
}

TEST_F(RoutingTest, DeletingWhatIsInUseNeedsForce) {
  Declare("exchanges { name: 'e' }" + Bound("q", "e", ""), /*keep=*/true);
  Fill("q", {"1"});
  std::vector<Code> codes;
  const auto note = [&](const absl::Status& s) { codes.push_back(s.code()); };
  transport_->DeleteExchange("e", /*force=*/false, note);
  transport_->DeleteExchange("amq.topic", /*force=*/true, note);
  transport_->DeleteExchange("e", /*force=*/true, note);
  EXPECT_THAT(codes, testing::ElementsAre(Code::kFailedPrecondition,
                                          Code::kPermissionDenied, Code::kOk));
  EXPECT_EQ(transport_->FindQueue("q")->bindings_size(), 0);
  EXPECT_EQ(DeleteQueue("q", false).status().code(), Code::kFailedPrecondition);
  EXPECT_EQ(*DeleteQueue("q", true), 1);
  EXPECT_EQ(transport_->FindQueue("q"), nullptr);
}

}  // namespace
}  // namespace sidehare
