#include "frontend/stablehlo/converters.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "ir/rewrite/ops.h"

namespace xjitc::stablehlo {
namespace {

// Those that are spelled as the opcode is, with underscores for its dashes. So are all that are
// element-wise.
constexpr Opcode kSpelledAlike[] = {kAfterAll,
                                    kBatchNormGrad,
                                    kBatchNormInference,
                                    kBatchNormTraining,
                                    kCholesky,
                                    kCollectiveBroadcast,
                                    kCollectivePermute,
                                    kCollectiveReduce,
                                    kConcatenate,
                                    kConvolution,
                                    kDynamicSlice,
                                    kDynamicUpdateSlice,
                                    kFft,
                                    kGather,
                                    kGetTupleElement,
                                    kIota,
                                    kMakeTuple,
                                    kMap,
                                    kPad,
                                    kPartitionId,
                                    kReduce,
                                    kReduceWindow,
                                    kReplicaId,
                                    kReshape,
                                    kReverse,
                                    kRngBitGenerator,
                                    kScatter,
                                    kSelectAndScatter,
                                    kSetDimensionSize,
                                    kSlice,
                                    kSort,
                                    kTranspose,
                                    kTriangularSolve};

// The others work out their sizes from their operands'.
bool TakesDeclaredSizes(Opcode opcode) {
  constexpr Opcode kSized[] = {kAllGather, kIota, kReduceScatter, kReshape, kRng, kRngBitGenerator};
  return std::ranges::count(kSized, opcode) > 0;
}

absl::flat_hash_map<absl::string_view, const Converter*> AllConverters() {
  absl::flat_hash_map<absl::string_view, const Converter*> all;
  for (auto family :
       {ChloConverters(), CommunicationConverters(), ControlConverters(), CustomCallConverters(),
        ProductConverters(), ShapeConverters(), ShardyConverters()}) {
    for (const Converter& converter : family) all[converter.operation] = &converter;
  }
  return all;
}

// A reducer may work in a wider type than its operands have. A scatter has indices after its
// inputs, and a collective may have roots.
absl::Status PromoteOperands(Opcode opcode, Op& op) {
  bool is_collective =
      opcode == kAllReduce || opcode == kReduceScatter || opcode == kCollectiveReduce;
  if (!is_collective && opcode != kReduce && opcode != kReduceWindow && opcode != kScatter)
    return absl::OkStatus();
  size_t count = op.results.size();
  for (size_t i = 0; i < op.operands.size() && count > 0; ++i) {
    if ((opcode == kScatter || is_collective) && i == count) continue;
    ElementType type = op.results[(opcode == kScatter && i > count ? i - 1 : i) % count].type;
    if (op.operands[i].type() == type) continue;
    ASSIGN_OR_RETURN(op.operands[i], op.Emit(kConvert, {op.operands[i]}, {}, Shape::Array(type)));
  }
  return absl::OkStatus();
}

}  // namespace

Results Convert(Op& op) {
  static const auto converters = AllConverters();
  if (auto found = converters.find(op.name); found != converters.end())
    return found->second->convert(op);
  absl::string_view name = op.name;
  if (absl::ConsumePrefix(&name, "stablehlo.") || absl::ConsumePrefix(&name, "chlo.")) {
    std::optional<Opcode> opcode = ParseOpcode(absl::StrReplaceAll(name, {{"_", "-"}}));
    if (opcode && (IsElementwise(*opcode) || std::ranges::count(kSpelledAlike, *opcode) > 0))
      return ConvertTo(*opcode, op);
  }
  return op.Error("is no operation that xjitc knows");
}

Results ConvertTo(Opcode opcode, Op& op) {
  Attrs attrs = TakeAttrs(opcode, op);
  RETURN_IF_ERROR(PromoteOperands(opcode, op));
  Shape declared = op.Declared();
  if (!TakesDeclaredSizes(opcode))
    declared = declared.is_array() ? Shape::Array(declared.type) : Shape();
  return op.Split(op.Emit(opcode, op.operands, std::move(attrs), std::move(declared)));
}

}  // namespace xjitc::stablehlo
