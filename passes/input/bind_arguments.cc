#include "passes/input/bind_arguments.h"

#include "frontend/match_arrays.h"
#include "ir/hlo/signature.h"
#include "ir/rewrite/builder.h"

namespace xjitc {
namespace {

// An array that the group takes.
struct Argument {
  std::string name;
  std::optional<Literal> value;
};

// Rebuilds an entry computation with new parameters. One that has a bound array in it is taken
// apart, and its other arrays and tokens become parameters of their own.
class EntryBinder {
 public:
  EntryBinder(Module& module, std::span<const Argument>& arguments)
      : module_(module), arguments_(arguments), builder_(module, module.entry().name) {}

  void Bind() {
    const Computation& entry = module_.entry();
    Tensors values;
    for (InstId id : entry.Parameters()) values.push_back(BindParameter(entry[id]));
    if (!is_changed_) return;
    Renumber(module_.aliases);
    Renumber(module_.donors);
    module_.other_attributes.erase("entry_computation_layout");
    module_.entry() = builder_.Release(builder_.Inline(entry, values));
  }

 private:
  using Position = std::pair<int64_t, Dims>;  // A parameter's number, and an index into it.

  Tensor BindParameter(const Instruction& parameter) {
    size_t count = parameter.shape.Arrays().size();
    int64_t number = parameter.as<ParameterAttrs>().number;
    if (std::ranges::none_of(arguments_.first(count),
                             [](auto& a) { return a.value.has_value(); })) {
      arguments_ = arguments_.subspan(count);
      Instruction kept = parameter;
      kept.control_predecessors.clear();
      kept.attrs = ParameterAttrs{new_numbers_[{number, {}}] = next_number_++};
      return builder_.Add(std::move(kept));
    }
    is_changed_ = true;
    return TakeApart(parameter, parameter.shape, {number, {}});
  }

  Tensor TakeApart(const Instruction& parameter, const Shape& shape, const Position& position) {
    Instruction part{.shape = shape, .name = parameter.name, .location = parameter.location};
    const Argument* argument = shape.is_array() ? &arguments_.front() : nullptr;
    if (argument != nullptr) {
      part.name = argument->name;
      arguments_ = arguments_.subspan(1);
    }
    if (shape.is_tuple()) {
      part.opcode = kMakeTuple;
      for (const Shape& element : shape.elements) {
        Position inner = position;
        inner.second.push_back(std::ssize(part.operands));
        part.operands.push_back(TakeApart(parameter, element, inner).id());
      }
    } else if (argument != nullptr && argument->value) {
      part.opcode = kConstant;
      part.attrs = ConstantAttrs{*argument->value};
    } else {
      part.attrs = ParameterAttrs{new_numbers_[position] = next_number_++};
    }
    return builder_.Add(std::move(part));
  }

  // Drops the entries whose argument is gone.
  template <typename Entry>
  void Renumber(std::vector<Entry>& entries) const {
    std::vector<Entry> kept;
    for (Entry entry : entries) {
      auto found = new_numbers_.find({entry.parameter, {}});
      if (found == new_numbers_.end()) {
        found = new_numbers_.find({entry.parameter, std::exchange(entry.parameter_index, {})});
      }
      if (found == new_numbers_.end()) continue;
      entry.parameter = found->second;
      kept.push_back(std::move(entry));
    }
    entries = std::move(kept);
  }

  Module& module_;
  std::span<const Argument>& arguments_;  // Those of the group that are still to come.
  Builder builder_;
  std::map<Position, int64_t> new_numbers_;
  int64_t next_number_ = 0;
  bool is_changed_ = false;
};

}  // namespace

absl::Status BindArguments(ModuleGroup& group, const ArrayFile& file) {
  GroupSignature signature = SignatureOf(group);
  std::vector<NamedArray> all = std::exchange(signature.arguments, {});
  ASSIGN_OR_RETURN(std::vector<std::optional<Literal>> values, MatchSomeArguments(file, all));
  std::vector<Argument> arguments;
  for (size_t i = 0; i < all.size(); ++i) {
    arguments.push_back({all[i].name, values[i]});
    if (!values[i]) signature.arguments.push_back(all[i]);
  }
  std::span<const Argument> rest = arguments;
  for (Module& module : group.modules) EntryBinder(module, rest).Bind();
  KeepNames(signature, group);
  return absl::OkStatus();
}

absl::Status BindNamedArguments(ModuleGroup& group, ArrayFile file) {
  std::erase_if(file.arrays,
                [is_named = NamesAny(SignatureOf(group).arguments)](const StoredArray& array) {
                  return !array.name.empty() && !is_named(array.name);
                });
  return BindArguments(group, file);
}

}  // namespace xjitc
