#include "ir/hlo/signature.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "ir/support/name_words.h"

namespace xjitc {
namespace {

// JAX names a parameter after what follows the last slash of its path; older releases, `Arg_N`.
// Any other `op_name` is that of an op which the parameter stands for, as in "jit(f)/mul".
std::string ParameterPath(const Instruction& parameter) {
  std::string name(WithoutNumber(parameter.name));
  const std::string& op_name = parameter.annotations().metadata.op_name;
  bool is_path = !op_name.empty() && op_name.find_first_of(".[") <= op_name.find_first_of("/(");
  bool is_own = name.starts_with("Arg_") || JoinWords(op_name).ends_with(JoinWords(name));
  return is_path && is_own ? op_name : name;
}

std::vector<NamedArray> ListArguments(const Computation& entry) {
  std::vector<NamedArray> arrays;
  for (InstId id : entry.Parameters()) {
    const Instruction& parameter = entry[id];
    std::vector<Shape> leaves = parameter.shape.Leaves();
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (!leaves[i].is_array()) continue;
      std::string index = parameter.shape.is_tuple() ? absl::StrCat(".", i) : "";
      arrays.push_back({.path = ParameterPath(parameter) + index,
                        .hlo_name = parameter.name + index,
                        .shape = leaves[i]});
    }
  }
  return arrays;
}

// A root that is a tuple of arrays names them after its operands.
std::vector<NamedArray> ListResults(const Computation& entry) {
  const Instruction& root = entry[entry.root];
  std::vector<Shape> leaves = root.shape.Leaves();
  bool has_operand_each = root.opcode == kMakeTuple && leaves == root.shape.elements;
  std::vector<NamedArray> arrays;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].is_array()) continue;
    std::string name = has_operand_each        ? entry[root.operands[i]].name
                       : root.shape.is_tuple() ? absl::StrCat(root.name, ".", i)
                                               : root.name;
    arrays.push_back(
        {.path = WithoutNumber(name) == name ? name : "", .hlo_name = name, .shape = leaves[i]});
  }
  return arrays;
}

void Append(std::vector<NamedArray> arrays, const Module& module, const char* attribute,
            std::vector<NamedArray>& all) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    auto stated = module.frontend_attributes.find(absl::StrCat(attribute, i));
    if (stated != module.frontend_attributes.end()) arrays[i].path = stated->second;
    all.push_back(std::move(arrays[i]));
  }
}

class NameSet {
 public:
  std::string Claim(absl::string_view path, const std::string& fallback) {
    std::string name = JoinWords(path);
    if (!IsIdentifier(name)) name = fallback;
    if (!IsDeclarable(name)) name = name.starts_with("XJITC_") ? "value_" + name : name + "_value";
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = absl::StrCat(name, "_", 1 + ++repeats_[name]);
    return unique;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

bool HaveSameNames(const std::vector<NamedArray>& a, const std::vector<NamedArray>& b) {
  return std::ranges::equal(a, b, {}, &NamedArray::name, &NamedArray::name);
}

// Takes the module's `count` arrays off the front of `rest`.
void StateNames(std::span<const NamedArray>& rest, size_t count, const char* attribute,
                Module& module) {
  for (size_t i = 0; i < count; ++i) {
    const NamedArray& array = rest[i];
    module.frontend_attributes[absl::StrCat(attribute, i)] =
        JoinWords(array.path) == array.name ? array.path : array.name;
  }
  rest = rest.subspan(count);
}

}  // namespace

GroupSignature SignatureOf(const ModuleGroup& group) {
  GroupSignature signature;
  auto& [arguments, results] = signature;
  for (const Module& module : group.modules) {
    Append(ListArguments(module.entry()), module, kArgumentAttribute, arguments);
    Append(ListResults(module.entry()), module, kResultAttribute, results);
  }
  NameSet names;
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i].name = names.Claim(arguments[i].path, absl::StrCat("argument_", i));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].name =
        names.Claim(results[i].path, results.size() == 1 ? "result" : absl::StrCat("result_", i));
  }
  return signature;
}

void KeepNames(const GroupSignature& signature, ModuleGroup& group) {
  GroupSignature now = SignatureOf(group);
  if (HaveSameNames(now.arguments, signature.arguments) &&
      HaveSameNames(now.results, signature.results)) {
    return;
  }
  std::span<const NamedArray> arguments = signature.arguments;
  std::span<const NamedArray> results = signature.results;
  for (Module& module : group.modules) {
    StateNames(arguments, ListArguments(module.entry()).size(), kArgumentAttribute, module);
    StateNames(results, ListResults(module.entry()).size(), kResultAttribute, module);
  }
}

}  // namespace xjitc
