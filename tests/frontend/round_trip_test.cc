// What xjitc writes, as text or as a proto, it reads back unchanged.

#include <filesystem>
#include <random>

#include "frontend/proto_writer.h"
#include "frontend/read_group.h"
#include "gtest/gtest.h"
#include "ir/hlo/printer.h"
#include "ir/rewrite/builder.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

ModuleGroup Parse(std::string bytes) {
  absl::StatusOr<ModuleGroup> group = ParseInput({"input", std::move(bytes)});
  if (!group.ok()) Bug("%s", group.status().message());
  return *std::move(group);
}

ModuleGroup GroupOf(Module module) { return {.modules = {std::move(module)}}; }
std::vector<std::string> Formats(const ModuleGroup& group) {
  return {ToText(group), *ToProto(group)};
}

TEST(RoundTrip, KeepsEachPartOfTheSyntax) {
  int files = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(XJITC_SOURCE_DIR "/tests/frontend/text")) {
    SCOPED_TRACE(file.path());
    absl::StatusOr<ModuleGroup> group = ParseGroup({ReadSource(file.path()).value()});
    ASSERT_TRUE(group.ok()) << group.status();
    for (const std::string& written : Formats(*group)) {
      EXPECT_EQ(ToText(Parse(written)), ToText(*group));
    }
    ++files;
  }
  EXPECT_GT(files, 0);
}

Literal RandomBits(const Shape& shape, std::mt19937_64& random) {
  ElementType part = RealType(shape.type);
  Literal parts(Shape::Array(part, {shape.size_bytes() / ByteWidth(part)}));
  for (int64_t i = 0; i < parts.shape().element_count(); ++i) parts.SetBits(i, random());
  return parts.Reinterpret(shape);
}

TEST(RoundTrip, KeepsEveryBitOfAConstantOfEachType) {
  constexpr ElementType kTypes[] = {
#define XJITC_TYPE(name, ...) k##name,
#include "ir/hlo/element_types.def"
#undef XJITC_TYPE
  };
  std::mt19937_64 random(1);
  for (ElementType type : kTypes) {
    Shape shape{.type = type, .dims = {7, 11, 27}, .layout = {1, 0, 2}};
    if (!shape.is_array()) continue;
    Literal literal = RandomBits(shape, random);
    Module module;
    Builder builder(module, "main");
    module.entry_id = builder.Finish(builder.Op(kConstant, {}, ConstantAttrs{literal}, shape));
    module.entry().instructions[0].shape = shape;
    for (const std::string& written : Formats(GroupOf(module))) {
      Instruction read = Parse(written).modules[0].entry().instructions[0];
      EXPECT_TRUE(read.as<ConstantAttrs>().literal == literal) << Spelling(type);
      EXPECT_EQ(read.shape.layout, shape.layout);
    }
  }
}

TEST(RoundTrip, KeepsAnyBytesInABackendConfig) {
  std::string all_bytes(256, '\0');
  std::iota(all_bytes.begin(), all_bytes.end(), '\0');
  for (const std::string& config :
       std::vector<std::string>{all_bytes, "{", "{} {}", "{\"}", "{\r\n}", "{a // b}", "é"}) {
    Module module = ParseModule("main { x = f32[] parameter(0) }");
    module.entry().instructions[0].backend_config = config;
    for (const std::string& written : Formats(GroupOf(module))) {
      EXPECT_EQ(Parse(written).modules[0].entry().instructions[0].backend_config, config);
    }
  }
}

TEST(RoundTrip, MakesAnyNamesValidAndUnique) {
  Module module{.name = "a\nb"};
  Builder builder(module, "ENTRY");
  Tensors parameters;
  for (const char* name : {"ROOT", "f32", "x", "x", "x.1", "*/", "1", "é", "nan"}) {
    parameters.push_back(builder.Parameter(Shape::Array(kF32), name));
  }
  module.entry_id = builder.Finish(builder.Op(kMakeTuple, parameters));
  for (const std::string& written : Formats(GroupOf(module))) {
    std::vector<std::string> names;
    ModuleGroup read = Parse(written);
    for (const Instruction& instruction : read.modules[0].entry().instructions) {
      names.push_back(instruction.name);
    }
    EXPECT_EQ(absl::StrJoin(names, " "), "ROOT f32 x x.2 x.1 __ _1 __.1 nan tuple");
  }
}

// A format drops or renames what it cannot hold once, and not again on the next trip.
TEST(RoundTrip, IsStableWhereAFormatLosesSomething) {
  ModuleGroup group = Parse(R"(
    FileNames 1 "f.py"
    StackFrames 1 {file_location_id=1 parent_frame_id=-5}
    main {
      x = f32[] parameter(0), metadata={some_later_key=1}, parameter_replication={}
      y = f32[] collective-broadcast(x), channel_id=-1
    })");
  group.modules[0].frontend_attributes = {{"a b", "1"}, {"aZ", "2"}};
  EXPECT_EQ(ToText(Parse(ToText(group))), ToText(group));
  EXPECT_EQ(*ToProto(Parse(*ToProto(group))), *ToProto(group));
}

TEST(RoundTrip, NeedsNoStackForALongChain) {
  constexpr int kLength = 20'000;
  std::string text = "main { x0 = f32[] parameter(0)\n";
  for (int i = 1; i < kLength; ++i) absl::StrAppend(&text, "x", i, " = f32[] abs(x", i - 1, ")\n");
  EXPECT_EQ(Parse(*ToProto(Parse(text + "}"))).modules[0].entry().size(), kLength);
}

}  // namespace
}  // namespace xjitc
