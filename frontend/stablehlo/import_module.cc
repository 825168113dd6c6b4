#include "frontend/stablehlo/import_module.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/stablehlo/arguments.h"
#include "frontend/stablehlo/op.h"
#include "ir/hlo/queries.h"
#include "ir/hlo/signature.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/support/name_words.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;

// The one called `main`, or else the only one that is public.
absl::StatusOr<const mlir::Operation*> FindMain(const mlir::Region& body,
                                                const Location& location) {
  std::vector<const mlir::Operation*> candidates;
  for (const mlir::Operation& operation : body.operations) {
    if (operation.name == "sdy.mesh") continue;
    if (operation.name != "func.func")
      return ErrorAt(operation.location, "a module holds functions and meshes, not `%s`",
                     operation.name);
    if (operation.regions.size() != 1) continue;
    if (TextOf(operation.attributes, "sym_name") == "main") return &operation;
    if (TextOf(operation.attributes, "sym_visibility") != "private")
      candidates.push_back(&operation);
  }
  if (candidates.size() == 1) return candidates[0];
  return ErrorAt(location, "the module has no function `main`");
}

// xjitc compiles what JAX writes for CPUs and for CUDA alike, so either will do for the other.
int64_t ChoosePlatform(const std::vector<std::string>& platforms, DeviceKind device) {
  for (const char* wanted : {device == DeviceKind::kGpu ? "cuda" : "cpu", "cpu", "cuda"}) {
    if (auto found = std::ranges::find(platforms, wanted); found != platforms.end())
      return found - platforms.begin();
  }
  return 0;
}

// Those of argument or result `i`, by `arg_attrs` or `res_attrs`.
mlir::Fields AttributesOf(const mlir::Operation& function, absl::string_view list, size_t i) {
  const Attribute* all = mlir::Find(function.attributes, list);
  return all != nullptr && all->At(i) != nullptr ? all->At(i)->fields : mlir::Fields();
}

Dims IntegersOf(const Attribute* group, absl::string_view key) {
  const Attribute* value = group != nullptr ? group->Find(key) : nullptr;
  return value != nullptr ? value->AsIntegers().value_or(Dims{-1}) : Dims();
}

class ModuleImporter {
 public:
  ModuleImporter(mlir::Document& document, const mlir::Region& body, const mlir::Operation& main,
                 Module& module)
      : importer_(document, body, module), main_(main), module_(module) {}

  absl::Status ImportEntry(const Exported* exported, const ImportOptions& options) {
    ASSIGN_OR_RETURN(arguments_, ListArguments(importer_, main_, exported));
    auto is_open = [](const mlir::Value& value) {
      return value.type->shape && Contains(value.type->shape->dims, Shape::kUnbounded);
    };
    bool has_platforms = exported != nullptr && exported->platforms.size() > 1;
    if (has_platforms || std::ranges::any_of(importer_.document().values, is_open))
      importer_.set_polymorphic();
    ASSIGN_OR_RETURN(algebra_, FixSizes(arguments_, options, module_));
    NameArguments(arguments_, module_);

    Frame frame(module_, "main", nullptr);
    Builder::Scope scope(frame);
    scope.DerivedFrom(Prototype(main_, "results.0"));
    Tensors values(main_.regions[0].arguments.size());
    if (has_platforms)
      values[0] =
          Scalar(frame, PlatformType(), ChoosePlatform(exported->platforms, options.device));
    for (size_t i = 0; i < arguments_.size(); ++i) {
      std::string name = JoinWords(arguments_[i].path);
      ASSIGN_OR_RETURN(
          Tensor parameter,
          frame.CheckedParameter(arguments_[i].shape,
                                 IsIdentifier(name) ? name : absl::StrCat("argument_", i)));
      if (std::optional<size_t> position = arguments_[i].in_main) values[*position] = parameter;
    }
    if (is_ranged()) TakeRangedSizes(frame, values);
    ASSIGN_OR_RETURN(Tensors results, importer_.Inline(frame, main_, main_.regions[0], values));
    for (Tensor& result : results) {
      if (is_ranged() && result.shape().is_tuple())
        return ErrorAt(main_.location, "with ranged sizes, a result cannot be a tuple");
      if (result.shape().is_array()) result_sizes_.push_back(frame.FactsOf(result).sizes);
      result = frame.Stored(result);
    }
    result_shapes_ = ShapesOf(results);
    ASSIGN_OR_RETURN(Tensor root, OneOrTuple(frame, results));
    module_.entry_id = frame.Finish(root);
    NameResults();
    ListMeshes();
    return ReadDonations();
  }

  bool is_ranged() const { return !algebra_.sizes().empty(); }

  // Once the module is whole.
  void DescribeRangedSizes(RangedSizes& sizes) {
    ForEachInstruction(module_, [](Instruction& op) { MakeStatic(op.shape); });
    module_.frontend_attributes[kPaddedAttribute] = "true";
    std::vector<RangedSizes::Clue> clues = std::move(sizes.clues);
    sizes = algebra_.sizes();
    sizes.clues = std::move(clues);
    GroupSignature signature = SignatureOf({.modules = {module_}});
    size_t next = 0;
    for (const Argument& argument : arguments_) {
      if (!argument.formulas.empty())
        sizes.dims[signature.arguments[next].name] = argument.formulas;
      next += argument.shape.Arrays().size();
    }
    for (size_t i = 0; i < result_sizes_.size(); ++i) {
      if (!result_sizes_[i].empty()) sizes.dims[signature.results[i].name] = result_sizes_[i];
    }
  }

  absl::Status ReadAttribute(const std::string& key, const Attribute& value) {
    if (key == "mhlo.num_replicas" || key == "mhlo.num_partitions") {
      int64_t count = value.AsInteger().value_or(0);
      // Partitions that never communicate are those of a sharding, whose arrays are whole.
      if (count != 1 && key == "mhlo.num_replicas") module_.replica_count = count;
      if (count != 1 && key == "mhlo.num_partitions" && UsesPartitions())
        module_.partition_count = count;
    } else if (key == "mhlo.frontend_attributes") {
      module_.frontend_attributes.merge(
          ReadFrontendAttributes(value).value_or(FrontendAttributes()));
    } else if (key == "mhlo.input_output_alias") {
      for (const mlir::Field& entry : value.fields) ReadAlias(*entry.value);
    } else if (key != "sym_name" && !IsHarmless(key)) {
      return ErrorAt(module_.location,
                     "the module has the attribute `%s`, which xjitc does not know", key);
    }
    return absl::OkStatus();
  }

 private:
  static void MakeStatic(Shape& shape) {
    shape.dynamic_mask = 0;
    for (Shape& element : shape.elements) MakeStatic(element);
  }

  void TakeRangedSizes(Frame& frame, Tensors& values) {
    Tensors sizes;
    for (const SizeRange& range : algebra_.sizes().ranges) {
      sizes.push_back(frame.Parameter(Shape::Array(kS32), JoinWords("size_" + range.name)));
    }
    frame.TakeRangedSizes(algebra_, std::move(sizes));
    for (const Argument& argument : arguments_) {
      if (!argument.in_main) continue;
      Tensor& value = values[*argument.in_main];
      value = frame.Assume(value, {.sizes = argument.formulas});
    }
  }

  ElementType PlatformType() {
    const Attribute& type = *importer_.document()[main_.regions[0].arguments[0]].type;
    return type.text == "i64" ? kS64 : kS32;
  }

  void NameResults() {
    size_t next = 0;
    for (size_t i = 0; i < result_shapes_.size(); next += result_shapes_[i++].Arrays().size()) {
      std::string path = TextOf(AttributesOf(main_, "res_attrs", i), "jax.result_info");
      if (path.empty() || !result_shapes_[i].is_array()) continue;
      module_.frontend_attributes[absl::StrCat(kResultAttribute, next)] =
          path.starts_with("result") ? path : "result" + path;
    }
  }

  void ListMeshes() {
    std::vector<std::string> entries;
    for (const auto& [text, name] : importer_.meshes())
      entries.push_back(absl::StrCat(name, " = ", text));
    if (!entries.empty())
      module_.frontend_attributes["xla.sdy.meshes"] = "{" + absl::StrJoin(entries, ", ") + "}";
  }

  absl::Status ReadDonations() {
    for (int64_t i = 0; i < std::ssize(arguments_); ++i) {
      std::optional<size_t> position = arguments_[i].in_main;
      for (const auto& [key, value] :
           position ? AttributesOf(main_, "arg_attrs", *position) : mlir::Fields()) {
        int64_t number = value->AsInteger().value_or(-1);
        if (key == "tf.aliasing_output") {
          module_.aliases.push_back(
              {result_shapes_.size() == 1 && number == 0 ? Dims() : Dims{number}, i});
        } else if (key == "jax.buffer_donor" && number == 1) {
          module_.donors.push_back({i});
        } else if (key != "mhlo.sharding" && key != "mhlo.frontend_attributes" &&
                   !IsHarmless(key)) {
          return ErrorAt(main_.location,
                         "argument %d has the attribute `%s`, which xjitc does not know", i, key);
        }
      }
    }
    return absl::OkStatus();
  }

  // It refers to HLO's root, which may have been a tuple of one.
  void ReadAlias(const Attribute& entry) {
    const Attribute* input = entry.Find("alias");
    Dims parameter = IntegersOf(input, "parameter_number");
    InputOutputAlias alias = {IntegersOf(&entry, "output_index"),
                              parameter.empty() ? -1 : parameter[0],
                              IntegersOf(input, "parameter_index"),
                              input != nullptr && TextOf(input->fields, "kind") == "must_alias"};
    if (!module_.entry().result_shape().is_tuple() && alias.output_index == Dims{0})
      alias.output_index.clear();
    module_.aliases.push_back(std::move(alias));
  }

  bool UsesPartitions() const {
    for (const Computation& computation : module_.computations) {
      for (const Instruction& instruction : computation.instructions) {
        const auto* call = std::get_if<CustomCallAttrs>(&instruction.attrs);
        if (instruction.opcode == kPartitionId ||
            std::holds_alternative<CollectiveAttrs>(instruction.attrs) ||
            instruction.opcode == kCollectivePermute ||
            (call != nullptr && call->target.starts_with("SPMD"))) {
          return true;
        }
      }
    }
    return false;
  }

  Importer importer_;
  const mlir::Operation& main_;
  Module& module_;
  std::vector<Argument> arguments_;
  SizeAlgebra algebra_;
  std::vector<Shape> result_shapes_;
  std::vector<Dims> result_sizes_;  // Formulas, for each array.
};

}  // namespace

absl::StatusOr<Module> ImportModule(mlir::Document& document, const Exported* exported,
                                    const ImportOptions& options) {
  const std::vector<mlir::Operation>& top = document.top.operations;
  bool is_wrapped =
      top.size() == 1 && top[0].name == "builtin.module" && top[0].regions.size() == 1;
  const mlir::Region& body = is_wrapped ? top[0].regions[0] : document.top;
  mlir::Fields attributes = is_wrapped ? top[0].attributes : mlir::Fields();
  ASSIGN_OR_RETURN(const mlir::Operation* main, FindMain(body, document.location));
  Module module = {.name = TextOf(attributes, "sym_name"), .location = document.location};
  if (!IsIdentifier(module.name)) module.name = JoinWords("module_" + module.name);
  ModuleImporter importer(document, body, *main, module);
  RETURN_IF_ERROR(importer.ImportEntry(exported, options));
  for (const auto& [key, value] : attributes) RETURN_IF_ERROR(importer.ReadAttribute(key, *value));
  for (Computation& computation : module.computations) {
    computation.location = computation[computation.root].location;
    RemoveDeadInstructions(module, computation);
  }
  if (importer.is_ranged()) importer.DescribeRangedSizes(*options.ranged);
  return module;
}

}  // namespace xjitc::stablehlo
