// What a new instruction inherits from the scopes around it.

#include "ir/rewrite/builder.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/analysis/verifier.h"

namespace xjitc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class BuilderScope : public testing::Test {
 protected:
  Tensor NewOp() { return builder_.Op(kNegate, {x_}); }

  Module module_;
  Builder builder_{module_, "main"};
  Tensor x_ = builder_.Parameter(Shape::Array(kF32, {4}), "x");
};

TEST_F(BuilderScope, NestsPrefixesAndEndsThem) {
  {
    Builder::Scope outer(builder_);
    outer.Prefix("block");
    {
      Builder::Scope inner(builder_);
      inner.Prefix("softmax");
      EXPECT_EQ(NewOp().instruction().name, "block.softmax.negate");
    }
    EXPECT_EQ(NewOp().instruction().name, "block.negate");
  }
  EXPECT_EQ(NewOp().instruction().name, "negate");
}

TEST_F(BuilderScope, KeepsRequestedAndAssignedPlacesApart) {
  Builder::Scope outer(builder_);
  outer.Request(Place::Device(1));
  {
    Builder::Scope inner(builder_);
    inner.Assign(Place::Host());
    EXPECT_EQ(NewOp().instruction().requested, Place::Device(1));
    EXPECT_EQ(NewOp().instruction().assigned, Place::Host());
  }
  EXPECT_FALSE(NewOp().instruction().assigned.is_set());
}

TEST_F(BuilderScope, ColocatesWithAnotherInstruction) {
  Tensor anchor;
  {
    Builder::Scope scope(builder_);
    scope.Request(Place::Device(3)).Assign(Place::Host());
    anchor = NewOp();
  }
  Builder::Scope scope(builder_);
  scope.Request(Place::Device(0)).ColocateWith(anchor);
  EXPECT_EQ(NewOp().instruction().requested, Place::Device(3));
  EXPECT_EQ(NewOp().instruction().assigned, Place::Host());
}

TEST_F(BuilderScope, AddsUpControlDependenciesWithoutRepeats) {
  Tensor first = NewOp();
  Tensor second = NewOp();
  {
    Builder::Scope outer(builder_);
    outer.After(first);
    Builder::Scope inner(builder_);
    inner.After(second).After(first);
    EXPECT_THAT(NewOp().instruction().control_predecessors, ElementsAre(first.id(), second.id()));
  }
  EXPECT_THAT(NewOp().instruction().control_predecessors, IsEmpty());
}

TEST_F(BuilderScope, DependsOnAnOpWithNoResults) {
  Tensor log = builder_.Op(kCustomCall, {x_}, CustomCallAttrs{.target = "log"}, Shape::Tuple({}));
  Tensor y;
  {
    Builder::Scope scope(builder_);
    scope.After(log);
    y = NewOp();
  }
  module_.entry_id = builder_.Finish(y);
  EXPECT_TRUE(Verify(module_).ok());
  EXPECT_THAT(module_.entry()[module_.entry().root].control_predecessors, ElementsAre(log.id()));
}

TEST_F(BuilderScope, SwitchesShapeInferenceOff) {
  Shape declared = Shape::Array(kS32, {9});
  {
    Builder::Scope scope(builder_);
    scope.WithoutShapeInference();
    EXPECT_EQ(builder_.Op(kNegate, {x_}, {}, declared).shape(), declared);
  }
  EXPECT_EQ(NewOp().shape(), x_.shape());
}

TEST_F(BuilderScope, DerivesNameAndMetadataButNotSharding) {
  Instruction original{.name = "gelu", .requested = Place::Host()};
  original.set_annotations({.metadata = {.op_name = "jit(f)/gelu"}, .sharding = Sharding()});
  Builder::Scope scope(builder_);
  scope.DerivedFrom(original);
  const Instruction& derived = NewOp().instruction();
  EXPECT_EQ(derived.name, "gelu");
  EXPECT_EQ(derived.requested, Place::Host());
  EXPECT_EQ(derived.annotations().metadata.op_name, "jit(f)/gelu");
  EXPECT_FALSE(derived.annotations().sharding.has_value());
}

}  // namespace
}  // namespace xjitc
