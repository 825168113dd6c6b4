// Turns optimized modules into the parts of a `Program`: it assigns their buffers, makes their
// kernels and calls, and decides how the steps are grouped.

#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/program/program.h"

namespace xjitc {

class ProgramBuilder {
 public:
  explicit ProgramBuilder(Program& program) : program_(program) {}

  // `module` has been through the pipeline. Its constants join the program's data.
  absl::StatusOr<PlacedModule> Build(Module module, const Target& target);

 private:
  int64_t AddData(const Literal& literal);

  Program& program_;
  absl::flat_hash_map<absl::string_view, int64_t> data_numbers_;  // By their bytes.
};

}  // namespace xjitc
