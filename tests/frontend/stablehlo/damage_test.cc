// Damaged StableHLO is an error or a valid module, in each of its forms.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_replace.h"
#include "frontend/read_group.h"

namespace xjitc {
namespace {

using testing::HasSubstr;

std::string Bytes(const std::string& name) {
  return ReadSource(XJITC_SOURCE_DIR "/tests/frontend/stablehlo/" + name).value().text;
}

absl::Status Read(std::string bytes) {
  return ParseInput({"input", std::move(bytes)}, "", {.sizes = {{"n", 2}}}).status();
}

TEST(Stablehlo, SurvivesDamage) {
  std::mt19937 random(1);
  for (const char* name :
       {"forms.mlir", "manual.mlir", "forms.mlirbc", "forms.0.9.0.mlirbc", "pairs.jax"}) {
    const std::string whole = Bytes(name);
    ASSERT_EQ(Read(whole), absl::OkStatus()) << name;
    for (int i = 0; i < 500; ++i) {
      std::string damaged = whole;
      damaged[random() % whole.size()] = whole[random() % whole.size()];
      if (i % 10 == 0) damaged.resize(random() % whole.size());
      if (absl::Status status = Read(damaged); !status.ok()) {
        EXPECT_THAT(status.ToString(), HasSubstr("error: ")) << name;
      }
    }
  }
}

TEST(Stablehlo, RefusesANewerVersionByName) {
  EXPECT_THAT(
      Read(absl::StrReplaceAll(Bytes("forms.0.9.0.mlirbc"), {{"_v0.9.0", "_v2.1.0"}})).ToString(),
      HasSubstr("this is StableHLO 2.1.0"));
}

TEST(Stablehlo, ReadsTextAsWindowsSavesIt) {
  EXPECT_EQ(Read("\xEF\xBB\xBF" + absl::StrReplaceAll(Bytes("forms.mlir"), {{"\n", "\r\n"}})),
            absl::OkStatus());
}

}  // namespace
}  // namespace xjitc
