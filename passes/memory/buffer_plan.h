// A module as a program over memory: its buffers, and the steps that read and write them.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/module.h"

namespace xjitc {

using BufferId = Id<struct BufferTag>;

struct Buffer {
  enum class Kind : uint8_t {
    kArena,  // At offset `number`, a multiple of `kBufferAlignment`.
    kStack,  // A small value of a loop, which may end up in registers.
    kArgument,
    kResult,  // Result `number`, as the one above is that argument.
    kConstant,
  };

  Kind kind = Kind::kArena;
  int64_t size_bytes = 0;
  int64_t number = 0;
  const Instruction* origin = nullptr;  // Made its first value. Of a kConstant, the constant.
  bool is_swapped = false;              // Steps exchange its address with others'.
};

inline constexpr int64_t kBufferAlignment = 64;

struct Step;
using Block = std::vector<Step>;

struct Step {
  enum class Kind : uint8_t {
    // A kernel, a custom call, `replica-id` or `partition-id`, on its flat operands and results. A
    // result shares an operand's buffer only where the instruction updates it in place, or where
    // each point of a nest overwrites no more than what that very point has read.
    kRun,
    // From the operand to the result. An argument and its alias may turn out to be one buffer.
    kCopy,
    kSwap,    // The operand and the result exchange addresses.
    kLoop,    // The blocks are the condition and the body; the former leaves a pred in the operand.
    kBranch,  // Runs the block that the s32 operand numbers, or else the last.
  };

  Kind kind = Kind::kRun;
  const Computation* computation = nullptr;
  const Instruction* instruction = nullptr;  // For a copy or swap, the one that it serves.
  std::vector<BufferId> operands;
  std::vector<BufferId> results;
  std::vector<Block> blocks;
  int64_t position = 0;     // Grows along the program's text.
  int64_t free_offset = 0;  // From here on, the arena is free while the step runs.
};

// It refers to its module, which must outlive it.
struct BufferPlan {
  std::vector<Buffer> buffers;
  Block steps;
  int64_t arena_bytes = 0;

  const Buffer& operator[](BufferId id) const { return buffers[id.index]; }
  Buffer& operator[](BufferId id) { return buffers[id.index]; }
  BufferId Add(Buffer buffer);
  std::string ToString() const;
};

// Visits each step before those inside it, with the number of loops around it.
void ForEachStep(auto& steps, const auto& visit, int loop_depth = 0) {
  for (auto& step : steps) {
    visit(step, loop_depth);
    int inner_depth = loop_depth + (step.kind == Step::Kind::kLoop ? 1 : 0);
    for (auto& block : step.blocks) ForEachStep(block, visit, inner_depth);
  }
}

}  // namespace xjitc
