#include "ir/calls/routines.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_split.h"
#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"
#include "runtime_stub/linalg/lanes.h"

namespace xjitc {
namespace {

struct RoutineFacts {
  absl::string_view target;
  absl::string_view operands;
  absl::string_view results;
};

constexpr RoutineFacts kRoutines[] = {
#define XJITC_ROUTINE(name, library, function, operands, results) \
  {"xjitc_v1_" #library "_" #function, operands, results},
#include "runtime_stub/linalg/routines.def"
#undef XJITC_ROUTINE
};

bool Calls(const Instruction& call, Routine routine) {
  return call.as<CustomCallAttrs>().target == kRoutines[static_cast<int>(routine)].target;
}

int64_t SvdWorkspace(int64_t m, int64_t n) { return (2 * std::min<int64_t>(n, 16) + 8) * (m + n); }

// What the letters of a signature stand for in one call.
class Binding {
 public:
  // Each letter takes the first size that `shapes` have for it.
  Binding(absl::string_view signature, const std::vector<Shape>& shapes, int64_t batch_rank)
      : type_(shapes[0].type), batch_(Pick(shapes[0].dims, Sequence(0, batch_rank))) {
    auto shape = shapes.begin();
    for (absl::string_view array : absl::StrSplit(signature, ' ')) {
      if (shape == shapes.end()) break;
      for (int64_t i = 1; i < std::ssize(array) && batch_rank + i <= shape->rank(); ++i) {
        sizes_.try_emplace(array[i], shape->dims[batch_rank + i - 1]);
      }
      ++shape;
    }
    int64_t n = sizes_['n'];
    sizes_.try_emplace('k', std::min(sizes_['m'], n));
    sizes_.try_emplace('e', std::max<int64_t>(n - 1, 1));
    sizes_.try_emplace('w', 64 * n + 64);
    sizes_.try_emplace('v', SvdWorkspace(sizes_['m'], n));
  }

  std::vector<Shape> Shapes(absl::string_view signature) {
    std::vector<Shape> shapes;
    for (absl::string_view array : absl::StrSplit(signature, ' ')) {
      ElementType type = array[0] == 'T' ? type_ : array[0] == 'R' ? RealType(type_) : kS32;
      Dims dims = batch_;
      for (char letter : array.substr(1)) dims.push_back(sizes_[letter]);
      shapes.push_back(Shape::Array(type, std::move(dims)));
    }
    return shapes;
  }

 private:
  ElementType type_;
  Dims batch_;
  std::map<char, int64_t> sizes_;
};

// Swaps the sizes of each matrix, as passing it to the runtime does.
std::vector<Shape> TransposeMatrices(std::vector<Shape> shapes) {
  for (Shape& shape : shapes) {
    if (shape.rank() >= 3) std::swap(shape.dims[1], shape.dims[2]);
  }
  return shapes;
}

Tensors TransposeMatrices(Tensors arrays) {
  for (Tensor& array : arrays) {
    if (array.rank() == 3) array = Transposed(array);
  }
  return arrays;
}

// Makes complex again the arrays that have one dimension more than `signature` gives them.
std::vector<Shape> JoinPairs(std::vector<Shape> shapes, absl::string_view signature) {
  auto shape = shapes.begin();
  for (absl::string_view array : absl::StrSplit(signature, ' ')) {
    if (shape == shapes.end()) break;
    if (shape->rank() == std::ssize(array) + 1 && shape->dims.back() == 2 &&
        (shape->type == kF32 || shape->type == kF64)) {
      shape->type = ComplexType(shape->type);
      shape->dims.pop_back();
    }
    ++shape;
  }
  return shapes;
}

std::vector<Shape> WithBatchFirst(std::vector<Shape> shapes) {
  for (Shape& shape : shapes) {
    if (shape.rank() > 0) std::ranges::rotate(shape.dims, shape.dims.end() - 1);
  }
  return shapes;
}

bool SuitsLanes(const Instruction& call, const std::vector<Shape>& operands) {
  auto is_called = [&](Routine routine) { return Calls(call, routine); };
  if (operands.empty()) return false;
  const Shape& a = operands[0];
  return std::ranges::any_of(std::array{Routine::kPotrf, Routine::kTrsmLeft, Routine::kGetrf},
                             is_called) &&
         a.rank() == 3 && !IsComplex(a.type) &&
         std::max(a.dims[1], a.dims[2]) <= xjitc_v2::linalg::kMaxSizeInLanes;
}

}  // namespace

bool HasBatchLast(const Instruction& call) {
  return absl::StrContains(call.backend_config, kBatchLastOption);
}

bool CanTakeBatchLast(const Instruction& call, const std::vector<Shape>& operands) {
  return !HasBatchLast(call) && SuitsLanes(call, operands);
}

std::optional<int64_t> OperandWorkedOn(const Instruction& call) {
  using enum Routine;
  constexpr std::pair<Routine, int64_t> kOperands[] = {{kPotrf, 0}, {kTrsmLeft, 1}, {kTrsmRight, 1},
                                                       {kGetrf, 0}, {kGeqrf, 0},    {kOrmqr, 2}};
  for (auto [routine, operand] : kOperands) {
    if (Calls(call, routine)) return operand;
  }
  return std::nullopt;
}

bool FitsSignature(absl::string_view signature, const std::vector<Shape>& shapes,
                   int64_t batch_rank) {
  if (shapes.empty() || batch_rank < 0 || shapes[0].rank() < batch_rank) return false;
  ElementType real = RealType(shapes[0].type);
  return (real == kF32 || real == kF64) &&
         Binding(signature, shapes, batch_rank).Shapes(signature) == shapes;
}

std::pair<Dims, Dims> OwnRanks(Routine routine) {
  auto ranks = [](absl::string_view signature) {
    Dims list;
    for (absl::string_view array : absl::StrSplit(signature, ' '))
      list.push_back(std::ssize(array) - 1);
    return list;
  };
  const RoutineFacts& facts = kRoutines[static_cast<int>(routine)];
  return {ranks(facts.operands), ranks(facts.results)};
}

std::vector<Shape> RoutineCall::ResultShapes() const {
  const RoutineFacts& facts = kRoutines[static_cast<int>(routine)];
  std::vector<Shape> shapes = ShapesOf(operands);
  CHECK(FitsSignature(facts.operands, shapes, 1));
  return Binding(facts.operands, shapes, 1).Shapes(facts.results);
}

Tensors CallRuntime(const RoutineCall& call) {
  Builder& builder = call.operands[0].builder();
  Instruction instruction = {
      .opcode = kCustomCall,
      .shape = Shape::Tuple(TransposeMatrices(call.ResultShapes())),
      .attrs = CustomCallAttrs{std::string(kRoutines[static_cast<int>(call.routine)].target)},
      .backend_config = call.options};
  for (Tensor operand : TransposeMatrices(call.operands)) {
    instruction.operands.push_back(operand.id());
  }
  return TransposeMatrices(Untuple(builder.Add(std::move(instruction))));
}

Shape ResultsToday(const Instruction& call, const std::vector<Shape>& operands) {
  constexpr size_t kWorkspace = 6;
  Shape results = call.shape;
  if (!Calls(call, Routine::kGesvdValues) || operands.empty() || operands[0].rank() < 3 ||
      results.elements.size() <= kWorkspace) {
    return results;
  }
  int64_t m = operands[0].dims[2];
  Dims& dims = results.elements[kWorkspace].dims;
  if (dims.size() > 1 && dims[1] == m) dims[1] = SvdWorkspace(m, operands[0].dims[1]);
  return results;
}

absl::StatusOr<Routine> MatchRoutine(const Instruction& call, const std::vector<Shape>& operands) {
  const std::string& target = call.as<CustomCallAttrs>().target;
  bool is_last = HasBatchLast(call);
  std::vector<Shape> inputs = is_last ? WithBatchFirst(operands) : operands;
  std::vector<Shape> outputs =
      is_last ? WithBatchFirst(call.shape.elements) : ResultsToday(call, operands).elements;
  for (const RoutineFacts& facts : kRoutines) {
    if (facts.target != target || (is_last && !SuitsLanes(call, inputs))) continue;
    std::vector<Shape> given = TransposeMatrices(JoinPairs(inputs, facts.operands));
    if (FitsSignature(facts.operands, given, 1) &&
        std::ranges::count(given, 0, &Shape::element_count) == 0 &&
        Binding(facts.operands, given, 1).Shapes(facts.results) ==
            TransposeMatrices(JoinPairs(outputs, facts.results))) {
      return static_cast<Routine>(&facts - kRoutines);
    }
  }
  return ErrorAt(call, "calls `%s` with operands or results that do not fit it", target);
}

}  // namespace xjitc
