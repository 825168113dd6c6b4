// `Compile` as other programs call it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "compiler/compile.h"

namespace xjitc {
namespace {

using testing::HasSubstr;

Source Layer(int width) {
  return {"layer.hlo", absl::StrFormat(R"(
    ENTRY main {
      x = f32[8,%d] parameter(0)
      w = f32[%d,2] parameter(1)
      d = f32[8,2] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      ROOT y = f32[8,2] tanh(d)
    })",
                                       width, width)};
}

TEST(Library, GivesTheSameBytesOnSeveralThreadsAtOnce) {
  std::vector<Artifact> artifacts(8);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < std::ssize(artifacts); ++i) {
      threads.emplace_back([&, i] { artifacts[i] = Compile({Layer(3 + i)}).value().artifact; });
    }
  }
  for (int i = 0; i < std::ssize(artifacts); ++i) {
    Artifact alone = Compile({Layer(3 + i)}).value().artifact;
    EXPECT_EQ(artifacts[i].name, "layer");
    EXPECT_TRUE(artifacts[i].objects == alone.objects && artifacts[i].header == alone.header);
  }
}

TEST(Library, BindsArraysThatAreInMemory) {
  ArrayFile weights{"weights", {{"w", Literal(Shape::Array(kF32, {3, 2}))}}};
  Plan plan = Compile({Layer(3)}, {.bound = weights}).value().plan;
  ASSERT_EQ(plan.arguments.size(), 1);
  EXPECT_EQ(plan.arguments[0].name, "x");
}

TEST(Library, ReturnsErrorsAndPrintsNothing) {
  testing::internal::CaptureStderr();
  EXPECT_THAT(Compile({{"bad.hlo", "ENTRY e { ROOT x = f32[] nonsense() }"}}).status().ToString(),
              HasSubstr("bad.hlo:1:26: error"));
  EXPECT_THAT(Compile({}).status().ToString(), HasSubstr("no input"));
  EXPECT_THAT(Compile({Layer(3)}, {.config = {.cpu = "z80"}}).status().ToString(),
              HasSubstr("`z80`"));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace xjitc
