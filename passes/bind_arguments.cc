#include "passes/bind_arguments.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/arrays.h"
#include "ir/builder.h"
#include "ir/name_words.h"

namespace xjitc {
namespace {

// An array that the group takes.
struct Argument {
  std::string name;
  Shape shape;
  std::optional<Literal> value;
};

std::vector<Argument> ListArguments(const ModuleGroup& group) {
  std::vector<Argument> arguments;
  for (const Module& module : group.modules) {
    for (InstId id : module.entry().Parameters()) {
      const Instruction& parameter = module.entry()[id];
      std::vector<Shape> leaves = parameter.shape.Leaves();
      for (size_t i = 0; i < leaves.size(); ++i) {
        if (!leaves[i].is_array()) continue;
        std::string name = JoinWords(WithoutNumber(parameter.name));
        if (parameter.shape.is_tuple()) absl::StrAppend(&name, "_", i);
        arguments.push_back({std::move(name), leaves[i]});
      }
    }
  }
  return arguments;
}

absl::Status ReadValues(const std::string& path, std::vector<Argument>& arguments) {
  std::multimap<std::string, Argument*> by_name;
  for (size_t i = 0; i < arguments.size(); ++i) {
    by_name.emplace(absl::StrCat("arr_", i), &arguments[i]);
    if (arguments[i].name != absl::StrCat("arr_", i))
      by_name.emplace(arguments[i].name, &arguments[i]);
  }
  auto refuse = [&](const StoredArray& array, const char* reason) {
    std::vector<std::string> known;
    for (const Argument& argument : arguments) {
      known.push_back(absl::StrCat(argument.name, " ", argument.shape.ToString()));
    }
    return ErrorAt(WholeFile(path), "`%s` (%s) %s", array.name, array.value.shape().ToString(),
                   reason)
        .Hint("the arguments, from arr_0 on, are %s", absl::StrJoin(known, ", "));
  };
  ASSIGN_OR_RETURN(std::vector<StoredArray> arrays, ReadArrays(path));
  for (const StoredArray& array : arrays) {
    std::string name = JoinWords(array.name);
    if (by_name.count(name) == 0) return refuse(array, "names no argument");
    if (by_name.count(name) > 1) return refuse(array, "names several arguments");
    Argument& argument = *by_name.find(name)->second;
    if (argument.value) return refuse(array, "names an argument that is bound already");
    argument.value = ValueAs(array, argument.shape);
    if (!argument.value) return refuse(array, "does not have the shape of its argument");
  }
  return absl::OkStatus();
}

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

absl::Status BindArguments(ModuleGroup& group, const std::string& path) {
  std::vector<Argument> arguments = ListArguments(group);
  RETURN_IF_ERROR(ReadValues(path, arguments));
  std::span<const Argument> rest = arguments;
  for (Module& module : group.modules) EntryBinder(module, rest).Bind();
  return absl::OkStatus();
}

}  // namespace xjitc
