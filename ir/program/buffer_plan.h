// A module as a program over memory: its buffers, and the steps that read and write them.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <optional>
#include <set>
#include <span>

#include "ir/hlo/module.h"
#include "ir/kernel/cpu/spread.h"

namespace xjitc {

using BufferId = Id<struct BufferTag>;

struct Buffer {
  enum class Kind : uint8_t {
    kArena,  // At offset `number`, a multiple of `kBufferAlignment`.
    kStack,  // A small value of a loop.
    kArgument,
    kResult,    // Result `number`, as the one above is that argument.
    kConstant,  // Entry `number` of the program's data.
  };

  Kind kind = Kind::kArena;
  int64_t size_bytes = 0;
  int64_t number = 0;
  const Instruction* origin = nullptr;  // Made its first value. Of a kConstant, the constant.
  bool is_swapped = false;              // Steps exchange its address with others'.
  // It should stay in registers, so a kernel that is a function of its own gets a copy.
  bool is_in_registers = false;
};

inline constexpr int64_t kBufferAlignment = 64;

// A step as the manifest and the profile show it.
struct StepSummary {
  std::string name;
  std::string kind;                     // "map", "reduce", "contraction", "sort", ...
  std::vector<std::string> source_ops;  // The names of the instructions fused into it.
  std::string origin;  // For a profile: the Python code that made the foremost of those.
  double flops = 0;
  double bytes = 0;
};

struct Step;
using Block = std::vector<Step>;
using Steps = std::span<const Step>;

struct Step {
  enum class Kind : uint8_t {
    // These two run the module's kernel or call `number` on flat operands and results. A result
    // shares an operand's buffer only where that is updated in place, or where each point of a nest
    // overwrites no more than what that very point has read.
    //
    // On a GPU a kernel may have a block of *riders*: small steps that share its launch.
    kKernel,
    kCall,
    kCopy,    // From the operand to the result.
    kSwap,    // The operand and the result exchange addresses.
    kLoop,    // The blocks are the condition and the body; the former leaves a pred in the operand.
    kBranch,  // Runs the block that the s32 operand numbers, or else the last.
    // The blocks need nothing of each other, and the operands are the buffers that outlive them.
    // In a finished program it has become a `kThreads`, or plain steps.
    kStrands,
    // These have one block.
    kSection,    // It is a function of its own.
    kTimed,      // The runtime times it, as the module's block `number`, to see if its forks pay.
    kOneLaunch,  // One thread block runs it, as the module's launch `number` says.
    kThreads,    // `trip_count` threads or tasks each run it, as the module's launch `number` says.
  };

  bool runs_instruction() const { return kind == Kind::kKernel || kind == Kind::kCall; }

  Kind kind = Kind::kKernel;
  const Computation* computation = nullptr;
  const Instruction* instruction = nullptr;  // For a copy or swap, the one that it serves.
  std::vector<BufferId> operands;
  std::vector<BufferId> results;
  std::vector<Block> blocks;
  int64_t position = 0;     // Grows along the program's text.
  int64_t free_offset = 0;  // From here on, the arena is free while the step runs.

  int64_t number = 0;
  std::optional<int64_t> trip_count;  // Of a loop that need not run its condition.
  bool may_be_one_buffer = false;     // Of a copy from an argument to a result that may alias it.
  bool riders_wait = false;      // For the last of the kernel's blocks. Else they have one more.
  std::optional<Spread> chunks;  // Of a large copy on a CPU, each of `kCopyChunkBytes`.
  StepSummary summary;
};

inline constexpr int64_t kCopyChunkBytes = 128 << 10;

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

// Those of the steps inside them too.
std::set<BufferId> BuffersOf(Steps steps);

// Visits each step before those inside it, with the number of loops around it.
void ForEachStep(auto& steps, const auto& visit, int loop_depth = 0) {
  for (auto& step : steps) {
    visit(step, loop_depth);
    int inner_depth = loop_depth + (step.kind == Step::Kind::kLoop ? 1 : 0);
    for (auto& block : step.blocks) ForEachStep(block, visit, inner_depth);
  }
}

}  // namespace xjitc
