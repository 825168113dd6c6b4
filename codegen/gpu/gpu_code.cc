#include "codegen/gpu/gpu_code.h"

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/gpu/assembler.h"
#include "codegen/llvm/compile.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/ThreadPool.h"

namespace xjitc::gpu {
namespace {

// In LLVM instructions. Units compile in parallel, but each costs a start of `ptxas`.
constexpr int64_t kUnitSize = 10000;

}  // namespace

int GpuCode::Add(const Launchable& grid, int64_t pointer_count,
                 absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind) {
  if (units_.empty() || last_unit_size_ > kUnitSize) {
    units_.emplace_back(symbol_prefix_ + "kernels", target_);
    last_unit_size_ = 0;
  }
  Signature signature{.parameters = std::vector<ParameterType>(pointer_count)};
  if (grid.takes_argument) signature.parameters.push_back({ParameterType::Kind::kScalar, kU64});
  std::string name = absl::StrCat(symbol_prefix_, grid.name, "_", functions_.size());
  llvm::Function& function = units_.back().AddFunction(name, signature, Linkage::kExported);
  function.addFnAttr("nvvm.reqntid", absl::StrCat(kBlockThreads));
  {
    Emitter emitter(function, target_);
    SharedMemory shared(emitter);
    ThreadBlock block{emitter, shared};
    block.number = grid.block_count == 1 ? emitter.Constant(kU32, 0) : BlockNumber(emitter);
    block.thread = ThreadNumber(emitter);
    Pointers parameters;
    for (int i = 0; i < pointer_count; ++i) parameters.push_back(emitter.PointerArgument(i, kU8));
    if (grid.takes_argument) {
      block.argument = emitter.Argument(static_cast<int>(pointer_count), kU64);
    }
    bind(block, parameters);
    grid.emit(block);
    emitter.Return();
  }
  last_unit_size_ += function.getInstructionCount();
  functions_.push_back(
      {name, std::ssize(units_) - 1, grid.block_count, std::ssize(signature.parameters)});
  return static_cast<int>(functions_.size()) - 1;
}

absl::StatusOr<std::vector<Image>> GpuCode::Compile() {
  ASSIGN_OR_RETURN(Assembler assembler, Assembler::Find());
  std::vector<Image> images;
  for (std::string& ptx : CompileUnits(units_, CodeFormat::kAssembly)) {
    images.push_back({std::move(ptx)});
  }
  llvm::DefaultThreadPool pool;
  std::vector<std::shared_future<absl::StatusOr<std::string>>> cubins;
  for (const Image& image : images) {
    for (int architecture : target_.gpu.architectures) {
      cubins.push_back(
          pool.async([&, architecture] { return assembler.Assemble(image.ptx, architecture); }));
    }
  }
  pool.wait();
  for (size_t i = 0; i < cubins.size(); ++i) {
    ASSIGN_OR_RETURN(std::string cubin, cubins[i].get());
    images[i / target_.gpu.architectures.size()].cubins.push_back(std::move(cubin));
  }
  return images;
}

// Images repeat only their heading, and tables that several use.
std::string JoinPtx(const std::vector<Image>& images) {
  std::string joined;
  std::set<absl::string_view> seen;
  for (const Image& image : images) {
    for (absl::string_view line : absl::StrSplit(image.ptx, '\n')) {
      bool may_repeat = absl::StartsWith(line, ".version") || absl::StartsWith(line, ".target") ||
                        absl::StartsWith(line, ".address_size") ||
                        absl::StartsWith(line, ".global");
      if (!may_repeat || seen.insert(line).second) absl::StrAppend(&joined, line, "\n");
    }
  }
  return joined;
}

}  // namespace xjitc::gpu
