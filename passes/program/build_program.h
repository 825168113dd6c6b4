// Turns optimized modules into the parts of a `Program`: it assigns their buffers, makes their
// kernels and calls, and decides how the steps are grouped.

#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/program/program.h"

namespace xjitc {

class ProgramBuilder {
 public:
  explicit ProgramBuilder(Program& program) : program_(program) {}

  // `module` has been through the pipeline. Its constants join the program's data. Modules of one
  // `family` have one target and go into one object, so they can share kernels.
  absl::StatusOr<PlacedModule> Build(Module module, const Target& target, int64_t family = 0);

 private:
  struct KnownKernel {
    const Module* module;
    const Instruction* fusion;
    bool may_fork;
    int64_t id;
  };

  int64_t AddData(const Literal& literal);
  void IdentifyKernels(PlacedModule& placed, int64_t family);

  Program& program_;
  absl::flat_hash_map<absl::string_view, int64_t> data_numbers_;            // By their bytes.
  std::map<std::pair<int64_t, size_t>, std::vector<KnownKernel>> kernels_;  // By family and hash.
  int64_t kernel_count_ = 0;
};

}  // namespace xjitc
