// The instructions that only a GPU has: thread numbers, barriers, shuffles, atomics and tensor
// cores.

#pragma once

#include <optional>

#include "codegen/emit/emitter.h"
#include "ir/hlo/opcode.h"
#include "ir/kernel/gpu/limits.h"

namespace xjitc::gpu {

// All are u32.
Value ThreadNumber(Emitter& emitter);
Value WarpNumber(Emitter& emitter);  // All threads of the warp must ask together.
Value BlockNumber(Emitter& emitter);

// On Hopper a launch may start while the one before it ends. This waits for that one, and then lets
// the next start. No access to global memory may come before it.
void FollowLaunchBefore(Emitter& emitter);

// All threads of the block must reach it. Each then sees what the others wrote before, in shared
// and in global memory.
void Barrier(Emitter& emitter);

// The `x` of another thread in the same group of `width`. All threads of the warp must take part.
enum class Partner : uint8_t {
  kXor,    // Whose number differs in the bits of `n`.
  kBelow,  // `n` places down; the thread itself, if there is none.
  kAt,     // Number `n` of the group.
};
Value WarpShuffle(Value x, Partner partner, int n, int width = kWarpThreads);

// The u32 `word` of thread `lane` of this warp, where threads may name different ones.
Value WordOfLane(Value word, Value lane);
// A u32 whose bit i is `vote` in thread i of this warp.
Value Ballot(Value vote);

// For a thread that tells other blocks, by an atomic, that what came before is written, or that
// has learnt so from them.
void Fence(Emitter& emitter);

// a / b within 2 ulp, for any f32, with no branch.
Value RoughQuotient(Value a, Value b);
// e^x within |x| + 2 ulp, for an f32.
Value RoughExp(Value x);

// Atomics order nothing but themselves, take scalars of 32 or 64 bits, and give the old value.
bool HasAtomic(Opcode opcode, ElementType type);
Value AtomicUpdate(Opcode opcode, Pointer address, Value x);
Value AtomicExchange(Pointer address, Value x);
Value AtomicCompareExchange(Pointer address, Value expected, Value x);  // Of integers.

// `cp.async`: starts to copy 16 aligned bytes from global to shared memory, or else to write zeros.
void StartCopy(Pointer to, Pointer from, Value is_wanted);
// Ends a group of such copies, and waits until at most `pending` of this thread's groups are left.
void CommitCopies(Emitter& emitter);
void AwaitCopies(Emitter& emitter, int pending);

// On Hopper, `wgmma` sees what this thread has written to shared memory only after this and a
// barrier.
void ShowToWarpGroups(Emitter& emitter);
Value SharedAddress(Pointer pointer);  // As a u32.

// `ldmatrix`: four matrices of 8 rows of 16 bytes from shared memory, as u32 fragments. Thread t
// gives the address of row t % 8 of matrix t / 8.
Values LoadFragments(Pointer row, bool transposed);

// Of the bits of an f32.
Value RoundToTf32(Value word);

// `mma`: adds to a tile of 16 by 8 sums the product of factors that are 32 bytes deep. `a` has four
// fragments, rows before depth, and `b` two. `sums` has four lanes. f32 stands for TF32.
Value MultiplyFragments(ElementType type, const Values& a, const Values& b, Value sums);

}  // namespace xjitc::gpu
