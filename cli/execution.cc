#include "cli/execution.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "cli/arguments.h"
#include "codegen/artifact/manifest.h"
#include "compiler/loaded_artifact.h"
#include "compiler/weight_file.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "runtime_stub/dispatch.h"

namespace xjitc {

namespace {

// Gives its path.
absl::StatusOr<std::string> WriteTemporaryWeights(const Artifact& artifact,
                                                  const std::vector<ListedArray>& arrays,
                                                  llvm::FileRemover& remover) {
  ASSIGN_OR_RETURN(std::vector<StoredWeight> weights, ReadWeights(artifact.manifest));
  int descriptor = -1;
  llvm::SmallString<0> path;
  if (std::error_code failure =
          llvm::sys::fs::createTemporaryFile("xjitc", "weights", descriptor, path)) {
    return Error("cannot make a temporary file for the weights: %s", failure.message());
  }
  remover.setFile(path);
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  absl::Status status = WriteWeights(weights, arrays, out);
  out.close();
  if (out.has_error()) status.Update(WriteError(std::string(path), out.error().message()));
  out.clear_error();
  RETURN_IF_ERROR(status);
  return std::string(path);
}

}  // namespace

absl::StatusOr<Execution> Execution::Create(const Artifact& artifact, const Plan& plan,
                                            const std::vector<Literal>& arguments,
                                            Printing printing, uint64_t seed, size_t entry,
                                            const std::vector<ListedArray>& weights) {
  Execution execution;
  ASSIGN_OR_RETURN(execution.program_, LoadArtifact(artifact, entry));
  execution.result_shapes_ = ShapesOf(plan.results);
  if (!plan.sizes.empty()) RETURN_IF_ERROR(execution.InferSizes(plan, arguments));
  llvm::FileRemover remover;  // The mapping outlasts the file's name.
  ASSIGN_OR_RETURN(
      std::string weight_file,
      plan.weight_keys.empty() ? std::string() : WriteTemporaryWeights(artifact, weights, remover));
  ASSIGN_OR_RETURN(std::vector<xjitc_callback> callbacks, FindCallbacks(plan, printing));
  xjitc_options options = {.size = sizeof(options),
                           .callbacks = callbacks.data(),
                           .callback_count = callbacks.size(),
                           .seed = seed,
                           .weights_path = weight_file.c_str()};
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
  for (const Shape& shape : execution.result_shapes_) {
    ASSIGN_OR_RETURN(execution.results_.emplace_back(), execution.Allocate(shape.size_bytes()));
  }
  return execution;
}

absl::Status Execution::InferSizes(const Plan& plan, const std::vector<Literal>& arguments) {
  std::vector<const int64_t*> argument_dims;
  for (const Literal& argument : arguments) argument_dims.push_back(argument.shape().dims.data());
  std::vector<int64_t*> result_dims;
  for (Shape& shape : result_shapes_) result_dims.push_back(shape.dims.data());
  sizes_.resize(plan.sizes.ranges.size());
  xjitc_message error;
  int status = program_->functions->infer_sizes(program_.get(), argument_dims.data(), sizes_.data(),
                                                result_dims.data(), &error);
  return status == XJITC_OK ? absl::OkStatus() : Error("%s", error.text);
}

absl::Status Execution::Run() {
  xjitc_message error;
  xjitc_run_options options = {
      .size = sizeof(options), .sizes = sizes_.data(), .size_count = sizes_.size()};
  int status = program_->functions->run(instance_.get(), arguments_.data(), results_.data(),
                                        sizes_.empty() ? nullptr : &options, &error);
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
