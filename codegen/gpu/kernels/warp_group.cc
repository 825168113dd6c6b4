// The products run apart from the threads, and own their registers until those have waited. LLVM
// knows nothing of that, so the sums pass through the assembly that waits.

#include "codegen/gpu/kernels/warp_group.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"

namespace xjitc::gpu {
namespace {

constexpr int kStepBytes = 32;  // The depth of one instruction.

int StepDepth(const Panel& panel) { return kStepBytes / ByteWidth(panel.type); }

// Tells the tensor cores where a step's factor lies. Distances are in units of 16 bytes.
Value Descriptor(const PanelRows& rows, int step) {
  const Panel& panel = rows.panel;
  Emitter& b = rows.memory.emitter();
  int bytes = ByteWidth(panel.type);
  auto units = [&](ValueOrNumber row, ValueOrNumber depth) {
    Value line = (panel.lies_along ? row : depth).ToValue(b, kU32);
    Value position = (panel.lies_along ? depth : row).ToValue(b, kU32);
    Value part = position / panel.pitch();
    return ((part * panel.line_count() + line) * panel.pitch() + position % panel.pitch()) /
           (16 / bytes);
  };
  int64_t pitch_bytes = panel.pitch() * bytes;
  int64_t to_next_part = panel.line_count() * pitch_bytes / 16;
  int64_t to_next_lines = 8 * pitch_bytes / 16;
  int64_t swizzle = pitch_bytes == 128 ? 1 : 2;
  Value start = SharedAddress(rows.memory) / 16 + units(rows.first_row, 0);
  Value low = start + (units(0, step) + (to_next_part << 16));
  return Cast(low, kU64) |
         static_cast<int64_t>((swizzle << 30 | to_next_lines) * (uint64_t{1} << 32));
}

Values Elements(const Values& tiles) {
  Values elements;
  for (Value tile : tiles) {
    for (int lane = 0; lane < 4; ++lane) elements.push_back(ExtractLane(tile, lane));
  }
  return elements;
}

// Runs assembly that gives values like `tiles`. Its operands are numbered so: each element of
// those, what they start from if `reads_tiles`, and `inputs`.
Values RunOnTiles(const std::string& text, const Values& tiles, bool reads_tiles,
                  const Values& inputs) {
  Emitter& emitter = tiles[0].emitter();
  ElementType type = tiles[0].type();
  Values elements = Elements(tiles);
  std::vector<std::string> constraints(elements.size(), type == kF32 ? "=&f" : "=&r");
  std::vector<llvm::Value*> arguments;
  for (Value element : reads_tiles ? elements : Values()) {
    constraints.push_back(std::to_string(arguments.size()));
    arguments.push_back(element.raw());
  }
  for (Value input : inputs) {
    constraints.emplace_back(input.type() == kU64 ? "l" : "r");
    arguments.push_back(input.raw());
  }
  constraints.emplace_back("~{memory}");
  std::vector<llvm::Type*> parameters;
  for (llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  llvm::IRBuilderBase& ir = emitter.ir();
  llvm::Type* results =
      llvm::StructType::get(ir.getContext(), std::vector(elements.size(), emitter.TypeOf(type)));
  llvm::CallInst* call = ir.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(results, parameters, /*isVarArg=*/false), text,
                           absl::StrJoin(constraints, ","), /*hasSideEffects=*/true),
      arguments);
  call->setConvergent();
  Values given;
  for (unsigned first = 0; first < elements.size(); first += 4) {
    Values lanes;
    for (unsigned i = first; i < first + 4; ++i)
      lanes.emplace_back(emitter, ir.CreateExtractValue(call, i), type);
    given.push_back(ConcatenateLanes(lanes));
  }
  return given;
}

class GroupProduct {
 public:
  GroupProduct(const Panel& right, const Values& sums)
      : right_(right),
        sums_(sums),
        count_(4 * sums.size()),
        reads_sums_(!std::ranges::all_of(Elements(sums),
                                         [](Value sum) { return sum.AsFloatConstant() == 0; })) {}

  // `left` is a descriptor, or four fragments. `turns` says which factors lie across the sum.
  void AddStep(const Values& left, Value right, const std::vector<int>& turns) {
    std::vector<std::string> sums;
    for (size_t i = 0; i < count_; ++i) sums.push_back(absl::StrFormat("$%d", i));
    std::vector<std::string> factor;
    for (Value value : left) factor.push_back(Input(value));
    std::string a = left.size() == 1 ? factor[0] : "{" + absl::StrJoin(factor, ", ") + "}";
    ElementType type = right_.type;
    bool adds = reads_sums_ || !text_.empty();
    absl::string_view name = type == kF32 ? "tf32" : Spelling(type);
    absl::StrAppendFormat(&text_,
                          "\twgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s {%s}, %s, %s, %d",
                          2 * count_, StepDepth(right_), Spelling(sums_[0].type()), name, name,
                          absl::StrJoin(sums, ", "), a, Input(right), adds);
    if (IsFloat(type)) text_ += ", 1, 1";  // The factors' signs.
    if (BitWidth(type) == 16) text_ += ", " + absl::StrJoin(turns, ", ");
    text_ += ";\n";
  }

  Values Emit() const {
    return RunOnTiles("wgmma.fence.sync.aligned;\n" + text_ + "\twgmma.commit_group.sync.aligned;",
                      sums_, reads_sums_, inputs_);
  }

 private:
  // Operands are numbered from the results on.
  std::string Input(Value value) {
    inputs_.push_back(value);
    return absl::StrFormat("$%d", (reads_sums_ ? 2 : 1) * count_ + inputs_.size() - 1);
  }

  const Panel& right_;
  Values sums_;
  size_t count_;     // Of their elements.
  bool reads_sums_;  // Unless all are zero.
  Values inputs_;
  std::string text_;
};

}  // namespace

Values StartInGroup(const PanelRows& left, const PanelRows& right, const Values& sums) {
  GroupProduct product(right.panel, sums);
  for (int step = 0; step < right.panel.depth; step += StepDepth(right.panel)) {
    Value a = Descriptor(left, step);
    product.AddStep({a}, Descriptor(right, step),
                    {!left.panel.lies_along, !right.panel.lies_along});
  }
  return product.Emit();
}

Values StartInGroup(const std::vector<Values>& left, const PanelRows& right, const Values& sums) {
  GroupProduct product(right.panel, sums);
  for (int i = 0; i < std::ssize(left); ++i)
    product.AddStep(left[i], Descriptor(right, i * StepDepth(right.panel)),
                    {!right.panel.lies_along});
  return product.Emit();
}

Values FinishInGroup(const Values& sums) {
  return RunOnTiles("wgmma.wait_group.sync.aligned 0;", sums, /*reads_tiles=*/true, {});
}

}  // namespace xjitc::gpu
