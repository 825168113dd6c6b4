#include "passes/sparse/drop_unused_vectors.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "ir/calls/routines.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

// Among the results in `routines.def`.
constexpr int64_t kEigenvectors = 0;

void DropVectors(Computation& computation, InstId id, const std::vector<InstId>& users) {
  Instruction& call = computation[id];
  auto is_read = [&](int64_t result) {
    return std::ranges::any_of(users, [&](InstId user) {
      return computation[user].opcode != kGetTupleElement ||
             computation[user].as<TupleIndexAttrs>().index == result;
    });
  };
  absl::StatusOr<Routine> routine = MatchRoutine(call, computation.TupleOf(call.operands).elements);
  if (!routine.ok() || id == computation.root) return;
  if (*routine == Routine::kSyevd && !is_read(kEigenvectors))
    absl::StrReplaceAll({{"vectors", ""}}, &call.backend_config);
  if ((*routine != Routine::kGesvdThin && *routine != Routine::kGesvdFull) || is_read(kLeftVectors))
    return;
  std::vector<Shape>& results = call.shape.elements;
  if (std::ranges::any_of(Sequence(kRightVectors, std::ssize(results)), is_read)) {
    results[kLeftVectors] = computation[call.operands[0]].shape;
  } else {
    results.resize(kLeftVectors);
  }
}

}  // namespace

absl::Status DropUnusedVectors(Module& module, const PassOptions& /*options*/) {
  ForEachComputation(module, [&](ComputationId own) {
    Computation& computation = module[own];
    if (std::ranges::none_of(computation.instructions, CallsRoutine)) return;
    std::vector<std::vector<InstId>> users = computation.Users();
    for (InstId id : computation.ids()) {
      if (CallsRoutine(computation[id])) DropVectors(computation, id, users[id.index]);
    }
  });
  return absl::OkStatus();
}

}  // namespace xjitc
