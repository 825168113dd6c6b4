#include "ir/program/verify_program.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/kernel/verify_kernel.h"
#include "ir/support/require.h"

namespace xjitc {
namespace {

using Kind = Step::Kind;

bool IsPosition(int64_t number, const auto& list) {
  return number >= 0 && number < std::ssize(list);
}

class ModuleVerifier {
 public:
  ModuleVerifier(const Program& program, const PlacedModule& module)
      : program_(program),
        module_(module),
        plan_(module.plan),
        is_verified_(module.kernels.size()) {}

  absl::Status VerifySteps(const Block& block, bool is_in_one_launch) {
    for (const Step& step : block) {
      if (absl::Status status = VerifyStep(step, is_in_one_launch); !status.ok()) {
        return absl::InternalError(
            absl::StrCat("step `", step.summary.name, "` is not valid: ", status.message()));
      }
      for (const Block& inner : step.blocks) {
        RETURN_IF_ERROR(
            VerifySteps(inner, is_in_one_launch || step.kind == Kind::kOneLaunch ||
                                   (step.kind == Kind::kThreads && module_.target.is_gpu()) ||
                                   step.kind == Kind::kKernel));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status VerifyBuffer(BufferId id) const {
    REQUIRE(IsPosition(id.index, plan_.buffers));
    const Buffer& buffer = plan_[id];
    if (buffer.kind == Buffer::Kind::kArena) {
      REQUIRE(buffer.number % kBufferAlignment == 0 &&
              buffer.number + buffer.size_bytes <= plan_.arena_bytes);
    } else if (buffer.kind == Buffer::Kind::kConstant) {
      REQUIRE(IsPosition(buffer.number, program_.data));
      REQUIRE(std::ssize(program_.data[buffer.number].bytes()) == buffer.size_bytes);
    }
    return absl::OkStatus();
  }

  bool Hold(const std::vector<BufferId>& ids, const std::vector<Shape>& shapes) const {
    return std::ranges::equal(
        ids, shapes, {}, [&](BufferId id) { return plan_[id].size_bytes; }, &Shape::size_bytes);
  }

  // Two buffers are the same one, or else lie apart. Swapped ones keep apart as a set.
  bool Overlap(BufferId first, BufferId second) const {
    const Buffer& a = plan_[first];
    const Buffer& b = plan_[second];
    return first != second && a.kind == Buffer::Kind::kArena && b.kind == Buffer::Kind::kArena &&
           std::max(a.number, b.number) <
               std::min(a.number + a.size_bytes, b.number + b.size_bytes);
  }

  absl::Status VerifyStep(const Step& step, bool is_in_one_launch) {
    std::vector<BufferId> buffers = Join(step.operands, step.results);
    for (BufferId id : buffers) RETURN_IF_ERROR(VerifyBuffer(id));
    for (BufferId result : step.results) {
      REQUIRE(plan_[result].kind != Buffer::Kind::kArgument &&
              plan_[result].kind != Buffer::Kind::kConstant);
      REQUIRE(
          std::ranges::none_of(buffers, [&](BufferId other) { return Overlap(result, other); }));
    }
    switch (step.kind) {
      case Kind::kKernel:
        return VerifyKernel(step);
      case Kind::kCall:
        REQUIRE(IsPosition(step.number, module_.calls) && !is_in_one_launch);
        REQUIRE(Hold(buffers, module_.calls[step.number].arrays));
        break;
      case Kind::kCopy:
      case Kind::kSwap:
        REQUIRE(step.operands.size() == 1 && step.results.size() == 1);
        REQUIRE(plan_[buffers[0]].size_bytes == plan_[buffers[1]].size_bytes);
        REQUIRE(step.kind == Kind::kCopy ||
                (plan_[buffers[0]].is_swapped && plan_[buffers[1]].is_swapped));
        break;
      case Kind::kLoop:
        REQUIRE(step.blocks.size() == 2 && Hold(buffers, {Shape::Array(kPred)}));
        break;
      case Kind::kBranch:
        REQUIRE(!step.blocks.empty() && Hold(buffers, {Shape::Array(kS32)}));
        break;
      case Kind::kTimed:
        REQUIRE(step.blocks.size() == 1 && step.number < module_.timed_block_count);
        break;
      case Kind::kStrands:
        return absl::InternalError("its strands have not been arranged");
      case Kind::kThreads:
      case Kind::kOneLaunch:
        REQUIRE(module_.target.is_gpu() || step.kind == Kind::kThreads);
        REQUIRE(IsPosition(step.number, module_.launches));
        [[fallthrough]];
      case Kind::kSection:
        REQUIRE(step.blocks.size() == 1 && !step.blocks[0].empty() && !is_in_one_launch);
        break;
    }
    return absl::OkStatus();
  }

  absl::Status VerifyKernel(const Step& step) {
    REQUIRE(IsPosition(step.number, module_.kernels));
    const Kernel& kernel = module_.kernels[step.number];
    REQUIRE(Hold(step.operands, kernel.body.operands) && Hold(step.results, kernel.body.results));
    REQUIRE(std::holds_alternative<gpu::Schedule>(kernel.schedule) == module_.target.is_gpu());
    if (is_verified_[step.number]) return absl::OkStatus();
    is_verified_[step.number] = true;
    return Verify(kernel);
  }

  const Program& program_;
  const PlacedModule& module_;
  const BufferPlan& plan_;
  std::vector<bool> is_verified_;  // By kernel.
};

}  // namespace

absl::Status Verify(const Program& program) {
  for (const Entry& entry : program.entries) {
    REQUIRE(!entry.versions.empty());
    for (const Version& version : entry.versions) {
      REQUIRE(version.modules.size() == entry.plan.modules.size());
      for (const PlacedModule& module : version.modules) {
        RETURN_IF_ERROR(ModuleVerifier(program, module)
                            .VerifySteps(module.plan.steps, /*is_in_one_launch=*/false));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace xjitc
