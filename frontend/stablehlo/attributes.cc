// Reads an opcode's attributes from an operation, by walking their `Fields`.

#include "frontend/stablehlo/converters.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "frontend/device_lists.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;
using Kind = Attribute::Kind;

struct Renaming {
  absl::string_view hlo;
  absl::string_view stablehlo;
  std::optional<Opcode> only_on;
};

constexpr Renaming kRenamings[] = {
    {"algorithm", "rng_algorithm", kRngBitGenerator},
    {"custom_call_has_side_effect", "has_side_effect"},
    {"custom_call_target", "call_target_name"},
    {"dimensions", "all_gather_dim", kAllGather},
    {"dimensions", "dimension", kConcatenate},
    {"dimensions", "dimension", kGetDimensionSize},
    {"dimensions", "dimension", kScan},
    {"dimensions", "dimension", kSetDimensionSize},
    {"dimensions", "dimension", kSort},
    {"dimensions", "permutation", kTranspose},
    {"dimensions", "scatter_dimension", kReduceScatter},
    {"dimensions", "split_dimension", kAllToAll},
    {"direction", "comparison_direction"},
    {"distribution", "rng_distribution"},
    {"dynamic_slice_sizes", "slice_sizes"},
    {"lhs_batch_dims", "lhs_batching_dimensions"},
    {"lhs_contracting_dims", "lhs_contracting_dimensions"},
    {"lhs_ragged_dims", "lhs_ragged_dimensions"},
    {"literal", "mhlo.literal"},
    {"operand_precision", "precision_config"},
    {"output_to_operand_aliasing", "output_operand_aliases"},
    {"rhs_batch_dims", "rhs_batching_dimensions"},
    {"rhs_contracting_dims", "rhs_contracting_dimensions"},
    {"rhs_group_dims", "rhs_group_dimensions"},
    {"type", "compare_type"},
};

struct NamedAlgorithm {
  absl::string_view operands;
  absl::string_view accumulator;
  int64_t products;
  DotAlgorithm algorithm;
};

constexpr NamedAlgorithm kAlgorithms[] = {
    {"f8", "f32", 1, DotAlgorithm::kAnyF8AnyF8F32},
    {"f16", "f16", 1, DotAlgorithm::kF16F16F16},
    {"f16", "f32", 1, DotAlgorithm::kF16F16F32},
    {"bf16", "bf16", 1, DotAlgorithm::kBF16BF16BF16},
    {"bf16", "f32", 1, DotAlgorithm::kBF16BF16F32},
    {"bf16", "f32", 3, DotAlgorithm::kBF16BF16F32X3},
    {"bf16", "f32", 6, DotAlgorithm::kBF16BF16F32X6},
    {"bf16", "f32", 9, DotAlgorithm::kBF16BF16F32X9},
    {"tf32", "f32", 1, DotAlgorithm::kTF32TF32F32},
    {"tf32", "f32", 3, DotAlgorithm::kTF32TF32F32X3},
    {"f32", "f32", 1, DotAlgorithm::kF32F32F32},
    {"f64", "f64", 1, DotAlgorithm::kF64F64F64},
};

Dims IntegersAt(const Attribute& group, absl::string_view key) {
  const Attribute* value = group.Find(key);
  return value != nullptr ? value->AsIntegers().value_or(Dims{-1}) : Dims();
}

int64_t IntegerAt(const Attribute& group, absl::string_view key, int64_t otherwise = -1) {
  Dims list = IntegersAt(group, key);
  return list.size() == 1 ? list[0] : otherwise;
}

// Shardy's `<["a"=2], device_ids=[...]>`, or `<axes=[<name = "a", size = 2>], device_ids=...>`.
Mesh ReadMesh(const Attribute& attribute) {
  Mesh mesh = {.devices = IntegersAt(attribute, "device_ids")};
  for (const auto& [key, axis] :
       attribute.fields.empty() ? mlir::Fields() : attribute.At(0)->fields) {
    mesh.names.push_back(key.empty() ? TextOf(axis->fields, "name") : key);
    mesh.sizes.push_back(axis->AsInteger().value_or(IntegerAt(*axis, "size")));
  }
  return mesh;
}

// An overload for each type of field. Those of the types that only HLO has leave the default.
class FieldReader {
 public:
  FieldReader(Opcode opcode, Op& op) : opcode_(opcode), op_(op) {}

  template <typename T>
  void operator()(FieldName field, T& value) {
    name_ = field.text;
    for (const Renaming& renaming : kRenamings) {
      if (renaming.hlo == field.text && renaming.only_on.value_or(opcode_) == opcode_)
        name_ = renaming.stablehlo;
    }
    // Text leaves out the fields of a struct that are empty or zero.
    is_required_ = field.required && opcode_ != kGather && opcode_ != kScatter;
    Read(value);
  }

 private:
  template <typename T>
  void Read(T& /*value*/) {}

  void Read(bool& value) { value = op_.Has(name_) ? op_.Flag(name_) : value; }
  void Read(int64_t& value) {
    value = op_.Integer(name_, is_required_ ? std::nullopt : std::optional(value));
  }
  void Read(std::string& value) { value = op_.Has(name_) || is_required_ ? op_.Text(name_) : ""; }
  void Read(std::optional<bool>& value) {
    value = op_.Has(name_) ? std::optional(op_.Flag(name_)) : std::nullopt;
  }

  // A channel of 0 is none.
  void Read(std::optional<int64_t>& value) {
    if (int64_t number = op_.Integer(name_, 0); number > 0) value = number;
  }

  void Read(float& value) {
    const Attribute* number = op_.Take(name_);
    if (number == nullptr || !number->Is(Kind::kNumber)) return op_.Reject(name_, "a number");
    value = static_cast<float>(number->value.GetDouble(0));
  }

  void Read(Dims& value) {
    if (opcode_ == kSort) {
      int64_t dimension = op_.Integer(name_, -1);
      value = {dimension < 0 && !op_.operands.empty() ? dimension + op_.operands[0].rank()
                                                      : dimension};
      return;
    }
    if (is_required_ && !op_.Has(name_)) op_.Reject(name_, "stated");
    value = op_.Integers(name_);
  }

  template <SpelledEnum Enum>
  void Parse(const Attribute* attribute, Enum& value) {
    absl::string_view word = attribute != nullptr ? attribute->AsEnum().value_or("") : "";
    std::optional<Enum> parsed = ParseEnum<Enum>(word);
    if (!parsed) parsed = ParseEnum<Enum>(absl::StrCat("rng_", word));
    if (!parsed) op_.Reject(name_, "one of its cases");
    value = parsed.value_or(value);
  }

  template <SpelledEnum Enum>
  void Read(Enum& value) {
    if (op_.Has(name_) || is_required_) Parse(op_.Take(name_), value);
  }

  // The weak order is a type here, and so is the lack of one.
  void Read(CompareType& value) {
    const Attribute* type = op_.Take(name_);
    if (type == nullptr || type->AsEnum() == "NOTYPE") return;
    type->AsEnum() == "WEAKORDER" ? op_.Set("order", op_.pool().Word("WEAK")) : Parse(type, value);
  }

  void Read(CustomCallApi& value) {
    int64_t number = op_.Integer(name_, static_cast<int64_t>(value));
    if (number < 0 || number >= std::ssize(Spellings(value)))
      return op_.Reject(name_, "from 0 to 4");
    value = static_cast<CustomCallApi>(number);
  }

  void Read(std::vector<Precision>& value) {
    for (const mlir::Field& precision : op_.TakeFields(name_))
      Parse(precision.value, value.emplace_back());
  }

  void Read(DotAlgorithm& value) {
    if (!op_.Has("accumulation_type")) return;
    auto type = [&](absl::string_view name) {
      const Attribute* attribute = op_.Take(name);
      return attribute == nullptr ? ""
                                  : (attribute->text.starts_with("f8") ? "f8" : attribute->text);
    };
    std::string lhs = type("lhs_precision_type");
    std::string accumulator = type("accumulation_type");
    bool is_plain = type("rhs_precision_type") == lhs && op_.Integer("lhs_component_count") == 1 &&
                    op_.Integer("rhs_component_count") == 1;
    int64_t products = op_.Integer("num_primitive_operations");
    op_.Flag("allow_imprecise_accumulation");  // It never is.
    const auto* row = std::ranges::find_if(kAlgorithms, [&](const NamedAlgorithm& named) {
      return is_plain && named.operands == lhs && named.accumulator == accumulator &&
             named.products == products;
    });
    if (row == std::end(kAlgorithms)) return op_.Reject("algorithm", "one that HLO has");
    value = row->algorithm;
  }

  FactorSide SideOf(const mlir::Field& factor) {
    if (factor.key != "lhs" && factor.key != "rhs") op_.Reject(name_, "about `lhs` or `rhs`");
    return factor.key == "lhs" ? FactorSide::kLhs : FactorSide::kRhs;
  }

  void Read(std::vector<Sparsity>& value) {
    for (const mlir::Field& factor : op_.TakeFields(name_)) {
      const Attribute& config = *factor.value;
      value.push_back({SideOf(factor), IntegerAt(config, "num_non_zero"),
                       IntegerAt(config, "block_size"), IntegerAt(config, "dimension"),
                       IntegerAt(config, "stride", 1), IntegerAt(config, "idx")});
    }
  }

  void Read(std::vector<BlockScaling>& value) {
    for (const mlir::Field& factor : op_.TakeFields(name_)) {
      const Attribute& config = *factor.value;
      int64_t zero = IntegerAt(config, "zero_idx");
      value.push_back({SideOf(factor), IntegerAt(config, "scale_idx"),
                       zero >= 0 ? std::optional(zero) : std::nullopt,
                       IntegersAt(config, "strides"), IntegersAt(config, "steps")});
    }
  }

  // Fills one member of each row from an attribute that is absent, or has a number for each.
  template <typename Row, typename T>
  void Fill(std::vector<Row>& rows, absl::string_view name,
            std::initializer_list<T Row::*> members) {
    if (!op_.Has(name)) return;
    Dims numbers = op_.Integers(name);
    if (numbers.size() != rows.size() * members.size()) {
      return op_.Reject(name, absl::StrCat(rows.size() * members.size(), " integers"));
    }
    auto next = numbers.begin();
    for (Row& row : rows) {
      for (T Row::* member : members) row.*member = static_cast<T>(*next++);
    }
  }

  int64_t OperandRank(size_t i) const {
    return i < op_.operands.size() ? op_.operands[i].rank() : 0;
  }

  void Read(std::vector<SliceDimension>& value) {
    value.resize(OperandRank(0));
    Fill(value, "start_indices", {&SliceDimension::start});
    Fill(value, "limit_indices", {&SliceDimension::limit});
    Fill(value, "strides", {&SliceDimension::stride});
  }

  void Read(std::vector<PadDimension>& value) {
    value.resize(OperandRank(0));
    Fill(value, "edge_padding_low", {&PadDimension::low});
    Fill(value, "edge_padding_high", {&PadDimension::high});
    Fill(value, "interior_padding", {&PadDimension::interior});
  }

  // That of a convolution gets its sizes from the kernel, once the labels are known.
  void Read(Window& value) {
    bool is_convolution = opcode_ == kConvolution;
    value.resize(is_convolution ? std::max<int64_t>(OperandRank(1) - 2, 0) : OperandRank(0));
    Fill(value, "window_strides", {&WindowDimension::stride});
    Fill(value, "padding", {&WindowDimension::padding_low, &WindowDimension::padding_high});
    Fill(value, is_convolution ? "lhs_dilation" : "base_dilations",
         {&WindowDimension::base_dilation});
    Fill(value, is_convolution ? "rhs_dilation" : "window_dilations",
         {&WindowDimension::window_dilation});
    is_convolution ? Fill(value, "window_reversal", {&WindowDimension::reversal})
                   : Fill(value, "window_dimensions", {&WindowDimension::size});
    window_ = &value;
  }

  void Read(ConvolutionLabels& value) {
    value = {op_.Integer("input_batch_dimension"),
             op_.Integer("input_feature_dimension"),
             op_.Integers("input_spatial_dimensions"),
             op_.Integer("kernel_input_feature_dimension"),
             op_.Integer("kernel_output_feature_dimension"),
             op_.Integers("kernel_spatial_dimensions"),
             op_.Integer("output_batch_dimension"),
             op_.Integer("output_feature_dimension"),
             op_.Integers("output_spatial_dimensions")};
    for (size_t i = 0; i < std::min(window_->size(), value.kernel_spatial.size()); ++i) {
      int64_t dimension = value.kernel_spatial[i];
      if (dimension >= 0 && dimension < OperandRank(1))
        (*window_)[i].size = op_.operands[1].dim(dimension);
    }
  }

  // The rows of a matrix, without the -1 that pads them.
  void Read(std::vector<Dims>& value) {
    const Attribute* matrix = op_.Take(name_);
    if (matrix == nullptr) return;
    std::optional<Dims> numbers = matrix->AsIntegers();
    if (numbers && numbers->empty()) return;
    if (!numbers || !matrix->shape || matrix->shape->rank() != 2)
      return op_.Reject(name_, "a matrix of integers");
    int64_t width = matrix->shape->dims[1];
    for (auto row = numbers->begin(); row != numbers->end(); row += width)
      std::erase(value.emplace_back(row, row + width), -1);
  }

  void Read(ReplicaGroups& value) {
    const Attribute* groups = op_.Take(name_);
    if (groups == nullptr) return;
    const Attribute* mesh = groups->Find("mesh");
    if (mesh == nullptr) {
      op_.Set(name_, groups);
      return Read(value.groups);
    }
    if (const mlir::Operation* named = op_.importer().FindSymbol(mesh->text))
      mesh = mlir::Find(named->attributes, "mesh");
    if (mesh == nullptr || !mesh->Is(Kind::kGroup) || groups->Find("axes") == nullptr)
      return op_.Reject(name_, "axes of a mesh");
    ReadAlong(ReadMesh(*mesh), *groups->Find("axes"), value);
  }

  void ReadAlong(const Mesh& mesh, const Attribute& references, ReplicaGroups& value) {
    MeshAxes axes;
    for (const auto& [key, reference] : references.fields) {
      MeshAxis& axis = axes.emplace_back(MeshAxis{
          std::ranges::find(mesh.names, TextOf(reference->fields, "name")) - mesh.names.begin()});
      // `(1)2` is two fields in text, and one in bytecode.
      Dims part;
      for (size_t i = 1; i < reference->fields.size(); ++i)
        part = Join(part, reference->At(i)->AsIntegers().value_or(Dims()));
      if (part.size() == 2) axis = {axis.index, part[0], part[1]};
    }
    absl::StatusOr<ReplicaGroups> groups = GroupsAlong(mesh, axes);
    if (!groups.ok())
      return op_.Fail(op_.Error("has bad `replica_groups`: %s", groups.status().message()));
    value = *std::move(groups);
  }

  void Read(std::vector<OperandAlias>& value) {
    for (const auto& [key, alias] : op_.TakeFields(name_)) {
      value.push_back({IntegersAt(*alias, "output_tuple_indices"),
                       IntegerAt(*alias, "operand_index"),
                       IntegersAt(*alias, "operand_tuple_indices")});
    }
  }

  void Read(std::optional<Literal>& value) {
    const Attribute* dense = op_.Take(name_);
    if (dense == nullptr) return;
    if (!dense->Is(Kind::kDense) || dense->value.shape() != dense->shape)
      return op_.Reject(name_, "an array with all its elements");
    value = dense->value;
  }

  void Read(std::vector<ComputationId>& value) { value = op_.CalledComputations(); }

  // Collectives have the field whether or not they reduce.
  void Read(ComputationId& value) {
    if (is_required_ || opcode_ == kScatter || !op_.operation().regions.empty())
      value = op_.NextRegion();
  }

  Opcode opcode_;
  Op& op_;
  absl::string_view name_;
  bool is_required_ = false;
  Window* window_ = nullptr;
};

}  // namespace

Attrs TakeAttrs(Opcode opcode, Op& op) {
  Attrs attrs = DefaultAttrs(opcode);
  ForEachField(attrs, FieldReader(opcode, op));
  return attrs;
}

}  // namespace xjitc::stablehlo
