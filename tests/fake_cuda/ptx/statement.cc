#include "tests/fake_cuda/ptx/statement.h"

#include <algorithm>
#include <ranges>

#include "tests/fake_cuda/ptx/warp.h"

namespace fake_cuda {

std::optional<Type> Type::Named(std::string_view name) {
  using enum Kind;
  static const auto& kTypes = *new std::map<std::string_view, Type>{
      {"pred", {kPredicate, 1}},     {"b8", {kBits, 8}},          {"b16", {kBits, 16}},
      {"b32", {kBits, 32}},          {"b64", {kBits, 64}},        {"u8", {kUnsigned, 8}},
      {"u16", {kUnsigned, 16}},      {"u32", {kUnsigned, 32}},    {"u64", {kUnsigned, 64}},
      {"s8", {kSigned, 8}},          {"s16", {kSigned, 16}},      {"s32", {kSigned, 32}},
      {"s64", {kSigned, 64}},        {"f16", {kFloat, 16}},       {"f32", {kFloat, 32}},
      {"f64", {kFloat, 64}},         {"bf16", {kBrainFloat, 16}}, {"bf16x2", {kBrainFloat, 16, 2}},
      {"f16x2", {kFloat, 16, 2}},    {"f32x2", {kFloat, 32, 2}},  {"s16x2", {kSigned, 16, 2}},
      {"u16x2", {kUnsigned, 16, 2}},
  };
  auto found = kTypes.find(name);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

Register RegisterPool::Constant(uint64_t bits) {
  auto [entry, is_new] = constants_.emplace(bits, ~static_cast<Register>(constants_.size()));
  if (is_new) kernel_.constants.emplace_back().fill(bits);
  return entry->second;
}

Register RegisterPool::Temporary(size_t number) {
  while (temporaries_.size() <= number) temporaries_.push_back(Fresh());
  return temporaries_[number];
}

Statement::Statement(std::string_view mnemonic, const Step& prototype, Kernel& kernel,
                     RegisterPool& pool)
    : mnemonic_(mnemonic), prototype_(prototype), kernel_(kernel), pool_(pool) {
  size_t end = mnemonic.find('.');
  name_ = mnemonic.substr(0, end);
  while (end != std::string_view::npos) {
    size_t begin = end + 1;
    end = mnemonic.find('.', begin);
    std::string_view part = mnemonic.substr(begin, end - begin);
    if (std::optional<Type> type = Type::Named(part)) {
      types_.push_back(*type);
    } else {
      modifiers_.push_back(part);
    }
  }
}

Type Statement::type(size_t position) const {
  Require(position < types_.size(), CUDA_ERROR_INVALID_PTX, "`", mnemonic_, "` lacks a type");
  return types_[position];
}

bool Statement::Take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

int Statement::TakeOne(std::initializer_list<std::string_view> choices) {
  for (const std::string_view& choice : choices) {
    if (Take(choice)) return static_cast<int>(&choice - choices.begin());
  }
  return -1;
}

void Statement::CheckAllTaken() const {
  if (modifiers_.empty()) return;
  Fail(CUDA_ERROR_INVALID_PTX, "`.", modifiers_[0], "` of `", mnemonic_, "` is not supported");
}

const Operand& Statement::operand(size_t position) const {
  Require(position < operands.size(), CUDA_ERROR_INVALID_PTX, "`", mnemonic_, "` lacks an operand");
  return operands[position];
}

std::vector<Register> Statement::Registers() const {
  std::vector<Register> all;
  for (const Operand& each : operands) std::ranges::copy(each.registers, std::back_inserter(all));
  return all;
}

Step& Statement::Emit(Handler handler, const std::vector<Register>& registers) {
  Step& step = kernel_.steps.emplace_back(prototype_);
  Require(registers.size() <= step.registers.size(), CUDA_ERROR_INVALID_PTX, "too many operands");
  step.run = handler;
  std::ranges::copy(registers, step.registers.begin());
  return step;
}

Step& Statement::EmitClosure(std::function<void(Warp&)> run) {
  Step& step = Emit(
      [](Warp& warp, const Step& step, Mask) { warp.kernel().closures[step.immediate](warp); }, {});
  step.immediate = std::ssize(kernel_.closures);
  kernel_.closures.push_back(std::move(run));
  return step;
}

Register Statement::Compute(Handler handler, std::vector<Register> inputs) {
  inputs.insert(inputs.begin(), Temporary());
  Emit(handler, inputs);
  return inputs[0];
}

}  // namespace fake_cuda
