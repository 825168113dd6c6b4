#include "tests/random_programs/run_compiled.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "codegen/artifact/manifest.h"
#include "compiler/compile.h"
#include "compiler/loaded_artifact.h"
#include "compiler/weight_file.h"
#include "llvm/Support/raw_ostream.h"
#include "runtime_stub/dispatch.h"

namespace xjitc::random_programs {
namespace {

enum class GuardedEnd : uint8_t { kFront, kBack };

// Bytes of junk that touch a page which cannot be accessed.
class GuardedBuffer {
 public:
  GuardedBuffer(int64_t size, GuardedEnd end)
      : page_(getpagesize()), usable_(RoundUp(size, page_)) {
    void* mapping =
        mmap(nullptr, usable_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapping != MAP_FAILED);
    first_page_ = static_cast<std::byte*>(mapping) + page_;
    Protect(PROT_READ | PROT_WRITE);
    std::fill_n(first_page_, usable_, end == GuardedEnd::kBack ? std::byte{0xFF} : std::byte{0x5A});
    data_ = first_page_ + (end == GuardedEnd::kBack ? usable_ - size : 0);
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(first_page_ - page_, usable_ + 2 * page_); }

  std::byte* data() const { return data_; }
  void Protect(int access) { CHECK(mprotect(first_page_, usable_, access) == 0); }

 private:
  int64_t page_;
  int64_t usable_;
  std::byte* first_page_;
  std::byte* data_;
};

struct RunStyle {
  int threads;
  GuardedEnd end;
  bool in_place;
};

absl::StatusOr<std::vector<Literal>> RunOnce(const xjitc_program& program, const Plan& plan,
                                             const std::vector<Literal>& arguments,
                                             absl::string_view weight_file, RunStyle style) {
  const xjitc_functions& functions = *program.functions;
  xjitc_options options = {.size = sizeof(options), .threads = style.threads};
  options.arena_bytes = functions.arena_bytes(&program, &options);
  GuardedBuffer arena(options.arena_bytes, style.end);
  options.arena = arena.data();
  GuardedBuffer weights(RoundUp(std::ssize(weight_file), 16), style.end);
  std::ranges::copy(std::as_bytes(std::span(weight_file)), weights.data());
  weights.Protect(PROT_READ);
  options.weights = weights.data();
  options.weights_bytes = weight_file.size();
  xjitc_instance* instance = nullptr;
  xjitc_message error;
  if (functions.create(&program, &options, &instance, &error) != XJITC_OK) {
    return Error("%s", error.text);
  }
  std::unique_ptr<xjitc_instance, decltype(functions.destroy)> owner(instance, functions.destroy);

  std::deque<GuardedBuffer> buffers;
  std::vector<void*> inputs, outputs;
  for (const PlannedArray& result : plan.results) {
    outputs.push_back(buffers.emplace_back(result.shape.size_bytes(), style.end).data());
  }
  for (const Literal& argument : arguments) {
    GuardedBuffer& buffer = buffers.emplace_back(argument.shape().size_bytes(), style.end);
    std::ranges::copy(argument.bytes(), buffer.data());
    auto alias = std::ranges::find(plan.aliases, std::ssize(inputs), &PlannedAlias::argument);
    inputs.push_back(buffer.data());
    if (style.in_place && alias != plan.aliases.end()) {
      outputs[alias->result] = buffer.data();
    } else {
      buffer.Protect(PROT_READ);
    }
  }
  if (functions.run(instance, inputs.data(), outputs.data(), nullptr, &error) != XJITC_OK) {
    return Error("%s", error.text);
  }
  std::vector<Literal> results;
  for (const PlannedArray& result : plan.results) {
    const auto* bytes = static_cast<const std::byte*>(outputs[results.size()]);
    results.emplace_back(result.shape, std::vector(bytes, bytes + result.shape.size_bytes()));
  }
  return results;
}

}  // namespace

absl::StatusOr<std::vector<Literal>> RunCompiled(const std::string& text, const Config& config,
                                                 const std::vector<Literal>& arguments,
                                                 const std::map<int64_t, std::string>& weights) {
  CompileOptions options = {.config = config, .verify_passes = true};
  std::vector<Literal> given;
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    const Literal& value = arguments[i];
    auto read = [&value] { return ListedArray::Elements{value.bytes()}; };
    if (weights.contains(i)) {
      options.weights.push_back({.name = weights.at(i), .shape = value.shape(), .read = read});
    } else {
      given.push_back(value);
    }
  }
  ASSIGN_OR_RETURN(Compilation compiled, Compile({{"random.hlo", text}}, options));
  const auto& [artifact, plan] = compiled;
  std::string file;
  llvm::raw_string_ostream out(file);
  if (!weights.empty()) {
    ASSIGN_OR_RETURN(std::vector<StoredWeight> stored, ReadWeights(artifact.manifest));
    RETURN_IF_ERROR(WriteWeights(stored, options.weights, out));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<const xjitc_program> program, LoadArtifact(artifact));
  ASSIGN_OR_RETURN(
      std::vector<Literal> results,
      RunOnce(*program, plan, given, file, {1, GuardedEnd::kBack, /*in_place=*/false}));
  ASSIGN_OR_RETURN(std::vector<Literal> again, RunOnce(*program, plan, given, file,
                                                       {3, GuardedEnd::kFront, /*in_place=*/true}));
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] != again[i]) return Error("result %d differs from one run to the next", i);
  }
  return results;
}

}  // namespace xjitc::random_programs
