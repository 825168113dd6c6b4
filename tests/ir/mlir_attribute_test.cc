#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/mlir/parse_attribute.h"
#include "ir/mlir/print_attribute.h"

namespace xjitc::mlir {
namespace {

class MlirAttribute : public testing::Test {
 protected:
  const Attribute* Parse(const std::string& text) { return ParseAttribute(text, pool_); }

 private:
  Pool pool_;
};

TEST_F(MlirAttribute, ReadsADictionary) {
  const Attribute* options =
      Parse(R"({name = "index = 7, }\0A", flag, index = -3 : i64, dims = array<i64: 1, 2>})");
  EXPECT_EQ(options->Find("name")->text, "index = 7, }\n");
  EXPECT_EQ(options->Find("flag")->text, "unit");
  EXPECT_EQ(options->Find("index")->AsInteger(), -3);
  EXPECT_EQ(options->Find("dims")->AsIntegers(), (Dims{1, 2}));
  EXPECT_EQ(options->Find("absent"), nullptr);
}

TEST_F(MlirAttribute, ReadsJson) {
  EXPECT_EQ(Parse(R"({"a": {"b": 1}, "b":2})")->Find("b")->AsInteger(), 2);
}

TEST_F(MlirAttribute, ReadsShardings) {
  const Attribute* sharding = Parse(R"(<@mesh, [{"a]", "c":(1)2, ?}p1, {}], replicated={"b"}>)");
  ASSERT_EQ(sharding->fields.size(), 3);
  EXPECT_EQ(sharding->At(0)->text, "mesh");
  EXPECT_EQ(sharding->At(1)->At(0)->At(0)->text, "a]");
  EXPECT_EQ(sharding->Find("replicated")->At(0)->text, "b");
}

TEST_F(MlirAttribute, ReadsDenseArraysInEachForm) {
  for (const char* values : {"[true, false, true]", "[1, 0, 1]", R"("0x010001")", R"("0x05")"}) {
    EXPECT_EQ(Parse("dense<" + std::string(values) + "> : tensor<3xi1>")->AsIntegers(),
              (Dims{1, 0, 1}))
        << values;
  }
  EXPECT_EQ(Parse("dense<255> : tensor<2xi8>")->AsIntegers(), (Dims{-1, -1}));
  EXPECT_EQ(Parse(R"(dense<"0x0FFE"> : tensor<2xi4>)")->AsIntegers(), (Dims{-1, -2}));
  EXPECT_EQ(Parse("dense<0xFF800000> : tensor<f32>")->value.GetDouble(0), -kInfinity);
  EXPECT_EQ(Parse("dense<> : tensor<0x2xindex>")->AsIntegers(), Dims());
}

TEST_F(MlirAttribute, ReadsBackWhatItPrints) {
  std::string text =
      R"({a = 1.00000001e-01 : f32, "b c" = [true, "\22"], d = dense<7> : tensor<2x2xui8>, e = array<f64: 0x7FF0000000000000>})";
  EXPECT_EQ(PrintAttribute(*Parse(text)), text);
}

TEST_F(MlirAttribute, RefusesWhatIsCutOffOrTooDeep) {
  std::string text = R"({mesh = #sdy.mesh<["a\"b"=2]>, x = dense<[1.0]> : tensor<1xf32>})";
  ASSERT_NE(Parse(text), nullptr);
  for (size_t size = 1; size < text.size(); ++size)
    EXPECT_EQ(Parse(text.substr(0, size)), nullptr) << size;
  for (const char* bad : {"{a]", "a}", "{a = b = c}", "256 : i8", "dense<[1]> : tensor<2xi8>",
                          "dense<[1]> : tensor<99999999999xi8>"}) {
    EXPECT_EQ(Parse(bad), nullptr) << bad;
  }
  EXPECT_EQ(Parse(std::string(100'000, '[') + std::string(100'000, ']')), nullptr);
}

}  // namespace
}  // namespace xjitc::mlir
