// The kernels of one module, each made once for all the fusions that equal it.

#pragma once

#include <map>

#include "passes/bodies/make_body.h"
#include "passes/scheduling/make_kernel.h"

namespace xjitc {

class KernelTable {
 public:
  KernelTable(KernelBodies& bodies, const Target& target) : bodies_(bodies), target_(target) {}

  // See `TotalCost`.
  double CostOf(const Instruction& fusion);
  const Body& BodyOf(const Instruction& fusion) { return bodies_.Of(fusion); }
  // A kernel that is only looked at does not become part of the module.
  absl::StatusOr<const Kernel*> Find(const Instruction& fusion, Embedding embedding);
  // Gives its number in `Release`'s list.
  absl::StatusOr<int64_t> Use(const Instruction& fusion, Embedding embedding);

  std::vector<Kernel> Release() &&;

 private:
  struct Row {
    Kernel kernel;
    int64_t number = -1;
  };

  absl::StatusOr<Row*> FindRow(const Instruction& fusion, Embedding embedding);

  KernelBodies& bodies_;
  const Target& target_;
  std::map<const Body*, double> costs_;
  std::map<std::tuple<const Body*, KernelChoices, Embedding>, Row> rows_;
  int64_t used_count_ = 0;
};

}  // namespace xjitc
