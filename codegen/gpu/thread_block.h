// What the emitter of one kind of GPU grid works with.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "codegen/emit/nest_evaluator.h"
#include "codegen/gpu/intrinsics.h"
#include "codegen/gpu/shared_memory.h"
#include "ir/kernel/gpu/sweep.h"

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
  Pointer counters;  // See `kCounterCount`.

  NestEvaluator Evaluator(const Nest& nest) const;
  // This thread's number in the whole grid, in a type that can count to `count`.
  Value GridThread(int64_t count) const;
  // Runs `body` with that number, in the threads where it is below `count`.
  void ForOwnNumber(int64_t count, absl::FunctionRef<void(Value number)> body) const;
  // Runs `body` once for each number below `count`, which the block's threads share out.
  void ForEach(ValueOrNumber count, absl::FunctionRef<void(Value i)> body) const;
  // Likewise for the bytes of two aligned ranges. All threads see the copy afterwards.
  void Copy(Pointer to, Pointer from, int64_t size_bytes) const;
  // Whether this block is the last of `count` to come here with that counter. If so, it sees all
  // that they have written.
  Value IsLastToArrive(ValueOrNumber counter, int64_t count) const;
};

// The address of a vector that lies a whole number of vectors into an aligned `array`.
Pointer VectorAt(Pointer array, Value offset, int lanes);

// Binds the sweep's axes to the points of vector `number`, an unsigned value.
void BindSweep(const Sweep& sweep, NestEvaluator& evaluator, Value number, int lanes = 1);

// For variables that a loop changes together.
Values ValuesOf(const std::vector<Variable>& variables);
void SetAll(const std::vector<Variable>& variables, const Values& values);

}  // namespace xjitc::gpu
