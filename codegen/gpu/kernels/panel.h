// Takes one factor of a tiled matrix product from the operands to shared memory.
//
// A panel's elements are whatever the nest computes there, so a convolution's windows and padding,
// and any fused producer, need no code of their own.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

Pointer AllocatePanels(ThreadBlock& block, const Panel& panel, int64_t count);
Value OffsetInPanel(const Panel& panel, Value row, Value step);

// The value of node `id` as `type`, which is its own or its narrow type.
Value GetAs(NestEvaluator& at, NodeId id, ElementType type);

// One panel on its way to shared memory, with zeros outside the factor. Work that is emitted
// between the two steps hides the wait for memory.
class PanelTransfer {
 public:
  // The panel starts at `first_row` and `first_step`, and `at` has the batch bound.
  PanelTransfer(const Panel& panel, const ThreadBlock& block, const NestEvaluator& at,
                Value first_row, Value first_step, Pointer memory);

  // A panel that is copied has arrived only after `CommitCopies` and `AwaitCopies`.
  void Finish() const;

 private:
  const Panel& panel_;
  const ThreadBlock& block_;
  Pointer memory_;
  std::vector<Variable> share_;  // This thread's vectors.
};

// What a block does with the panels of some factors.
struct PanelWork {
  using Step = std::function<void(Value number, const Pointers& memory)>;

  // Begins the transfer of one factor's panel.
  std::function<PanelTransfer(size_t factor, Value number, Pointer memory)> fetch;
  // If groups of warps multiply: starts them, so that the threads fetch later panels meanwhile.
  Step start;
  Step use;
};

// Works on each of the panels `first` to `end` - 1, while later ones are on their way. Each factor
// has room for `stages` of them.
void ForEachPanel(ThreadBlock& block, const std::vector<const Panel*>& panels, int stages,
                  Value first, Value end, const PanelWork& work);

}  // namespace xjitc::gpu
