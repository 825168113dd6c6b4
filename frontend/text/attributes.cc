#include "frontend/text/attributes.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/passed_on.h"
#include "frontend/text/values.h"

namespace xjitc {
namespace {

class AttributeParser {
 public:
  AttributeParser(Scanner& in, const References& references, Instruction& instruction)
      : in_(in), references_(references), instruction_(instruction) {}

  Annotations Parse(std::string* thread) {
    while (in_.Accept(',')) {
      size_t start = in_.offset();
      absl::string_view key = in_.Key();
      if (WasSeen(key)) in_.FailAt(start, "`%s` is given twice", key);
      seen_.push_back(key);
      if (thread != nullptr && key == "async_execution_thread") {
        *thread = in_.String();
      } else if (!ParseField(key) && !ParseCommon(key) && !ParseCalleeAlias(key) && !PassOn(key)) {
        FailUnknown(start, key);
      }
    }
    if (WasSeen("type") && WasSeen("order")) {
      in_.Fail(ErrorAt(instruction_, "has both a `type` and an `order`"));
    }
    CheckRequired();
    return std::move(annotations_);
  }

 private:
  bool WasSeen(absl::string_view key) const { return std::ranges::count(seen_, key) > 0; }

  bool ParseField(absl::string_view key) {
    bool found = false;
    ForEachField(instruction_.attrs, [&](FieldName name, auto& field) {
      if (key != name.text) return;
      ParseFieldValue(field);
      found = true;
    });
    return found;
  }

  void ParseFieldValue(auto& field) { ParseValue(in_, field); }
  void ParseFieldValue(ComputationId& callee) { callee = references_.parse_computation(); }
  void ParseFieldValue(std::vector<ComputationId>& callees) {
    in_.List('{', '}', [&] { callees.push_back(references_.parse_computation()); });
  }

  bool ParseCommon(absl::string_view key) {
    if (key == "metadata") {
      in_.Block('{', '}', [&] { ParseMetadataEntry(); });
    } else if (key == "sharding") {
      ParseValue(in_, annotations_.sharding);
    } else if (key == "frontend_attributes") {
      ParseValue(in_, annotations_.frontend_attributes);
    } else if (key == "result_accuracy") {
      ParseValue(in_, annotations_.result_accuracy);
    } else if (key == "backend_config") {
      instruction_.backend_config = ParseStringOrBraces(in_);
    } else if (key == "control-predecessors") {
      in_.List('{', '}', [&] {
        instruction_.control_predecessors.push_back(references_.parse_instruction());
      });
    } else {
      return false;
    }
    return true;
  }

  void ParseMetadataEntry() {
    Metadata& metadata = annotations_.metadata;
    absl::string_view key = in_.Key();
    if (key == "op_type") return ParseValue(in_, metadata.op_type);
    if (key == "op_name") return ParseValue(in_, metadata.op_name);
    if (key == "source_file") return ParseValue(in_, metadata.source_file);
    if (key == "source_line") return ParseValue(in_, metadata.source_line);
    if (key == "stack_frame_id") return ParseValue(in_, metadata.stack_frame_id);
    std::string& others = annotations_.others[kOtherMetadata];
    absl::StrAppend(&others, others.empty() ? "" : " ", key, "=", in_.RawValue());
  }

  // The names that text has for single elements of a list of callees.
  bool ParseCalleeAlias(absl::string_view key) {
    Opcode opcode = instruction_.opcode;
    if (opcode == kCustomCall && key == "to_apply") {
      ParseFieldValue(instruction_.as<CustomCallAttrs>().called_computations.emplace_back());
    } else if (opcode == kConditional &&
               (key == "true_computation" || key == "false_computation")) {
      std::vector<ComputationId>& branches = instruction_.as<ConditionalAttrs>().branches;
      ComputationId branch = references_.parse_computation();
      branches.insert(key == "true_computation" ? branches.begin() : branches.end(), branch);
    } else {
      return false;
    }
    return true;
  }

  bool PassOn(absl::string_view key) {
    auto matches = [&](const PassedOn& row) {
      return row.name == key && row.AppliesTo(instruction_.opcode);
    };
    if (std::ranges::none_of(kPassedOn, matches)) return false;
    size_t start = in_.offset();
    do {
      in_.RawValue();
    } while (in_.AcceptJoined('>'));  // The arrow of `dim_labels`.
    annotations_.others[std::string(key)] = std::string(in_.TextSince(start));
    return true;
  }

  void FailUnknown(size_t start, absl::string_view key) {
    std::vector<absl::string_view> known;
    ForEachField(instruction_.attrs, [&](FieldName name, auto&) { known.push_back(name.text); });
    Diagnostic error = ErrorAt(in_.LocationOf(start), "`%s` has no attribute `%s`",
                               Spelling(instruction_.opcode), key);
    in_.Fail(known.empty() ? error : error.Hint("it takes `%s`", absl::StrJoin(known, "`, `")));
  }

  // Whether the instruction does without the required attribute `name`.
  bool MayLack(absl::string_view name) const {
    Opcode opcode = instruction_.opcode;
    if (opcode == kConditional) return WasSeen("true_computation") && WasSeen("false_computation");
    if (opcode == kTriangularSolve) return true;
    return name == "dimensions" && (opcode == kBroadcast || opcode == kMap);
  }

  void CheckRequired() {
    ForEachField(instruction_.attrs, [&](FieldName name, auto&) {
      if (!name.required || WasSeen(name.text) || MayLack(name.text)) return;
      in_.Fail(ErrorAt(instruction_, "lacks the attribute `%s`, which `%s` needs", name.text,
                       Spelling(instruction_.opcode)));
    });
  }

  Scanner& in_;
  const References& references_;
  Instruction& instruction_;
  Annotations annotations_;
  std::vector<absl::string_view> seen_;
};

}  // namespace

Annotations ParseAttributes(Scanner& in, const References& references, Instruction& instruction,
                            std::string* thread) {
  return AttributeParser(in, references, instruction).Parse(thread);
}

}  // namespace xjitc
