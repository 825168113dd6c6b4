// An instance of a compiled program in this process, with buffers for its arguments and results.

#pragma once

#include <memory>
#include <vector>

#include "cli/callbacks.h"
#include "codegen/artifact/artifact.h"
#include "frontend/list_arrays.h"
#include "ir/program/plan.h"
#include "runtime_stub/abi.h"

namespace xjitc {

class Execution {
 public:
  // `plan` is that of the artifact's entry number `entry`. The arguments settle its ranged sizes.
  static absl::StatusOr<Execution> Create(const Artifact& artifact, const Plan& plan,
                                          const std::vector<Literal>& arguments, Printing printing,
                                          uint64_t seed = 0, size_t entry = 0,
                                          const std::vector<ListedArray>& weights = {});

  absl::Status Run();
  std::vector<Literal> Results() const;
  // The runtime's own view of the instance, which holds its profile.
  const xjitc_group& group() const { return *reinterpret_cast<xjitc_group*>(instance_.get()); }

 private:
  absl::Status InferSizes(const Plan& plan, const std::vector<Literal>& arguments);
  absl::StatusOr<void*> Allocate(int64_t size_bytes);

  std::shared_ptr<const xjitc_program> program_;
  std::shared_ptr<xjitc_instance> instance_;
  std::vector<std::shared_ptr<void>> memory_;
  std::vector<const void*> arguments_;
  std::vector<void*> results_;
  std::vector<Shape> result_shapes_;
  Dims sizes_;
};

}  // namespace xjitc
