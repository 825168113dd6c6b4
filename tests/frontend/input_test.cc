// Inputs as people save, wrap, cut and mix them up.

#include <filesystem>
#include <fstream>

#include "absl/strings/str_replace.h"
#include "frontend/proto_writer.h"
#include "frontend/read_group.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/hlo/printer.h"

namespace xjitc {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr char kText[] = R"(HloModule m

ENTRY main {
  x = f32[2] parameter(0), metadata={op_name="größe"}
  ROOT y = f32[2] negate(x)
}
)";

// The input as xjitc prints it, or the error.
std::string Reading(std::string bytes, absl::string_view format = "") {
  absl::StatusOr<ModuleGroup> group = ParseInput({"input", std::move(bytes)}, format);
  return group.ok() ? ToText(*group) : std::string(group.status().message());
}

std::string ModuleProto() { return *ToProto(*ParseInput({"input", kText})); }

// A message with `payload` in the field `number`.
std::string Wrapped(int number, const std::string& payload) {
  std::string message(1, static_cast<char>(number << 3 | 2));
  size_t size = payload.size();
  for (; size >= 0x80; size >>= 7) message += static_cast<char>(size | 0x80);
  return message + static_cast<char>(size) + payload;
}

std::string Repeated(absl::string_view text, int count) {
  return absl::StrJoin(std::vector(count, text), "");
}

TEST(Input, ReadsTextHoweverItWasSaved) {
  EXPECT_EQ(Reading(kText), kText);
  EXPECT_EQ(Reading("\xEF\xBB\xBF"s + kText), kText);
  EXPECT_EQ(Reading("\n// A comment.\n/* Another. */"s + kText + "// No line end."), kText);
  for (const char* line_end : {"\r\n", "\r", " ", "\t\n\n", " // Why.\r\n", " // Why.\r"}) {
    EXPECT_EQ(Reading(absl::StrReplaceAll(kText, {{"\n", line_end}})), kText);
  }
  EXPECT_EQ(Reading(absl::StrReplaceAll(kText, {{" ", "\t"}})), kText);
}

TEST(Input, CountsLinesAndColumnsAlikeWithCrlfAndAByteOrderMark) {
  EXPECT_EQ(Reading("\xEF\xBB\xBFmain {\r\n  x = f32[] oops()\r\n}\r\n"),
            Reading("main {\n  x = f32[] oops()\n}\n"));
}

// A field of one byte, whose number is under 2048.
std::string Flag(int number) {
  return {static_cast<char>(number << 3 | 0x80), static_cast<char>(number >> 4), 1};
}

// A module with more fields in itself, in its computation and in its one instruction.
std::string WithFields(const std::string& in_module, const std::string& in_computation,
                       const std::string& in_instruction) {
  std::string x = Wrapped(1, "x") + Wrapped(2, "parameter") + Wrapped(3, "\x10\x0b");
  std::string main = Wrapped(1, "main") + Wrapped(2, x + in_instruction) + in_computation;
  return Reading(Wrapped(1, "m") + Wrapped(3, main) + in_module);
}

TEST(Input, RefusesAFieldThatItDoesNotKnow) {
  EXPECT_THAT(WithFields("", "", Flag(104)),
              HasSubstr("in `main`: error: `x` cannot be read: it has field 104, which xjitc"));
  EXPECT_THAT(WithFields("", "", Wrapped(3, Wrapped(5, Flag(40)))),
              HasSubstr("`x` cannot be read: its `shape.layout` has field 40"));
  EXPECT_THAT(WithFields("", "", Flag(60)),
              HasSubstr("the field `is_stable`, which xjitc does not know on a `parameter`"));
  EXPECT_THAT(WithFields("", Flag(30), ""), HasSubstr("in `main`: error: the computation"));
  EXPECT_THAT(WithFields(Flag(30), "", ""),
              HasSubstr("module `m` cannot be read: it has field 30"));
}

TEST(Input, SkipsTheFieldsThatCannotChangeAResult) {
  std::string plain = WithFields("", "", "");
  EXPECT_THAT(plain, HasSubstr("ROOT x = f32[] parameter(0)"));
  EXPECT_EQ(WithFields(Flag(23), "", Flag(73) + Wrapped(7, Flag(500)) + Wrapped(15, "")), plain);
}

TEST(Input, AsksWhichOfTwoReadingsIsMeant) {
  std::string nameless = ModuleProto().substr(Wrapped(1, "m").size());
  std::string both = Wrapped(1, ModuleProto()) + nameless;
  EXPECT_THAT(Reading(both), HasSubstr("reads both as an HloModuleProto and as an HloProto"));
  EXPECT_THAT(Reading(both, "HloModuleProto"), HasSubstr("negate(x)"));
}

TEST(Input, TellsTheWrappersOfABinaryProtoApart) {
  std::string buffers = Wrapped(3, Wrapped(2, Wrapped(2, "\x08\x01")));
  std::string hlo = Wrapped(1, ModuleProto()) + buffers;
  for (const auto& [format, bytes] :
       {std::pair("HloModuleProto", ModuleProto()),
        {"HloProto", hlo},
        {"HloSnapshot", Wrapped(1, hlo) + Wrapped(4, "Host")},
        {"HloModuleGroupProto", Wrapped(1, "g") + Wrapped(2, ModuleProto())}}) {
    EXPECT_EQ(Reading(bytes), kText) << format;
    EXPECT_EQ(Reading(bytes, format), kText) << format;
  }
  EXPECT_THAT(Reading(hlo, "HloModuleProto"), HasSubstr("this is not an HloModuleProto"));
}

TEST(Input, NamesWhatIsNotHlo) {
  EXPECT_THAT(Reading(""), HasSubstr("holds no HLO"));
  EXPECT_THAT(Reading("\xFF\xFEH\0l\0o\0"s), HasSubstr("UTF-16"));
  EXPECT_THAT(Reading("ML\xEFR\x01StableHLO_v1"), HasSubstr("bytecode is damaged"));
  EXPECT_THAT(Reading("PK\x03\x04"), HasSubstr("neither text, nor MLIR bytecode"));
  EXPECT_THAT(Reading("\n\x1B[1m"s + kText), HasSubstr("line 2 has the control character 0x1b"));
  EXPECT_THAT(Reading("node { name: 'relu' }"), HasSubstr("has no field named \"node\""));
  EXPECT_THAT(Reading("name: 'relu'"), HasSubstr("this proto holds no module"));
  EXPECT_THAT(Reading(kText, "onnx"), HasSubstr("`onnx` is not an input format"));
}

TEST(Input, RefusesAFileThatIsCutOff) {
  std::string text = kText;
  for (size_t size = 0; size < text.size() - 1; ++size) {
    EXPECT_THAT(Reading(text.substr(0, size)), HasSubstr("error: "));
  }
  std::string proto = Wrapped(1, ModuleProto());
  for (size_t size = 0; size < proto.size(); ++size) {
    EXPECT_THAT(Reading(proto.substr(0, size)), HasSubstr("error: "));
  }
}

TEST(Input, RefusesDeepNestingWithoutRunningOutOfStack) {
  constexpr int kDepth = 100'000;
  for (auto [start, step] : {std::pair("x = ", "("),
                             {"x = ", "b("},
                             {"x = ", "abs("},
                             {"x = f32[] parameter(0), sharding=", "{"},
                             {"main ", "{ x = f32[] call(), to_apply="}}) {
    EXPECT_THAT(Reading(start + Repeated(step, kDepth)), HasSubstr("nest deeper than the limit"));
  }
  EXPECT_THAT(
      Reading("name: 'm' host_program_shape { result { " + Repeated("tuple_shapes { ", kDepth)),
      HasSubstr("recursion limit"));
}

TEST(Input, NamesTheLimitThatIsPassed) {
  EXPECT_THAT(Reading("x = f32[" + Repeated("1,", 48) + "1] parameter(0)"),
              HasSubstr("limit of 48 dimensions"));
  EXPECT_THAT(Reading("x = f32[] parameter(0), sharding={devices=[99999999]<=[99999999]}"),
              HasSubstr("limit of 65536 devices"));
}

TEST(Input, NamesModulesOfOneNameAfterTheirFiles) {
  std::filesystem::path folder = std::filesystem::path(testing::TempDir()) / "xjitc input test";
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "encoder.hlo") << kText;
  std::ofstream(folder / "the head.pb") << ModuleProto();
  absl::StatusOr<ModuleGroup> group = ParseGroup(
      {ReadSource(folder / "encoder.hlo").value(), ReadSource(folder / "the head.pb").value()});
  std::filesystem::remove_all(folder);
  ASSERT_TRUE(group.ok()) << group.status();
  ASSERT_EQ(group->modules.size(), 2);
  EXPECT_EQ(group->modules[0].name, "encoder");
  EXPECT_EQ(group->modules[1].name, "the head");
}

TEST(Input, SaysWhyAFileCannotBeRead) {
  EXPECT_THAT(ReadSource("absent.hlo").status().ToString(), HasSubstr("No such file"));
  EXPECT_THAT(ReadSource(XJITC_SOURCE_DIR).status().ToString(), HasSubstr("Is a directory"));
}

TEST(DeviceAssignmentProto, ListsTheReplicasOfEachComputation) {
  EXPECT_EQ(DeviceAssignmentToProto({{5, 3, 1}, {7, 2, 4}}),
            "\x08\x02\x10\x03" + Wrapped(3, Wrapped(1, "\x05\x07")) +
                Wrapped(3, Wrapped(1, "\x03\x02")) + Wrapped(3, Wrapped(1, "\x01\x04")));
}

}  // namespace
}  // namespace xjitc
