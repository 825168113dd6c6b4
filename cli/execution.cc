#include "cli/execution.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "cli/arguments.h"
#include "compiler/loaded_artifact.h"
#include "runtime_stub/dispatch.h"

namespace xjitc {

absl::StatusOr<Execution> Execution::Create(const Artifact& artifact, const Plan& plan,
                                            const std::vector<Literal>& arguments,
                                            Printing printing, uint64_t seed) {
  Execution execution;
  ASSIGN_OR_RETURN(execution.program_, LoadArtifact(artifact));
  ASSIGN_OR_RETURN(std::vector<xjitc_callback> callbacks, FindCallbacks(plan, printing));
  xjitc_options options = {.size = sizeof(options),
                           .callbacks = callbacks.data(),
                           .callback_count = callbacks.size(),
                           .seed = seed};
  const xjitc_functions& functions = *execution.program_->functions;
  xjitc_instance* instance = nullptr;
  xjitc_message error;
  if (functions.create(execution.program_.get(), &options, &instance, &error) != XJITC_OK) {
    return Error("%s", error.text);
  }
  execution.instance_.reset(instance, functions.destroy);

  for (const Literal& argument : arguments) {
    ASSIGN_OR_RETURN(void* buffer, execution.Allocate(std::ssize(argument.bytes())));
    std::ranges::copy(argument.bytes(), static_cast<std::byte*>(buffer));
    execution.arguments_.push_back(buffer);
  }
  execution.result_shapes_ = ShapesOf(plan.results);
  for (const Shape& shape : execution.result_shapes_) {
    ASSIGN_OR_RETURN(execution.results_.emplace_back(), execution.Allocate(shape.size_bytes()));
  }
  return execution;
}

absl::Status Execution::Run() {
  xjitc_message error;
  int status = program_->functions->run(instance_.get(), arguments_.data(), results_.data(),
                                        /*options=*/nullptr, &error);
  // The buffers are in order, so what the caller left out is a callback.
  if (status == XJITC_INVALID_ARGUMENT) return Error("%s", error.text).Hint(kPluginHint);
  if (status != XJITC_OK) return Error("%s", error.text);
  return absl::OkStatus();
}

std::vector<Literal> Execution::Results() const {
  std::vector<Literal> arrays;
  for (size_t i = 0; i < results_.size(); ++i) {
    const auto* bytes = static_cast<const std::byte*>(results_[i]);
    arrays.emplace_back(result_shapes_[i],
                        std::vector(bytes, bytes + result_shapes_[i].size_bytes()));
  }
  return arrays;
}

// Buffers are as NumPy would give them: zeroed, and on huge pages if they are large.
absl::StatusOr<void*> Execution::Allocate(int64_t size_bytes) {
  constexpr int64_t kLargeBytes = 4 << 20;
  size_t alignment = size_bytes >= kLargeBytes ? 4096 : 64;
  void* buffer = nullptr;
  if (posix_memalign(&buffer, alignment, size_bytes) != 0) {
    return Error("there is no memory for an array of %d bytes", size_bytes);
  }
  memory_.emplace_back(buffer, std::free);
  if (size_bytes >= kLargeBytes) madvise(buffer, size_bytes, MADV_HUGEPAGE);
  std::fill_n(static_cast<char*>(buffer), size_bytes, 0);
  return buffer;
}

}  // namespace xjitc
