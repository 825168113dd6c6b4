#include "ir/hlo/dot_graph.h"

#include "absl/strings/str_replace.h"
#include "ir/hlo/text/literal_text.h"
#include "ir/hlo/text/value_text.h"
#include "llvm/Support/JSON.h"

namespace xjitc {
namespace {

constexpr size_t kMaxLineBytes = 60;
constexpr int64_t kMaxShownElements = 8;

std::string Shortened(std::string line) {
  return line.size() <= kMaxLineBytes ? line : line.substr(0, kMaxLineBytes) + "...";
}

std::string OpcodeText(const Instruction& instruction) {
  std::string text(Spelling(instruction.opcode));
  if (const auto* parameter = std::get_if<ParameterAttrs>(&instruction.attrs)) {
    absl::StrAppend(&text, " ", parameter->number);
  }
  const auto* constant = std::get_if<ConstantAttrs>(&instruction.attrs);
  if (constant != nullptr && !constant->elided && instruction.shape.is_array() &&
      instruction.shape.element_count() <= kMaxShownElements) {
    AppendLiteral(text += ' ', constant->literal);
  }
  return text;
}

std::string Label(const Instruction& instruction) {
  std::vector<std::string> lines = {instruction.name, OpcodeText(instruction),
                                    ShapeText(instruction.shape)};
  ForEachStatedField(instruction, [&]<typename T>(absl::string_view name, const T& value) {
    // Arrows show the callees.
    if constexpr (!std::is_same_v<T, ComputationId> &&
                  !std::is_same_v<T, std::vector<ComputationId>>) {
      lines.push_back(absl::StrCat(name, "=", ValueText(value)));
    }
  });
  return JoinEach(lines, "\n", Shortened);
}

absl::string_view FillColor(const Instruction& instruction) {
  if (instruction.assigned.kind == Place::Kind::kHost) return "wheat";
  if (instruction.opcode == kParameter) return "palegreen";
  if (IsEffect(instruction.opcode)) return "pink";
  return instruction.Callees().empty() ? "white" : "lightblue";
}

// Nodes are named by position, so that no name of the user's is ever more than a label.
class ModuleGraph {
 public:
  ModuleGraph(const Module& module, int number, std::string& out)
      : module_(module), number_(number), out_(out) {}

  void Draw() {
    absl::StrAppendFormat(&out_, "  subgraph cluster_m%d {\n    label=%s;\n", number_,
                          DotString(module_.name));
    for (ComputationId id : module_.PostOrder()) {
      DrawNodes(id);
      for (InstId instruction : module_[id].ids()) DrawArrowsTo(id, instruction);
    }
    out_ += "  }\n";
  }

 private:
  std::string Node(ComputationId computation, InstId id) const {
    return absl::StrFormat("m%d_c%d_i%d", number_, computation.index, id.index);
  }

  void DrawNodes(ComputationId id) {
    const Computation& computation = module_[id];
    absl::StrAppendFormat(&out_, "    subgraph cluster_m%d_c%d {\n      label=%s;\n", number_,
                          id.index,
                          DotString((id == module_.entry_id ? "ENTRY " : "") + computation.name));
    for (InstId node : computation.ids()) {
      const std::string& op_name = computation[node].annotations().metadata.op_name;
      absl::StrAppendFormat(&out_, "      %s [label=%s, fillcolor=%s%s%s];\n", Node(id, node),
                            DotString(Label(computation[node])), FillColor(computation[node]),
                            node == computation.root ? ", peripheries=2" : "",
                            op_name.empty() ? "" : ", tooltip=" + DotString(op_name));
    }
    out_ += "    }\n";
  }

  void DrawArrowsTo(ComputationId computation, InstId id) {
    const Instruction& instruction = module_[computation][id];
    auto arrow = [&](const std::string& from, absl::string_view style) {
      absl::StrAppend(&out_, "    ", from, " -> ", Node(computation, id), style, ";\n");
    };
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      arrow(Node(computation, instruction.operands[i]),
            instruction.operands.size() > 1 ? absl::StrCat(" [label=", i, "]") : "");
    }
    for (InstId predecessor : instruction.control_predecessors) {
      arrow(Node(computation, predecessor), " [style=dashed]");
    }
    for (ComputationId callee : instruction.Callees()) {
      arrow(Node(callee, module_[callee].root), " [style=dotted]");
    }
  }

  const Module& module_;
  int number_;
  std::string& out_;
};

}  // namespace

std::string ToDot(const ModuleGroup& group) {
  std::string text =
      absl::StrFormat("digraph %s {\n  node [shape=box, style=filled];\n", DotString(group.name));
  int number = 0;
  for (const Module& module : group.modules) ModuleGraph(module, number++, text).Draw();
  return text + "}\n";
}

std::string DotString(absl::string_view text) {
  llvm::StringRef bytes(text.data(), text.size());
  std::string valid = llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
  std::ranges::replace_if(valid, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, ' ');
  return absl::StrCat(
      "\"",
      absl::StrReplaceAll(valid, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"&", "&amp;"}}),
      "\"");
}

}  // namespace xjitc
