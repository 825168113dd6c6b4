// Cloning keeps all that an instruction carries, and never leaves a reference dangling.

#include "ir/rewrite/clone.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/analysis/verifier.h"
#include "ir/hlo/printer.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

using testing::HasSubstr;

constexpr char kProgram[] = R"(HloModule m

sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b), backend_config="inner"
}

total {
  v = f32[4] parameter(0)
  zero = f32[] constant(0)
  ROOT r = f32[] reduce(v, zero), dimensions={0}, to_apply=sum
}

ENTRY main {
  x = f32[4] parameter(0), sharding={replicated}
  spare = f32[4] abs(x)
  early = f32[4] sine(x), frontend_attributes={k="v"}
  y = f32[4] negate(x), control-predecessors={early}, metadata={op_name="f"}, backend_config={"a":1}
  s = f32[] call(y), to_apply=total
  ROOT t = f32[] call(s, s), to_apply=sum
}
)";

class Clone : public testing::Test {
 protected:
  InstId Named(absl::string_view name) const {
    auto ids = source_.entry().ids();
    return *std::ranges::find(
        ids, name, [&](InstId id) -> absl::string_view { return source_.entry()[id].name; });
  }

  // Makes the clone the entry of `target_`.
  absl::Status CloneEntry(const CloneOptions& options = {}) {
    ASSIGN_OR_RETURN(target_.entry_id,
                     CloneComputation(source_, source_.entry_id, target_, options, &map_));
    return Verify(target_);
  }

  Module source_ = ParseModule(kProgram);
  Module target_{.name = "m"};
  CloneMap map_;
};

TEST_F(Clone, KeepsConfigsMetadataControlDependenciesAndPlaces) {
  source_.entry()[Named("y")].requested = Place::Host();
  source_.entry()[Named("y")].assigned = Place::Device(2);
  ASSERT_TRUE(CloneEntry().ok());
  EXPECT_EQ(ToText(target_), kProgram);
  const Instruction& y = target_.entry()[map_.Find(source_.entry_id, Named("y"))];
  EXPECT_EQ(y.requested, Place::Host());
  EXPECT_EQ(y.assigned, Place::Device(2));
}

TEST_F(Clone, MapsNestedComputationsAndCopiesASharedOneOnce) {
  ASSERT_TRUE(CloneEntry({.suffix = ".copy"}).ok());
  EXPECT_EQ(target_.computations.size(), 3);
  for (ComputationId original : source_.PostOrder()) {
    const Computation& clone = target_[map_[original]];
    EXPECT_EQ(clone.name, source_[original].name + ".copy");
    for (InstId id : source_[original].ids()) {
      EXPECT_EQ(clone[map_.Find(original, id)].name, source_[original][id].name);
    }
  }
}

TEST_F(Clone, SharesCalleesThroughTheMap) {
  ASSERT_TRUE(CloneEntry().ok());
  ASSERT_TRUE(CloneEntry().ok());
  EXPECT_EQ(target_.computations.size(), 4);
}

TEST_F(Clone, WithinAModuleCallsOnlyClones) {
  ComputationId clone = *CloneComputation(source_, source_.entry_id, source_);
  EXPECT_EQ(source_.computations.size(), 6);
  for (ComputationId id : source_.PostOrder(clone)) EXPECT_GE(id.index, 3);
  EXPECT_EQ(ToText(source_), kProgram);
}

TEST_F(Clone, ReplacesAndLeavesOutInstructions) {
  Instruction cosine = source_.entry()[Named("early")];
  cosine.opcode = kCos;
  ASSERT_TRUE(CloneEntry({.replacements = {{Named("early"), cosine},
                                           {Named("spare"), std::nullopt},
                                           {Named("t"), std::nullopt}},
                          .root = Named("s")})
                  .ok());
  EXPECT_FALSE(map_.Find(source_.entry_id, Named("spare")).valid());
  EXPECT_THAT(ToText(target_), testing::EndsWith(R"(
  x = f32[4] parameter(0), sharding={replicated}
  early = f32[4] cosine(x), frontend_attributes={k="v"}
  y = f32[4] negate(x), control-predecessors={early}, metadata={op_name="f"}, backend_config={"a":1}
  ROOT s = f32[] call(y), to_apply=total
}
)"));
}

TEST_F(Clone, RefusesToLeaveOutWhatIsNeededAndChangesNothing) {
  for (auto [name, message] : {std::pair("y", "`s` uses `y`"),
                               {"early", "`y` control-depends on `early`"},
                               {"t", "`t` is the root"}}) {
    EXPECT_THAT(CloneEntry({.replacements = {{Named(name), std::nullopt}}}).ToString(),
                HasSubstr(message));
    EXPECT_TRUE(target_.computations.empty());
    EXPECT_TRUE(map_.computations.empty());
  }
}

}  // namespace
}  // namespace xjitc
