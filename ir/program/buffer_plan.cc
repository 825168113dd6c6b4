#include "ir/program/buffer_plan.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace xjitc {
namespace {

std::string Describe(const Buffer& buffer) {
  switch (buffer.kind) {
    case Buffer::Kind::kArena:
      return absl::StrCat("arena[", buffer.number, ":", buffer.number + buffer.size_bytes, "]");
    case Buffer::Kind::kStack:
      return absl::StrCat("stack", buffer.number);
    case Buffer::Kind::kArgument:
      return absl::StrCat("argument", buffer.number);
    case Buffer::Kind::kResult:
      return absl::StrCat("result", buffer.number);
    case Buffer::Kind::kConstant:
      break;
  }
  return buffer.origin->name;
}

std::string Heading(const Step& step, size_t block, const std::string& operands) {
  switch (step.kind) {
    case Step::Kind::kStrands:
      return absl::StrCat("strand ", block);
    case Step::Kind::kSection:
      return "section";
    case Step::Kind::kTimed:
      return "timed";
    case Step::Kind::kOneLaunch:
      return "in one launch";
    case Step::Kind::kThreads:
      return absl::StrCat("in each of ", *step.trip_count, " threads");
    case Step::Kind::kKernel:
      return step.riders_wait ? "and then in its last block" : "and beside it";
    case Step::Kind::kBranch:
      return absl::StrCat("if ", operands, " is ", block);
    default:
      return block == 0 ? "loop " + step.instruction->name : "while " + operands;
  }
}

void Print(const BufferPlan& plan, const Block& block, const std::string& indent,
           std::string& text) {
  auto list = [&](const std::vector<BufferId>& ids) {
    return absl::StrJoin(ids, ", ", [&](std::string* out, BufferId id) {
      absl::StrAppend(out, Describe(plan[id]));
    });
  };
  for (const Step& step : block) {
    if (step.blocks.empty() || step.kind == Step::Kind::kKernel) {
      std::string action = step.kind == Step::Kind::kCopy   ? "copy"
                           : step.kind == Step::Kind::kSwap ? "swap"
                                                            : step.instruction->name;
      absl::StrAppendFormat(&text, "%s%s = %s(%s)\n", indent, list(step.results), action,
                            list(step.operands));
    }
    for (size_t i = 0; i < step.blocks.size(); ++i) {
      absl::StrAppend(&text, indent, Heading(step, i, list(step.operands)), ":\n");
      Print(plan, step.blocks[i], indent + "  ", text);
    }
  }
}

}  // namespace

std::set<BufferId> BuffersOf(Steps steps) {
  std::set<BufferId> buffers;
  ForEachStep(steps, [&](const Step& step, int) {
    buffers.insert(step.operands.begin(), step.operands.end());
    buffers.insert(step.results.begin(), step.results.end());
  });
  return buffers;
}

BufferId BufferPlan::Add(Buffer buffer) {
  buffers.push_back(buffer);
  return BufferId{static_cast<int32_t>(buffers.size() - 1)};
}

std::string BufferPlan::ToString() const {
  std::string text = absl::StrCat("arena of ", arena_bytes, " bytes\n");
  Print(*this, steps, "", text);
  return text;
}

}  // namespace xjitc
