#include "frontend/text/computations.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "frontend/canonical.h"
#include "frontend/text/attributes.h"
#include "frontend/text/literals.h"
#include "frontend/text/shapes.h"
#include "frontend/text/suggestion.h"
#include "ir/analysis/verifier.h"
#include "ir/hlo/shape_inference.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {
namespace {

using ComputationNames = absl::flat_hash_map<absl::string_view, ComputationId>;

// `error` is about a `name` that is not among the keys of `defined`.
Diagnostic WithSuggestion(Diagnostic error, absl::string_view name, const auto& defined) {
  Suggestion suggestion(name);
  for (const auto& [candidate, id] : defined) suggestion.Consider(candidate);
  return suggestion.AddTo(std::move(error));
}

// An opcode as text has it. `OP-start` is short for an `async-start` that calls one `OP`.
struct SugaredOpcode {
  Opcode opcode = kParameter;
  bool is_async_start = false;
};

SugaredOpcode ParseSugaredOpcode(Scanner& in) {
  size_t start = in.offset();
  absl::string_view spelling = in.Name("an opcode");
  if (std::optional<Opcode> opcode = ParseOpcode(spelling)) return {*opcode};
  size_t dash = spelling.rfind('-');
  std::optional<Opcode> wrapped = ParseOpcode(spelling.substr(0, dash));
  absl::string_view step = spelling.substr(dash + 1);
  if (wrapped && step == "start" && OperandCount(*wrapped) != 0) return {*wrapped, true};
  if (wrapped && step == "update") return {kAsyncUpdate};
  if (wrapped && step == "done") return {kAsyncDone};
  Suggestion suggestion(spelling);
#define XJITC_OP(name, known, ...) suggestion.Consider(known);
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
  in.Fail(suggestion.AddTo(ErrorAt(in.LocationOf(start), "`%s` is not an opcode", spelling)));
  return {};
}

// Parses the instructions of one computation.
class BodyParser {
 public:
  BodyParser(Scanner& in, Module& module, const ComputationNames& callees, absl::string_view name)
      : in_(in),
        module_(module),
        callees_(callees),
        computation_{.name = std::string(name), .location = in.LocationOf(in.offset())} {}

  Computation ParseBraced() {
    in_.Block('{', '}', [&] { ParseStatement(); });
    return Finish();
  }

  Computation ParseBare() {
    free_parameters_ = 0;
    while (!in_.AtEnd()) ParseStatement();
    return Finish();
  }

 private:
  // `ROOT name = f32[] add(a, b), attributes`
  void ParseStatement() {
    size_t start = in_.offset();
    bool is_root = in_.AcceptWord("ROOT");
    if (is_root && computation_.root.valid()) {
      in_.Fail(ErrorAt(in_.LocationOf(start), "`%s` has a second ROOT", computation_.name)
                   .Note(computation_[computation_.root].location, "the first is here"));
    }
    start = in_.offset();
    absl::string_view name;
    if (!free_parameters_ || in_.PeekSecond() == '=') {
      name = in_.Name("an instruction");
      in_.Expect('=');
    }
    InstId id = ParseInstruction(name, start, ParseOptionalShape(), /*is_operand=*/false);
    if (!in_.ok()) return;
    if (is_root) computation_.root = id;
    if (auto [first, is_new] = names_.emplace(name, id); !is_new) {
      in_.Fail(ErrorAt(computation_[id], "is defined twice")
                   .Note(computation_[first->second].location, "the first is here"));
    }
  }

  std::optional<Shape> ParseOptionalShape() {
    return AtShape(in_) ? std::optional(ParseShape(in_)) : std::nullopt;
  }

  // From the opcode on. An instruction written in place of an operand has no name or attributes.
  InstId ParseInstruction(absl::string_view name, size_t start, std::optional<Shape> shape,
                          bool is_operand) {
    auto [opcode, is_async_start] = ParseSugaredOpcode(in_);
    Instruction instruction{.opcode = opcode,
                            .attrs = DefaultAttrs(opcode),
                            .name = std::string(name.empty() ? Spelling(opcode) : name),
                            .location = in_.LocationOf(start)};
    bool has_shape = shape.has_value();
    if (has_shape) instruction.shape = *std::move(shape);
    if (!has_shape &&
        (is_async_start || opcode == kParameter || opcode == kConstant || opcode == kCustomCall)) {
      in_.Fail(ErrorAt(instruction, "needs a shape before its opcode"));
    }
    ParseOperands(instruction);
    std::string thread;
    if (!is_operand) ParseAttributesOf(instruction, is_async_start ? &thread : nullptr);
    if (!in_.ok()) return {};
    CanonicalizeAttrs(instruction, computation_);
    if (is_async_start) instruction = WrapInAsyncStart(std::move(instruction), thread);
    return Append(std::move(instruction), /*infer_shape=*/!has_shape);
  }

  void ParseOperands(Instruction& instruction) {
    if (instruction.opcode != kParameter && instruction.opcode != kConstant) {
      return in_.List('(', ')', [&] { instruction.operands.push_back(ParseOperand()); });
    }
    in_.Expect('(');
    if (instruction.opcode == kParameter) {
      instruction.as<ParameterAttrs>().number = in_.Integer();
    } else if (std::optional<Literal> literal = ParseLiteral(in_, instruction.shape)) {
      instruction.as<ConstantAttrs>().literal = *std::move(literal);
    } else {
      instruction.as<ConstantAttrs>().elided = true;
    }
    in_.Expect(')');
  }

  // `f32[2] %x`, `x`, `t#0` or `negate(x)`
  InstId ParseOperand() {
    size_t start = in_.offset();
    std::optional<Shape> shape = ParseOptionalShape();
    if (in_.PeekSecond() == '(') return ParseInstruction("", start, shape, /*is_operand=*/true);
    InstId id = ParseReference(shape);
    while (in_.AcceptJoined('#')) {
      id = Append({.opcode = kGetTupleElement,
                   .operands = {id},
                   .attrs = TupleIndexAttrs{in_.Integer()},
                   .name = computation_[id].name + ".element",
                   .location = in_.LocationOf(start)},
                  /*infer_shape=*/true);
    }
    if (in_.ok() && shape && *shape != computation_[id].shape) {
      in_.FailAt(start, "`%s` has the shape %s, not %s", computation_[id].name,
                 computation_[id].shape.ToString(), shape->ToString());
    }
    return id;
  }

  InstId ParseReference(const std::optional<Shape>& shape = std::nullopt) {
    size_t start = in_.offset();
    absl::string_view name = in_.Name("an operand");
    if (auto found = names_.find(name); found != names_.end()) return found->second;
    if (!free_parameters_ || !shape) {
      in_.Fail(WithSuggestion(
          ErrorAt(in_.LocationOf(start), "`%s` is not defined above this point in `%s`", name,
                  computation_.name),
          name, names_));
      return {};
    }
    return names_[name] = Append({.opcode = kParameter,
                                  .shape = *shape,
                                  .attrs = ParameterAttrs{(*free_parameters_)++},
                                  .name = std::string(name),
                                  .location = in_.LocationOf(start)});
  }

  void ParseAttributesOf(Instruction& instruction, std::string* thread) {
    auto parse_computation = [&] { return ParseCallee(instruction); };
    auto parse_instruction = [&] { return ParseReference(); };
    Annotate(instruction,
             ParseAttributes(in_, {parse_computation, parse_instruction}, instruction, thread),
             module_.source_tables);
  }

  // A computation's name, or its body in place.
  ComputationId ParseCallee(const Instruction& caller) {
    if (in_.Peek() == '{') {
      return module_.Add(BodyParser(in_, module_, callees_, caller.name + ".callee").ParseBraced());
    }
    size_t start = in_.offset();
    absl::string_view name = in_.Name("a computation");
    if (auto found = callees_.find(name); found != callees_.end()) return found->second;
    if (name == computation_.name) in_.FailAt(start, "`%s` calls itself, which HLO forbids", name);
    in_.Fail(WithSuggestion(
        ErrorAt(in_.LocationOf(start), "no computation `%s` is defined above this point", name),
        name, callees_));
    return {};
  }

  // `op` has the shape of the start, `((arguments), result, context)`.
  Instruction WrapInAsyncStart(Instruction op, const std::string& thread) {
    if (op.shape.elements.size() < 2) {
      in_.Fail(ErrorAt(op, "must have a shape like ((arguments), result, context)"));
      return op;
    }
    Instruction start = op;
    Computation wrapper{.name = op.name + ".async",
                        .execution_thread = CanonicalThread(thread),
                        .location = op.location};
    for (InstId& operand : op.operands) {
      operand = wrapper.Append({.opcode = kParameter,
                                .shape = computation_[operand].shape,
                                .attrs = ParameterAttrs{wrapper.size()},
                                .name = computation_[operand].name,
                                .location = op.location});
    }
    op.shape = start.shape.elements[1];
    op.control_predecessors.clear();
    Annotations annotations = op.annotations();
    op.set_annotations({.metadata = annotations.metadata,
                        .frontend_attributes = annotations.frontend_attributes,
                        .result_accuracy = std::exchange(annotations.result_accuracy, {}),
                        .others = std::exchange(annotations.others, {})});
    start.set_annotations(std::move(annotations));
    wrapper.root = wrapper.Append(std::move(op));
    start.opcode = kAsyncStart;
    start.attrs = AsyncAttrs{module_.Add(std::move(wrapper)), CanonicalThread(thread)};
    return start;
  }

  InstId Append(Instruction instruction, bool infer_shape = false) {
    if (infer_shape && in_.ok()) {
      absl::StatusOr<Shape> shape = InferShape(module_, computation_, instruction);
      if (!shape.ok()) in_.Fail(shape.status());
      instruction.shape = std::move(shape).value_or(Shape());
    }
    return computation_.Append(std::move(instruction));
  }

  Computation Finish() {
    if (computation_.size() == 0) {
      in_.Fail(ErrorAt(computation_.location, "`%s` has no instructions", computation_.name));
    }
    if (!computation_.root.valid()) computation_.root = InstId{computation_.size() - 1};
    if (absl::Status status = VerifyParameterNumbers(computation_); !status.ok()) in_.Fail(status);
    return std::move(computation_);
  }

  Scanner& in_;
  Module& module_;
  const ComputationNames& callees_;
  Computation computation_;
  absl::flat_hash_map<absl::string_view, InstId> names_;
  // Outside any computation: how many undefined operands have become parameters.
  std::optional<int64_t> free_parameters_;
};

// `(a: f32[], b: f32[]) -> f32[]`. As in XLA, only the result counts.
std::optional<Shape> ParseOptionalSignature(Scanner& in) {
  if (in.Peek() != '(') return std::nullopt;
  in.List('(', ')', [&] {
    in.Label("a parameter");
    ParseShape(in);
  });
  in.Expect("->");
  return ParseShape(in);
}

ComputationId ParseComputation(Scanner& in, Module& module, ComputationNames& names) {
  Location location = in.LocationOf(in.offset());
  absl::string_view name = in.Label("a computation");
  if (names.contains(name)) {
    in.Fail(ErrorAt(location, "the computation `%s` is defined twice", name)
                .Note(module[names[name]].location, "the first is here"));
  }
  std::optional<Shape> result = ParseOptionalSignature(in);
  Computation computation = BodyParser(in, module, names, name).ParseBraced();
  computation.location = location;
  while (in.Accept(',')) {
    size_t attribute = in.offset();
    absl::string_view key = in.Key();
    if (key == "execution_thread") {
      computation.execution_thread = CanonicalThread(in.String());
    } else if (key == "backend_config") {
      in.RawValue();
    } else {
      in.FailAt(attribute, "a computation has no attribute `%s`", key);
    }
  }
  if (in.ok() && result && *result != computation.result_shape()) {
    in.Fail(ErrorAt(computation[computation.root],
                    "has the shape %s, but `%s` declares the result %s",
                    computation.result_shape().ToString(), name, result->ToString()));
  }
  return names[name] = module.Add(std::move(computation));
}

}  // namespace

void ParseComputations(Scanner& in, Module& module) {
  ComputationNames names;
  ComputationId last;
  do {
    size_t start = in.offset();
    if (in.PeekWord() == "HloModule") in.FailExpected("a computation");
    bool is_entry = in.AcceptWord("ENTRY");
    if (is_entry && module.entry_id.valid()) {
      in.Fail(ErrorAt(in.LocationOf(start), "the module has a second ENTRY")
                  .Note(module.entry().location, "the first is here"));
    }
    last = ParseComputation(in, module, names);
    if (is_entry) module.entry_id = last;
  } while (!in.AtEnd() && in.PeekWord() != "HloModule");
  if (!module.entry_id.valid()) module.entry_id = last;
}

void ParseBareInstructions(Scanner& in, Module& module) {
  module.entry_id = module.Add(BodyParser(in, module, {}, "main").ParseBare());
}

}  // namespace xjitc
