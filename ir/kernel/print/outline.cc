#include "ir/kernel/print/outline.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/hlo/text/literal_text.h"

namespace xjitc {
namespace {

std::string ConstantText(const Node& node) {
  Literal value(Shape::Array(node.type));
  value.SetBits(0, node.number);
  return LiteralText(value);
}

std::string Definition(const Nest& nest, const Node& node) {
  std::string inputs = NodesText(nest, node.inputs);
  std::string index = IndexText(nest, node.index);
  switch (node.kind) {
    case Node::Kind::kConstant:
      return ConstantText(node);
    case Node::Kind::kIndex:
      return index;
    case Node::Kind::kInRange:
      return absl::StrCat("0 <= ", index, " <= ", node.number);
    case Node::Kind::kLoad:
      return absl::StrCat("operand", node.number, "[", index, "]", inputs.empty() ? "" : " if ",
                          inputs);
    case Node::Kind::kOp:
      return absl::StrCat(Spelling(node.opcode), "(", inputs, ")");
    case Node::Kind::kMulAdd:
      return absl::StrCat("multiply-add(", inputs, ")");
    case Node::Kind::kClamp:
      return absl::StrCat("clamp(0, ", inputs, ", ", node.number, ")");
    case Node::Kind::kFits:
      return absl::StrCat("0 <= ", inputs, " <= ", node.number);
    case Node::Kind::kReduce:
      return absl::StrCat("reduce(", inputs, ") by ",
                          node.combiner ? node.combiner->name : std::string(Spelling(node.opcode)));
    case Node::Kind::kPack:
      return absl::StrCat("pack(", inputs, ")");
    case Node::Kind::kField:
      return absl::StrCat("field ", index, " of ", inputs);
    case Node::Kind::kReduced:
      break;
  }
  return absl::StrCat("total ", node.number, " of ", inputs);
}

Outline OutlineOf(const Nest& nest) {
  Outline out;
  constexpr const char* kAxisKinds[] = {"", "reduced ", "given ", "window ", "updates "};
  out.Line("for%s", nest.axes.empty() ? " one point" : "");
  for (int axis = 0; axis < nest.axis_count(); ++axis) {
    auto [extent, kind] = nest.axes[axis];
    out.More("%s %si%d < %d", axis > 0 ? "," : "", kAxisKinds[static_cast<int>(kind)], axis,
             extent);
  }
  out.More(":");
  out.Indented([&] {
    for (NodeId id : nest.order) {
      const Node& node = nest[id];
      std::string type =
          node.kind == Node::Kind::kReduce ? "" : absl::StrCat(Spelling(node.type), " ");
      out.Line("%s = %s%s", NodeText(nest, id), type, Definition(nest, node));
    }
    for (const LazyArm& arm : nest.lazy_arms)
      out.Line("%s only if %s picks it", NodeText(nest, nest[arm.select].inputs[arm.input]),
               NodeText(nest, arm.select));
    for (NodeId id : nest.lazy_exponentials) out.Line("%s only if it is not 0", NodeText(nest, id));
    for (const IndexExpr& limit : nest.limits)
      out.Line("needed if 0 <= %s", IndexText(nest, limit));
    for (const Store& store : nest.stores) {
      out.Line("result%d[%s] = %s", store.result, IndexText(nest, store.address),
               NodeText(nest, store.value));
      if (nest.scatter_combiner) out.More(" by %s", nest.scatter_combiner->name);
      if (store.guard.valid()) out.More(" if %s", NodeText(nest, store.guard));
      if (store.inner) out.More(" at each term");
    }
  });
  return out;
}

}  // namespace

std::string NodeText(const Nest& nest, NodeId id) {
  return absl::StrCat("%", std::ranges::find(nest.order, id) - nest.order.begin());
}

std::string NodesText(const Nest& nest, const std::vector<NodeId>& ids) {
  return absl::StrJoin(ids, ", ", [&](std::string* out, NodeId id) { *out += NodeText(nest, id); });
}

std::string AxesText(const std::vector<int>& axes) {
  return absl::StrCat(
      "[",
      absl::StrJoin(axes, ", ",
                    [](std::string* out, int axis) { absl::StrAppend(out, "i", axis); }),
      "]");
}

std::string IndexText(const Nest& nest, const IndexExpr& index) {
  return index.ToString([&](int32_t variable) {
    return variable >= 0 ? absl::StrCat("i", variable) : NodeText(nest, NodeOf(variable));
  });
}

std::string LinesText(const Lines& lines) {
  return absl::StrFormat("lines=%d length=%d stride=%d", lines.count, lines.length, lines.stride);
}

void Outline::Add(const Outline& part) {
  for (absl::string_view line : absl::StrSplit(part.text_, '\n', absl::SkipEmpty()))
    Line("%s", line);
  parts_.insert(part.text_);
}

void PrintNest(const Nest& nest, Outline& out) { out.Add(OutlineOf(nest)); }

void PrintNestIfNew(const Nest& nest, Outline& out) {
  if (Outline part = OutlineOf(nest); !out.Has(part)) out.Add(part);
}

}  // namespace xjitc
