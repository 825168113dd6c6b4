// Keeps docs/supported.md in step with the tables of opcodes and element types.

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ir/hlo/element_type.h"
#include "ir/hlo/opcode.h"

namespace xjitc {
namespace {

// The part of the page between two phrases.
std::string Section(const std::string& from, const std::string& to) {
  std::stringstream stream;
  stream << std::ifstream(XJITC_SOURCE_DIR "/docs/supported.md").rdbuf();
  std::string page = stream.str();
  size_t begin = page.find(from);
  return page.substr(begin, page.find(to, begin) - begin);
}

bool Names(const std::string& section, absl::string_view word) {
  return absl::StrContains(section, absl::StrCat("`", word, "`"));
}

TEST(SupportedTest, ListsEachOpcodeAsCoreOrAsLowered) {
  std::string core = Section("The back ends implement", "Lowering rewrites");
  std::string lowered = Section("Lowering rewrites", "## Element types");
  for (Opcode opcode : {
#define XJITC_OP(name, ...) k##name,
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
       }) {
    EXPECT_EQ(Names(core, Spelling(opcode)), IsCore(opcode)) << Spelling(opcode);
    EXPECT_EQ(Names(lowered, Spelling(opcode)), !IsCore(opcode)) << Spelling(opcode);
  }
}

TEST(SupportedTest, ListsEachElementType) {
  std::string types = Section("## Element types", "## Custom calls");
  for (ElementType type : {
#define XJITC_TYPE(name, ...) k##name,
#include "ir/hlo/element_types.def"
#undef XJITC_TYPE
       }) {
    EXPECT_EQ(Names(types, Spelling(type)), KindOf(type) != TypeKind::kOther) << Spelling(type);
  }
}

}  // namespace
}  // namespace xjitc
