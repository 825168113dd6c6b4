// Reads the body of a kernel into steps: names, declarations, operands and control flow. The
// families of instructions are decoded in the files beside this one.

#include <deque>

#include "tests/fake_cuda/ptx/lift.h"
#include "tests/fake_cuda/ptx/program.h"

namespace fake_cuda {
namespace {

uint64_t Reserve(uint64_t& used_bytes, const Declaration& variable) {
  uint64_t offset = (used_bytes + variable.alignment - 1) / variable.alignment * variable.alignment;
  used_bytes = offset + variable.size_bytes;
  return offset;
}

class KernelDecoder {
 public:
  KernelDecoder(const Program& program, Kernel& kernel)
      : program_(program), kernel_(kernel), pool_(kernel) {}

  void Decode(const Program::Function& function) {
    Scope scope;
    for (const Declaration& parameter : function.parameters) {
      uint64_t offset = Reserve(kernel_.parameter_bytes, parameter);
      kernel_.parameters.push_back({offset, parameter.size_bytes});
      scope.names[parameter.name] = pool_.Constant(kParameterWindow + offset);
    }
    Inline(function, std::move(scope));
    kernel_.steps.push_back({.kind = Step::Kind::kExit});
    if (dynamic_shared_) {
      kernel_.constants[~*dynamic_shared_].fill(
          Reserve(kernel_.shared_bytes, {.alignment = dynamic_alignment_}));
    }
  }

 private:
  static constexpr std::string_view kReturnLabel = "the end of the function";
  static constexpr size_t kMaxCallDepth = 32;

  struct Scope {
    std::map<std::string_view, Register> names;
    // `%r<100>` declares `%r0` to `%r99`, which get their registers when first used.
    std::map<std::string_view, std::vector<Register>> families;
  };
  // One inlined call.
  struct Frame {
    Cursor cursor;
    std::vector<Scope> scopes;
    std::map<std::string_view, int64_t> labels;
    std::map<std::string_view, std::vector<std::string_view>> jump_tables;
    std::vector<std::pair<size_t, std::string_view>> branches;
  };

  Frame& frame() { return frames_.back(); }
  Cursor& cursor() { return frame().cursor; }

  void Inline(const Program::Function& function, Scope parameters) {
    if (frames_.size() == kMaxCallDepth) cursor().Reject("recursion is not supported");
    frames_.push_back({.cursor = function.body, .scopes = {std::move(parameters)}});
    do {
      ReadItem();
    } while (frame().scopes.size() > 1);
    frame().labels[kReturnLabel] = std::ssize(kernel_.steps);
    for (auto [position, label] : frame().branches) {
      if (!frame().labels.contains(label)) cursor().Reject("no label `", label, "`");
      kernel_.steps[position].immediate = frame().labels[label];
    }
    frames_.pop_back();
  }

  void ReadItem() {
    Step prototype{.line = cursor().line()};
    if (cursor().Take("@")) {
      prototype.guard_negated = cursor().Take("!");
      prototype.guard = LookUp(cursor().Next());
    }
    std::string_view word = cursor().Next();
    if (word == "{") {
      frame().scopes.emplace_back();
    } else if (word == "}") {
      frame().scopes.pop_back();
    } else if (cursor().Take(":")) {
      ReadLabel(word);
    } else if (word.starts_with('.')) {
      ReadDeclaration(word);
    } else {
      ReadInstruction(word, prototype);
    }
  }

  void ReadLabel(std::string_view label) {
    frame().labels[label] = std::ssize(kernel_.steps);
    if (!cursor().Take(".branchtargets")) return;
    do {
      frame().jump_tables[label].push_back(cursor().Next());
    } while (cursor().Take(","));
    cursor().Expect(";");
  }

  void ReadDeclaration(std::string_view space) {
    if (space == ".pragma") return cursor().SkipPast(";");
    Scope& scope = frame().scopes.back();
    do {
      Declaration variable = cursor().Declare();
      if (cursor().Take("<")) {
        scope.families[variable.name].assign(cursor().Number(), kNoGuard);
        cursor().Expect(">");
      } else {
        scope.names[variable.name] = Place(space, variable);
      }
    } while (cursor().Take(","));
    cursor().Expect(";");
  }

  // The register that a name stands for: for a variable, a constant that holds its address.
  Register Place(std::string_view space, const Declaration& variable) {
    if (space.starts_with(".reg")) return pool_.Fresh();
    if (space == ".local") return pool_.Constant(Reserve(kernel_.local_bytes, variable));
    if (space == ".param") {
      return pool_.Constant(kLocalWindow + Reserve(kernel_.local_bytes, variable));
    }
    if (space != ".shared") cursor().Reject("unexpected `", space, "`");
    if (variable.size_bytes > 0) return pool_.Constant(Reserve(kernel_.shared_bytes, variable));
    dynamic_alignment_ = variable.alignment;
    // A value that no other constant has, until the size of the static variables is known.
    return dynamic_shared_.emplace(pool_.Constant(kSharedWindow - 1));
  }

  std::optional<Register> LookUpIn(Scope& scope, std::string_view name) {
    if (auto found = scope.names.find(name); found != scope.names.end()) return found->second;
    size_t digits = name.find_last_not_of("0123456789") + 1;
    auto family = scope.families.find(name.substr(0, digits));
    if (family == scope.families.end() || digits == name.size()) return std::nullopt;
    size_t number = std::atoi(name.data() + digits);
    if (number >= family->second.size()) return std::nullopt;
    Register& member = family->second[number];
    if (member == kNoGuard) member = pool_.Fresh();
    return member;
  }

  Register LookUp(std::string_view name) {
    for (size_t i = frame().scopes.size(); i-- > 0;) {
      if (std::optional<Register> found = LookUpIn(frame().scopes[i], name)) return *found;
    }
    if (!module_names_.contains(name)) module_names_[name] = LookUpInModule(name);
    return module_names_[name];
  }

  Register LookUpInModule(std::string_view name) {
    constexpr std::pair<std::string_view, Register> kTriples[] = {{"%tid.", kThreadId},
                                                                  {"%ntid.", kBlockSize},
                                                                  {"%ctaid.", kBlockId},
                                                                  {"%nctaid.", kGridSize}};
    for (auto [prefix, first] : kTriples) {
      if (name.starts_with(prefix)) return first + (name.back() - 'x');
    }
    if (name == "%laneid") return kLaneId;
    if (name == "_") return kSink;
    if (name == "WARP_SZ") return pool_.Constant(kWarpSize);
    if (program_.global_addresses.contains(name)) {
      return pool_.Constant(program_.global_addresses.at(name));
    }
    if (!program_.shared_variables.contains(name)) cursor().Reject("`", name, "` is not declared");
    return Place(".shared", program_.shared_variables.at(name));
  }

  Register ReadValue(Statement& statement) {
    if (cursor().AtNumber()) return pool_.Constant(cursor().Number());
    if (!cursor().Take("!")) return LookUp(cursor().Next());
    return statement.Compute(Lift([](bool x) { return !x; }), {LookUp(cursor().Next())});
  }

  Operand ReadOperand(Statement& statement) {
    Operand operand;
    if (cursor().Take("[")) {
      operand.registers = {ReadValue(statement)};
      if (cursor().Take("+")) operand.offset = static_cast<int64_t>(cursor().Number());
      cursor().Expect("]");
      return operand;
    }
    bool is_vector = cursor().Take("{");
    do {
      operand.registers.push_back(ReadValue(statement));
    } while (cursor().Take(is_vector ? "," : "|"));
    if (is_vector) cursor().Expect("}");
    return operand;
  }

  void EmitBranch(Step step, std::string_view label) {
    step.kind = Step::Kind::kBranch;
    frame().branches.emplace_back(kernel_.steps.size(), label);
    kernel_.steps.push_back(step);
  }

  void ReadIndexedBranch(Statement& statement, Step step) {
    Register index = ReadValue(statement);
    cursor().Expect(",");
    uint32_t number = 0;
    for (std::string_view label : frame().jump_tables[cursor().Next()]) {
      step.guard = statement.Compute(Lift([](uint32_t a, uint32_t b) { return a == b; }),
                                     {index, pool_.Constant(number++)});
      EmitBranch(step, label);
    }
  }

  std::vector<Register> ReadArguments() {
    std::vector<Register> arguments;
    if (!cursor().Take("(")) return arguments;
    for (; !cursor().Take(")"); cursor().Take(",")) arguments.push_back(LookUp(cursor().Next()));
    return arguments;
  }

  // The callee's parameters are the caller's `.param` variables under other names.
  void ReadCall() {
    std::vector<Register> results = ReadArguments();
    cursor().Take(",");
    auto callee = program_.functions.find(cursor().Next());
    if (callee == program_.functions.end()) cursor().Reject("a call of an undefined function");
    cursor().Take(",");
    Scope scope;
    auto bind = [&](const std::vector<Declaration>& formals, const std::vector<Register>& actuals) {
      if (formals.size() != actuals.size()) cursor().Reject("a call with the wrong arguments");
      for (size_t i = 0; i < formals.size(); ++i) scope.names[formals[i].name] = actuals[i];
    };
    bind(callee->second.results, results);
    bind(callee->second.parameters, ReadArguments());
    Inline(callee->second, std::move(scope));
  }

  void ReadInstruction(std::string_view mnemonic, Step prototype) {
    Statement statement(mnemonic, prototype, kernel_, pool_);
    std::string_view name = statement.name();
    bool is_access = name == "st" || name == "atom" || name == "red" || name == "cp" ||
                     (name == "ld" && !mnemonic.starts_with("ld.param"));
    has_begun_ |= is_access || name == "bra" || prototype.guard != kNoGuard;
    if (name == "griddepcontrol") {
      kernel_.waits_by_itself |= statement.Take("wait") && !has_begun_;
    } else if (name == "bra" || name == "ret") {
      EmitBranch(prototype, name == "bra" ? cursor().Next() : kReturnLabel);
    } else if (name == "brx" && prototype.guard == kNoGuard) {
      ReadIndexedBranch(statement, prototype);
    } else if (name == "call" && prototype.guard == kNoGuard) {
      ReadCall();
    } else if (name == "exit") {
      statement.Emit(nullptr, {}).kind = Step::Kind::kExit;
    } else if (name == "trap") {
      statement.Emit([](Warp&, const Step&, Mask) { Fail(CUDA_ERROR_LAUNCH_FAILED, "a trap"); },
                     {});
    } else {
      for (; cursor().Peek() != ";"; cursor().Take(",")) {
        statement.operands.push_back(ReadOperand(statement));
      }
      bool known =
          DecodeMove(statement) || DecodeMemory(statement) || DecodeCollective(statement) ||
          (program_.is_for_one_chip && DecodeWarpGroup(statement)) || DecodeConvert(statement) ||
          (statement.is_float() ? DecodeFloat(statement) : DecodeInteger(statement));
      if (!known) cursor().Reject("`", mnemonic, "` is not supported");
      statement.CheckAllTaken();
    }
    cursor().Expect(";");
  }

  const Program& program_;
  Kernel& kernel_;
  RegisterPool pool_;
  std::deque<Frame> frames_;
  std::map<std::string_view, Register> module_names_;
  std::optional<Register> dynamic_shared_;
  uint64_t dynamic_alignment_ = 1;
  bool has_begun_ = false;  // To branch, or to use memory.
};

}  // namespace

Kernel DecodeKernel(const Program& program, std::string_view name) {
  auto found = program.functions.find(name);
  Require(found != program.functions.end() && found->second.is_kernel, CUDA_ERROR_NOT_FOUND,
          "no kernel is named `", name, "`");
  Kernel kernel{.name = std::string(name), .max_threads = found->second.max_threads};
  KernelDecoder(program, kernel).Decode(found->second);
  return kernel;
}

}  // namespace fake_cuda
