#include "ir/support/mlir_attribute.h"

#include <gtest/gtest.h>

namespace xjitc {
namespace {

TEST(MlirAttribute, ReadsADictionaryWithoutItsTypes) {
  MlirAttribute options =
      ParseMlirAttribute(
          R"({name = "index = 7, }", sub_index = 1, index = -3 : i64, dims = array<i64: 1, 2>})")
          .value();
  EXPECT_EQ(options.Find("name")->text, "index = 7, }");
  EXPECT_EQ(options.Find("index")->AsInteger(), -3);
  EXPECT_EQ(options.Find("dims")->text, "array");
  EXPECT_EQ(options.Find("absent"), nullptr);
}

TEST(MlirAttribute, ReadsJson) {
  EXPECT_EQ(ParseMlirAttribute(R"({"a": {"b": 1}, "b":2})").value().Find("b")->AsInteger(), 2);
}

TEST(MlirAttribute, ReadsShardings) {
  MlirAttribute sharding =
      ParseMlirAttribute(R"(<@mesh, [{"a]", ?}p1, {}], replicated={"b"}>)").value();
  ASSERT_EQ(sharding.elements.size(), 3);
  EXPECT_EQ(sharding.elements[0].text, "@mesh");
  EXPECT_EQ(sharding.elements[1].elements.size(), 2);
  EXPECT_EQ(sharding.elements[1].elements[0].elements[0].text, "a]");
  EXPECT_EQ(sharding.Find("replicated")->elements[0].text, "b");
}

TEST(MlirAttribute, RefusesWhatIsCutOffOrTooDeep) {
  std::string text = R"({mesh = #sdy.mesh<["a\"b"=2]>})";
  ASSERT_TRUE(ParseMlirAttribute(text));
  for (size_t size = 1; size < text.size(); ++size) {
    EXPECT_FALSE(ParseMlirAttribute(text.substr(0, size))) << size;
  }
  for (const char* bad : {"{a]", "a}", "{a = b = c}"}) EXPECT_FALSE(ParseMlirAttribute(bad)) << bad;
  EXPECT_FALSE(ParseMlirAttribute(std::string(100'000, '[') + std::string(100'000, ']')));
}

}  // namespace
}  // namespace xjitc
