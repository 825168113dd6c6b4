#include "ir/analysis/sort_keys.h"

#include <map>

#include "ir/rewrite/equivalence.h"

namespace xjitc {
namespace {

// Which of the two elements a value depends on, as a set.
enum Side : uint8_t { kNeither = 0, kFirst = 1, kSecond = 2 };

// Numbers the comparator's values, so that two get the same number when they are the same function
// of an element, whichever element that is.
class Mirror {
 public:
  explicit Mirror(const Computation& comparator) : comparator_(comparator) {
    std::multimap<size_t, InstId> known;
    std::vector<Instruction> forms;
    for (InstId id : comparator.ids()) {
      Instruction& form = forms.emplace_back(comparator[id]);
      int sides = kNeither;
      for (InstId& operand : form.operands) {
        sides |= sides_[operand.index];
        operand = numbers_[operand.index];
      }
      if (form.opcode == kParameter) {
        int64_t& number = form.as<ParameterAttrs>().number;
        sides = number % 2 == 0 ? kFirst : kSecond;
        number /= 2;
      }
      size_t hash = EquivalenceHash(form);
      InstId number = id;
      for (auto [entry, end] = known.equal_range(hash); entry != end; ++entry) {
        const Instruction& other = forms[entry->second.index];
        if (other.opcode == form.opcode && other.operands == form.operands &&
            other.shape == form.shape && other.attrs == form.attrs) {
          number = entry->second;
        }
      }
      if (number == id) known.emplace(hash, id);
      numbers_.push_back(number);
      sides_.push_back(sides);
    }
  }

  // key(first) < key(second), or >, written either way round.
  std::optional<SortKey> MatchOrder(InstId id) const {
    std::optional<InstId> key = MatchKey(id);
    if (!key) return std::nullopt;
    Direction direction = comparator_[id].as<CompareAttrs>().direction;
    if (direction != Direction::kLt && direction != Direction::kGt) return std::nullopt;
    bool swapped = *key != comparator_[id].operands[0];
    return SortKey{*key, (direction == Direction::kGt) != swapped};
  }

  // Whether it is key(first) == key(second), or `direction` in place of ==.
  bool IsTie(InstId id, const SortKey& key, Direction direction = Direction::kEq) const {
    std::optional<InstId> compared = MatchKey(id);
    return compared && numbers_[compared->index] == numbers_[key.value.index] &&
           comparator_[id].as<CompareAttrs>().direction == direction;
  }

 private:
  // The first element's key, if this compares it with the second's by a total order.
  std::optional<InstId> MatchKey(InstId id) const {
    const Instruction& compare = comparator_[id];
    if (compare.opcode != kCompare) return std::nullopt;
    InstId a = compare.operands[0], b = compare.operands[1];
    if (sides_[a.index] == kSecond) std::swap(a, b);
    bool is_total = !IsFloat(comparator_[a].shape.type) ||
                    compare.as<CompareAttrs>().type == CompareType::kTotalOrder;
    bool mirrored = sides_[a.index] == kFirst && sides_[b.index] == kSecond &&
                    numbers_[a.index] == numbers_[b.index];
    return is_total && mirrored ? std::optional(a) : std::nullopt;
  }

  const Computation& comparator_;
  std::vector<InstId> numbers_;
  std::vector<int> sides_;
};

// A key, and the comparison that breaks its ties.
struct Level {
  SortKey key;
  InstId rest;
};

// `less | (equal & rest)` as JAX writes it, or `select(equal, rest, less)` as XLA does.
std::optional<Level> MatchLevel(const Computation& comparator, const Mirror& mirror, InstId id) {
  const Instruction& op = comparator[id];
  for (int side : {0, 1}) {
    if (op.opcode == kSelect) {
      std::optional<SortKey> key = mirror.MatchOrder(op.operands[2 - side]);
      if (key && mirror.IsTie(op.operands[0], *key, side == 0 ? Direction::kEq : Direction::kNe)) {
        return Level{*key, op.operands[1 + side]};
      }
    } else if (op.opcode == kOr) {
      std::optional<SortKey> key = mirror.MatchOrder(op.operands[side]);
      const Instruction& tied = comparator[op.operands[1 - side]];
      if (!key || tied.opcode != kAnd) continue;
      if (mirror.IsTie(tied.operands[0], *key)) return Level{*key, tied.operands[1]};
      if (mirror.IsTie(tied.operands[1], *key)) return Level{*key, tied.operands[0]};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<SortKey>> MatchSortKeys(const Computation& comparator) {
  Mirror mirror(comparator);
  std::vector<SortKey> keys;
  InstId rest = comparator.root;
  while (std::optional<Level> level = MatchLevel(comparator, mirror, rest)) {
    keys.push_back(level->key);
    rest = level->rest;
  }
  std::optional<SortKey> last = mirror.MatchOrder(rest);
  if (!last) return std::nullopt;
  keys.push_back(*last);
  return keys;
}

}  // namespace xjitc
