#include "ir/hlo/unique_names.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {
namespace {

// The first of each name keeps it, and the others take "NAME.N" with the lowest N that is free.
void MakeUnique(const std::vector<std::string*>& names) {
  absl::flat_hash_map<std::string, int64_t> last_suffix;
  std::vector<std::string*> repeats;
  for (std::string* name : names) {
    if (!last_suffix.emplace(*name, 0).second) repeats.push_back(name);
  }
  for (std::string* name : repeats) {
    std::string candidate;
    do {
      candidate = absl::StrCat(*name, ".", ++last_suffix[*name]);
    } while (!last_suffix.emplace(candidate, 0).second);
    *name = std::move(candidate);
  }
}

}  // namespace

std::string ValidName(absl::string_view name) {
  std::string valid(name);
  for (char& c : valid) {
    if (!IsNameCharacter(c)) c = '_';
  }
  return absl::ascii_isalpha(valid[0]) || valid[0] == '_' ? valid : "_" + valid;
}

UniqueNames::UniqueNames(const Module& module)
    : order_(module.PostOrder()),
      computations_(module.computations.size()),
      instructions_(module.computations.size()) {
  std::vector<std::string*> computation_names;
  std::vector<std::string*> instruction_names;
  for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
    computations_[id->index] = ValidName(module[*id].name);
    computation_names.push_back(&computations_[id->index]);
    std::vector<std::string>& names = instructions_[id->index];
    for (const Instruction& instruction : module[*id].instructions) {
      names.push_back(
          ValidName(instruction.name.empty() ? Spelling(instruction.opcode) : instruction.name));
    }
    for (std::string& name : names) instruction_names.push_back(&name);
  }
  MakeUnique(computation_names);
  MakeUnique(instruction_names);
}

}  // namespace xjitc
