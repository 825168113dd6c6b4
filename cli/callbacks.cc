#include "cli/callbacks.h"

#include <dlfcn.h>

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"
#include "cli/array_text.h"
#include "cli/console.h"
#include "codegen/host/api_types.h"
#include "compiler/loaded_artifact.h"
#include "ir/calls/ffi_table.h"
#include "passes/placement/callbacks.h"
#include "runtime_stub/ffi/call.h"
#include "runtime_stub/ffi/detect.h"

namespace xjitc {
namespace {

std::vector<void*> plugins;

int PrintInputs(const xjitc_call* call) {
  std::string line = call->name;
  for (const xjitc_buffer& input : std::span(call->inputs, call->input_count)) {
    const auto* bytes = static_cast<const std::byte*>(input.data);
    Literal array(Shape::Array(FromApiType(input.type), {input.dims, input.dims + input.rank}),
                  {bytes, bytes + input.size_bytes});
    absl::StrAppend(&line, &input == call->inputs ? ": " : ", ", Summarize(array));
  }
  static std::mutex console;
  std::scoped_lock lock(console);
  Report(line);
  return XJITC_OK;
}

int IgnoreInputs(const xjitc_call* /*call*/) { return XJITC_OK; }

xjitc_function* FindInPlugins(const std::string& name) {
  for (void* plugin : plugins) {
    if (void* symbol = dlsym(plugin, name.c_str()))
      return reinterpret_cast<xjitc_function*>(symbol);
  }
  return nullptr;
}

// Null if nothing serves it.
xjitc_function* FindFunction(const PlannedCallback& callback, Printing printing) {
  if (xjitc_function* function = FindInPlugins(callback.name)) return function;
  if (callback.results.empty()) return printing == Printing::kOn ? PrintInputs : IgnoreInputs;
  return nullptr;
}

absl::Status Unserved(const PlannedCallback& callback) {
  return Error("nothing serves the callback `%s`%s%s", callback.name,
               callback.origin.empty() ? "" : "; it comes from ", callback.origin)
      .Hint(kPluginHint);
}

// Gives the function's status, or nothing if it is a handler for XLA's FFI.
std::optional<int> Invoke(xjitc_function* function, const xjitc_call& call) {
  static std::set<xjitc_function*> proven;  // The interpreter runs one instance at a time.
  bool is_suspect = false;
  if (!proven.contains(function)) {
    xjitc_v2::FindPossibleXlaHandlers(&function, 1, [&](int64_t) { is_suspect = true; });
  }
  std::optional<int> status =
      is_suspect ? xjitc_v2::CallUnlessXlaHandler(function, call) : function(&call);
  if (status) proven.insert(function);
  return status;
}

xjitc_buffer BufferOf(const Literal& array, const std::byte* data) {
  const Shape& shape = array.shape();
  return {const_cast<std::byte*>(data), ToApiType(shape.type), static_cast<int32_t>(shape.rank()),
          shape.dims.data(), shape.size_bytes()};
}

absl::StatusOr<std::vector<Literal>> Serve(const OutsideCall& outside, Printing printing) {
  const Instruction& op = outside.op;
  const PlannedCallback& callback = outside.function;
  std::vector<Literal> results = outside.initial_results;
  if (!IsCallback(op) && !FindInPlugins(callback.name)) {
    return ErrorAt(op, "calls `%s`, which the interpreter cannot run", callback.name);
  }
  xjitc_function* function = FindFunction(callback, printing);
  if (!function) return Unserved(callback);
  std::vector<xjitc_buffer> inputs;
  std::vector<xjitc_buffer> outputs;
  for (const Literal& array : outside.operands)
    inputs.push_back(BufferOf(array, array.bytes().data()));
  for (Literal& array : results) outputs.push_back(BufferOf(array, array.mutable_bytes().data()));
  char error[256] = {};
  xjitc_call call = {.size = sizeof(call),
                     .name = callback.name.c_str(),
                     .inputs = inputs.data(),
                     .input_count = inputs.size(),
                     .outputs = outputs.data(),
                     .output_count = outputs.size(),
                     .backend_config = op.backend_config.c_str(),
                     .backend_config_size = op.backend_config.size(),
                     .replica = outside.replica,
                     .partition = outside.partition,
                     .error = error,
                     .error_capacity = sizeof(error) - 1};
  std::optional<int> status = IsCallback(op) ? function(&call) : Invoke(function, call);
  if (!status) {
    status = xjitc_v2::ffi::Call(function, call, FfiTable(op, outside.operand_shapes).data(),
                                 {nullptr, 0, outside.replica, outside.partition,
                                  outside.replica_count, outside.partition_count});
  }
  if (*status != XJITC_OK) return Error("`%s` failed: %s", callback.name, error);
  return results;
}

}  // namespace

absl::Status LoadPlugins(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    // A bare name would be sought among the system's libraries.
    ASSIGN_OR_RETURN(void* plugin, LoadLibrary(std::filesystem::path(".") / path));
    plugins.push_back(plugin);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<xjitc_callback>> FindCallbacks(const Plan& plan, Printing printing) {
  std::vector<xjitc_callback> callbacks;
  for (const PlannedCallback& callback : plan.callbacks) {
    xjitc_function* function = FindFunction(callback, printing);
    if (!function && callback.is_required) return Unserved(callback);
    callbacks.push_back({.name = callback.name.c_str(), .function = function});
  }
  return callbacks;
}

CallbackServer InterpreterCallbacks(Printing printing) {
  return [printing](const OutsideCall& call) { return Serve(call, printing); };
}

}  // namespace xjitc
