// How one kernel runs on a GPU: a short list of launches, each a grid of thread blocks.
//
// A plan is made first and emitted later, either as launchable functions or as a part of a larger
// one, where a single block does the work of all in turn.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codegen/emit/nest_evaluator.h"
#include "codegen/gpu/intrinsics.h"
#include "codegen/gpu/shared_memory.h"

namespace xjitc::gpu {

// What the threads of one block see.
struct ThreadBlock {
  Emitter& emitter;
  SharedMemory& shared;
  Value number;    // u32, as is the next.
  Value thread;    // Within the block.
  Value argument;  // u64, of the launch.
  Value given;     // The coordinate of a nest's kGiven axis.
  Pointers operands;
  Pointers results;
  Pointers temporaries;

  NestEvaluator Evaluator(const Nest& nest) const;
  // This thread's number in the whole grid, in a type that can count to `count`.
  Value GridThread(int64_t count) const;
  // Runs `body` once for each number below `count`, which the block's threads share out.
  void ForEach(ValueOrNumber count, absl::FunctionRef<void(Value i)> body) const;
};

// An unsigned type for numbers up to `count`, with room to overshoot.
ElementType CounterType(int64_t count);

// The address of a vector that lies a whole number of vectors into an aligned `array`.
Pointer VectorAt(Pointer array, Value offset, int lanes);

// The shared memory that a grid may use if it is to run as a part of a larger function.
inline constexpr int64_t kMaxGridSharedBytes = 24 << 10;

struct Grid {
  std::string name;  // "map", "row_reduce", ...
  int64_t block_count = 1;
  std::function<void(ThreadBlock&)> emit;
  bool takes_argument = false;
};

// A grid with a thread for each number below `count`.
Grid ThreadPerNumber(std::string name, int64_t count,
                     std::function<void(ThreadBlock&, Value number)> emit);
// One grid that holds the blocks of all of `grids`.
Grid SideBySide(std::vector<Grid> grids);

struct Launch {
  int grid = 0;
  int64_t argument = 0;
};

// A call of cuBLASLt that can replace a plan's launches.
struct LibraryCall {
  struct Place {
    int number = 0;
    int64_t offset = 0;  // In elements.
  };

  xjitc_gpu_product product;
  Place operands[2];
  // Without an epilogue, this is one of the results. With one, it is a temporary.
  Place result;
  std::optional<Grid> epilogue;
};

struct KernelPlan {
  int AddTemporary(ElementType type, int64_t element_count);
  // Launches `grid` after all so far, and gives its number.
  int Add(Grid grid, int64_t argument = 0);

  std::vector<Shape> temporaries;  // They last from one launch to the next.
  std::vector<Grid> grids;
  std::vector<Launch> launches;
  std::optional<LibraryCall> library_call;
};

// What a plan is made for.
struct Machine {
  int architecture = 80;
  // About how many threads keep it busy. The default suits the largest GPUs.
  int64_t threads = 1 << 17;

  bool is_one_block() const { return threads <= kBlockThreads; }
  int64_t shared_bytes() const { return is_one_block() ? kMaxGridSharedBytes : kMaxSharedBytes; }
};

}  // namespace xjitc::gpu
