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

GpuCode::GpuCode(const Target& target, std::string symbol_prefix)
    : symbol_prefix_(std::move(symbol_prefix)) {
  const std::vector<int>& all = target.gpu.architectures;
  auto newer = std::ranges::lower_bound(all, 80);
  for (const std::vector<int>& own :
       {std::vector(all.begin(), newer), std::vector(newer, all.end())}) {
    if (!own.empty()) generations_.emplace_back(target).gpu.architectures = own;
  }
}

int GpuCode::Add(const Launchable& grid, int64_t pointer_count,
                 absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind) {
  if (units_.empty() || last_unit_size_ > kUnitSize) {
    for (const Target& target : generations_)
      units_.emplace_back(symbol_prefix_ + "kernels", target);
    last_unit_size_ = 0;
  }
  std::string name = absl::StrCat(symbol_prefix_, grid.name, "_", functions_.size());
  for (LlvmUnit& unit : std::span(units_).last(generations_.size()))
    AddTo(unit, name, grid, pointer_count, bind);
  functions_.push_back({name, std::ssize(units_) / std::ssize(generations_) - 1, grid.block_count,
                        pointer_count + (grid.takes_argument ? 1 : 0)});
  return static_cast<int>(functions_.size()) - 1;
}

void GpuCode::AddTo(LlvmUnit& unit, const std::string& name, const Launchable& grid,
                    int64_t pointer_count,
                    absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind) {
  Signature signature{.parameters = std::vector<ParameterType>(pointer_count)};
  if (grid.takes_argument) signature.parameters.push_back({ParameterType::Kind::kScalar, kU64});
  llvm::Function& function = unit.AddFunction(name, signature, Linkage::kExported);
  function.addFnAttr("nvvm.reqntid", absl::StrCat(kBlockThreads));
  // Left to itself, `ptxas` would spill registers to make room for blocks that do not exist.
  if (grid.block_count == 1) {
    function.addFnAttr("nvvm.minctasm", "1");
  } else if (grid.resident_blocks > 1 && unit.target.gpu.architectures.front() >= 80) {
    function.addFnAttr("nvvm.minctasm", absl::StrCat(grid.resident_blocks));
  }
  {
    Emitter emitter(function, unit.target);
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
}

absl::StatusOr<std::vector<Image>> GpuCode::Compile() {
  ASSIGN_OR_RETURN(Assembler assembler, Assembler::Find());
  std::vector<std::string> ptx = CompileUnits(units_, CodeFormat::kAssembly);
  std::vector<Image> images(ptx.size() / generations_.size());
  llvm::DefaultThreadPool pool;
  std::vector<std::pair<Image*, std::shared_future<absl::StatusOr<std::string>>>> cubins;
  for (size_t i = 0; i < ptx.size(); ++i) {
    Image& image = images[i / generations_.size()];
    for (int architecture : units_[i].target.gpu.architectures) {
      image.ptx.push_back(ptx[i]);
      cubins.emplace_back(&image, pool.async([&, i, architecture] {
        return assembler.Assemble(ptx[i], architecture);
      }));
    }
  }
  pool.wait();
  for (auto& [image, cubin] : cubins) {
    ASSIGN_OR_RETURN(image->cubins.emplace_back(), cubin.get());
  }
  return images;
}

// Images repeat only their heading, and tables that several use.
std::string JoinPtx(const std::vector<Image>& images) {
  std::string joined;
  std::set<absl::string_view> seen;
  for (const Image& image : images) {
    for (absl::string_view line : absl::StrSplit(image.ptx[0], '\n')) {
      bool may_repeat = absl::StartsWith(line, ".version") || absl::StartsWith(line, ".target") ||
                        absl::StartsWith(line, ".address_size") ||
                        absl::StartsWith(line, ".global");
      if (!may_repeat || seen.insert(line).second) absl::StrAppend(&joined, line, "\n");
    }
  }
  return joined;
}

}  // namespace xjitc::gpu
