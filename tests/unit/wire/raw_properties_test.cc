#include "daemon/wire/raw_properties.h"

#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "tests/unit/wire/encoded.h"

namespace sidehare {
namespace {

using encoded::Long;
using encoded::NestedTables;
using encoded::Number;
using encoded::Short;
using encoded::WithHeaders;

TEST(RawPropertiesTest, WhatIsLeftAloneKeepsItsBytes) {
  const std::string entries = Short("z") + "b\x01" + Short("\xff") + "S" +
                              Long("\xfe") + Short("deep") +
                              NestedTables(20'000) + Short("z") + "V";
  const std::string bytes =
      Number(0xFFFC, 2) + Short("ct") + Short("") + Long(entries) + "\x03\x09" +
      Short("co") + Short("re") + Short("soon") + Short("id") +
      Number(~0ULL, 8) + Short("ty") + Short("us") + Short("ap") + Short("cl");
  const RawProperties raw = *RawProperties::Parse(bytes);
  EXPECT_EQ(raw.expiration, "soon");
  EXPECT_EQ(raw.priority, 9);
  EXPECT_EQ(raw.cluster_id, "cl");
  EXPECT_EQ(raw.FindValue("deep"), std::nullopt);
  EXPECT_EQ(raw.Serialize(), bytes);
}

TEST(RawPropertiesTest, SettingReplacesEveryHeaderOfThatName) {
  RawProperties raw =
      *RawProperties::Parse(WithHeaders(Short("a") + "V" + Short("a") + "V"));
  raw.SetInt(raw.headers[0].name, -2);
  raw.SetString("b", "text");
  EXPECT_EQ(raw.Serialize(), WithHeaders(Short("a") + "l" + Number(-2, 8) +
                                         Short("b") + "S" + Long("text")));
  EXPECT_EQ(raw.FindString("b"), "text");
  EXPECT_EQ(raw.FindString("a"), std::nullopt);
  EXPECT_EQ(raw.FindInt("b"), std::nullopt);
}

TEST(RawPropertiesTest, RenamingReplacesTheTargetOnlyIfThereIsASource) {
  RawProperties raw;
  raw.SetInt("a", 1);
  raw.SetInt("b", 2);
  raw.Rename("missing", "b");
  raw.Rename("b", "b");
  EXPECT_EQ(raw.FindInt("b"), 2);
  raw.Rename("a", "b");
  EXPECT_EQ(raw.FindInt("b"), 1);
  raw.Remove("b");
  EXPECT_EQ(raw.Serialize(), Number(0, 2));
}

TEST(RawPropertiesTest, SetsAndFindsWholeValues) {
  RawProperties raw;
  v1::Value value;
  value.mutable_list_value()->add_values()->set_bool_value(true);
  ASSERT_TRUE(raw.SetValue("h", value).ok());
  value.set_double_value(NAN);
  EXPECT_FALSE(raw.SetValue("h", value).ok());
  EXPECT_EQ(raw.Find("h")->field, "A" + Long("t\x01"));
  EXPECT_EQ(raw.FindValue("h").value_or(v1::Value()).list_value().values_size(),
            1);
}

TEST(RawPropertiesTest, ALongNameCannotCorruptTheTable) {
  RawProperties raw;
  raw.SetInt(std::string(300, 'n'), 1);
  raw.type = std::string(300, 't');
  EXPECT_EQ(
      RawProperties::Parse(raw.Serialize())->FindInt(std::string(255, 'n')), 1);
}

TEST(RawPropertiesTest, RefusesAMalformedTopLevel) {
  for (const std::string& bytes :
       {std::string(), Number(1, 2) + Number(0, 2), Number(0x0080, 2),
        WithHeaders(Short("h") + "?"), WithHeaders(Short("h") + "l1"),
        WithHeaders("\x09V")}) {
    EXPECT_FALSE(RawProperties::Parse(bytes).ok());
  }
}

}  // namespace
}  // namespace sidehare
