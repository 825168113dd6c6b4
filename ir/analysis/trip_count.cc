#include "ir/analysis/trip_count.h"

#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"

namespace xjitc {
namespace {

// Keeps all the arithmetic on counters, and their users', far from overflow.
constexpr int64_t kMaxMagnitude = int64_t{1} << 60;

// An instruction of a computation, or of a fusion in it. Copies and the edges of fusions are
// skipped.
class Cursor {
 public:
  Cursor(const Module& module, const Computation& computation, InstId id)
      : module_(&module), outer_(&computation), id_(id) {
    while (Skip()) {
    }
  }

  const Instruction* operator->() const { return &current()[id_]; }

  Cursor operand(int64_t i) const {
    Cursor next = *this;
    next.id_ = (*this)->operands[i];
    while (next.Skip()) {
    }
    return next;
  }

 private:
  const Computation& current() const {
    return fusion_ != nullptr ? (*module_)[fusion_->as<FusionAttrs>().calls] : *outer_;
  }

  bool Skip() {
    const Instruction& op = current()[id_];
    if (op.opcode == kCopy) {
      id_ = op.operands[0];
    } else if (op.opcode == kParameter && fusion_ != nullptr) {
      id_ = std::exchange(fusion_, nullptr)->operands[op.as<ParameterAttrs>().number];
    } else if (fusion_ != nullptr) {
      return false;
    } else if (op.opcode == kFusion) {
      fusion_ = &op;
      id_ = current().root;
    } else if (op.opcode == kGetTupleElement && (*outer_)[op.operands[0]].opcode == kFusion) {
      const Instruction& fusion = (*outer_)[op.operands[0]];
      const Computation& fused = (*module_)[fusion.as<FusionAttrs>().calls];
      if (fused[fused.root].opcode != kMakeTuple) return false;
      fusion_ = &fusion;
      id_ = fused[fused.root].operands[op.as<TupleIndexAttrs>().index];
    } else {
      return false;
    }
    return true;
  }

  const Module* module_;
  const Computation* outer_;
  const Instruction* fusion_ = nullptr;
  InstId id_;
};

std::optional<int64_t> MatchInteger(const Cursor& x) {
  if (x->opcode != kConstant || !IsInteger(x->shape.type) || x->shape.rank() != 0) {
    return std::nullopt;
  }
  int64_t value = x->as<ConstantAttrs>().literal.GetInteger(0);
  int64_t least = IsSigned(x->shape.type) ? -kMaxMagnitude : 0;
  return least <= value && value <= kMaxMagnitude ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> MatchElement(const Cursor& x) {
  if (x->opcode != kGetTupleElement || x.operand(0)->opcode != kParameter) return std::nullopt;
  return x->as<TupleIndexAttrs>().index;
}

bool Holds(Direction direction, int64_t a, int64_t b) {
  if (a == b) {
    return direction == Direction::kEq || direction == Direction::kLe ||
           direction == Direction::kGe;
  }
  if (a < b && (direction == Direction::kLt || direction == Direction::kLe)) return true;
  if (a > b && (direction == Direction::kGt || direction == Direction::kGe)) return true;
  return direction == Direction::kNe;
}

bool Fits(ElementType type, int64_t value) {
  absl::int128 count = absl::int128(1) << BitWidth(type);
  absl::int128 least = IsSigned(type) ? -count / 2 : 0;
  return least <= value && value < least + count;
}

}  // namespace

std::optional<int64_t> MatchStep(const Module& module, const Computation& body, int64_t element) {
  Cursor root(module, body, body.root);
  if (root->opcode != kMakeTuple) return std::nullopt;
  Cursor next = root.operand(element);
  if (next->opcode != kAdd && next->opcode != kSubtract) return std::nullopt;
  int side = next->opcode == kAdd && MatchElement(next.operand(1)) == element ? 1 : 0;
  std::optional<int64_t> step = MatchInteger(next.operand(1 - side));
  if (!step || MatchElement(next.operand(side)) != element) return std::nullopt;
  return next->opcode == kAdd ? *step : -*step;
}

std::optional<Induction> MatchInduction(const Module& module, const Computation& computation,
                                        const Instruction& loop) {
  const auto& attrs = loop.as<WhileAttrs>();
  Cursor initial(module, computation, loop.operands[0]);
  Cursor test(module, module[attrs.condition], module[attrs.condition].root);
  if (initial->opcode != kMakeTuple || test->opcode != kCompare) return std::nullopt;
  int side = MatchElement(test.operand(0)) ? 0 : 1;
  std::optional<int64_t> element = MatchElement(test.operand(side));
  std::optional<int64_t> limit = MatchInteger(test.operand(1 - side));
  if (!element || !limit) return std::nullopt;
  std::optional<int64_t> start = MatchInteger(initial.operand(*element));
  std::optional<int64_t> step = MatchStep(module, module[attrs.body], *element);
  if (!start || !step || *step == 0) return std::nullopt;

  Induction counter = {.element = *element, .start = *start, .step = *step};
  auto continues = [&](int64_t trip) {
    Direction direction = test->as<CompareAttrs>().direction;
    int64_t value = counter.ValueOnTrip(trip);
    return side == 0 ? Holds(direction, value, *limit) : Holds(direction, *limit, value);
  };
  // The test can change only on leaving the start, on reaching the limit and on passing it.
  int64_t reaching = std::max<int64_t>((*limit - *start) / *step, 1);
  for (int64_t trip : {int64_t{0}, int64_t{1}, reaching, reaching + 1}) {
    if (continues(trip)) continue;
    if (!Fits(test.operand(0)->shape.type, counter.ValueOnTrip(trip))) return std::nullopt;
    counter.trip_count = trip;
    return counter;
  }
  return std::nullopt;
}

}  // namespace xjitc
