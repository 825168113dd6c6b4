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

// Whether its registers must leave room for a second block on one SM, which keeps the tensor cores
// busy while the first waits at a barrier.
bool WantsSecondBlock(const Grid& grid, const GpuTarget& gpu) {
  if (const auto* attention = std::get_if<AttentionGrid>(&grid.work)) {
    bool is_one_pass = attention->softmax && attention->softmax->weighs_values;
    return gpu.is_only_hopper &&
           (is_one_pass || attention->output.right.width < AttentionGrid::kMaxWidth);
  }
  const auto* product = std::get_if<ProductGrid>(&grid.work);
  if (product == nullptr || gpu.is_turing()) return false;
  int sum_bytes = product->left.width * product->right.width * ByteWidth(product->type());
  bool is_copied = product->left.copied_load.valid() && product->right.copied_load.valid();
  return sum_bytes <= (is_copied ? 64 << 10 : 32 << 10);
}

}  // namespace

GpuCode::GpuCode(const Target& target, std::string symbol_prefix)
    : symbol_prefix_(std::move(symbol_prefix)) {
  for (const GpuTarget& gpu : target.gpu.Generations()) {
    for (int architecture : gpu.architectures)
      variants_.push_back({architecture, gpu.is_only_hopper, generations_.size()});
    generations_.emplace_back(target).gpu = gpu;
  }
  std::ranges::stable_sort(variants_, {}, &Variant::architecture);
}

int GpuCode::Add(const Launchable& launchable, int64_t pointer_count,
                 absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind) {
  if (units_.empty() || last_unit_size_ > kUnitSize) {
    for (const Target& target : generations_)
      units_.emplace_back(symbol_prefix_ + "kernels", target);
    last_unit_size_ = 0;
  }
  std::string name = absl::StrCat(symbol_prefix_, launchable.name, "_", functions_.size());
  Dims shared_bytes;
  for (LlvmUnit& unit : std::span(units_).last(generations_.size()))
    shared_bytes.push_back(AddTo(unit, name, launchable, pointer_count, bind));
  functions_.push_back({name, std::ssize(units_) / std::ssize(generations_) - 1,
                        launchable.block_count, pointer_count + (launchable.takes_argument ? 1 : 0),
                        shared_bytes});
  return static_cast<int>(functions_.size()) - 1;
}

int64_t GpuCode::AddTo(LlvmUnit& unit, const std::string& name, const Launchable& launchable,
                       int64_t pointer_count,
                       absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind) {
  Signature signature{.parameters = std::vector<ParameterType>(pointer_count)};
  if (launchable.takes_argument)
    signature.parameters.push_back({ParameterType::Kind::kScalar, kU64});
  llvm::Function& function = unit.AddFunction(name, signature, Linkage::kExported);
  function.addFnAttr("nvvm.reqntid", absl::StrCat(kBlockThreads));
  // Left to itself, `ptxas` would spill registers to make room for blocks that do not exist.
  if (launchable.block_count == 1) {
    function.addFnAttr("nvvm.minctasm", "1");
  } else if (launchable.grid != nullptr && WantsSecondBlock(*launchable.grid, unit.target.gpu)) {
    function.addFnAttr("nvvm.minctasm", "2");
  }
  Emitter emitter(function, unit.target);
  SharedMemory shared(emitter);
  ThreadBlock block{emitter, shared};
  block.number = launchable.block_count == 1 ? emitter.Constant(kU32, 0) : BlockNumber(emitter);
  block.thread = ThreadNumber(emitter);
  Pointers parameters;
  for (int i = 0; i < pointer_count; ++i) parameters.push_back(emitter.PointerArgument(i, kU8));
  if (launchable.takes_argument)
    block.argument = emitter.Argument(static_cast<int>(pointer_count), kU64);
  FollowLaunchBefore(emitter);
  bind(block, parameters);
  launchable.emit(block);
  emitter.Return();
  last_unit_size_ += function.getInstructionCount();
  return shared.peak_bytes();
}

absl::StatusOr<std::vector<Image>> GpuCode::Compile() {
  ASSIGN_OR_RETURN(Assembler assembler, Assembler::Find());
  std::vector<std::string> ptx = CompileUnits(units_, CodeFormat::kAssembly);
  std::vector<Image> images(ptx.size() / generations_.size());
  llvm::DefaultThreadPool pool;
  std::vector<std::pair<std::string*, std::shared_future<absl::StatusOr<std::string>>>> cubins;
  for (size_t i = 0; i < images.size(); ++i) {
    Image& image = images[i];
    std::ranges::move(std::span(ptx).subspan(i * generations_.size(), generations_.size()),
                      std::back_inserter(image.ptx));
    image.cubins.resize(variants_.size());
    for (size_t j = 0; j < variants_.size(); ++j) {
      const Variant& variant = variants_[j];
      if (variant.architecture == GpuTarget::kHopper && !variant.is_only_hopper) continue;
      std::string chip = generations_[variant.generation].gpu.ChipName(variant.architecture);
      cubins.emplace_back(&image.cubins[j], pool.async([&, chip] {
        return assembler.Assemble(image.ptx[variant.generation], chip);
      }));
    }
  }
  pool.wait();
  for (auto& [cubin, assembled] : cubins) {
    ASSIGN_OR_RETURN(*cubin, assembled.get());
  }
  return images;
}

// Images repeat only their heading, and tables that several use.
std::string JoinPtx(const std::vector<Image>& images, size_t generation) {
  std::string joined;
  std::set<absl::string_view> seen;
  for (const Image& image : images) {
    for (absl::string_view line : absl::StrSplit(image.ptx[generation], '\n')) {
      bool may_repeat = absl::StartsWith(line, ".version") || absl::StartsWith(line, ".target") ||
                        absl::StartsWith(line, ".address_size") ||
                        absl::StartsWith(line, ".global") ||
                        absl::StartsWith(line, ".extern .shared");
      if (!may_repeat || seen.insert(line).second) absl::StrAppend(&joined, line, "\n");
    }
  }
  return joined;
}

}  // namespace xjitc::gpu
