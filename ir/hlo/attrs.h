// The attributes of each opcode, as typed structs in a variant.
//
// Passes read members. Readers, the printer and cloning walk `Fields`, which names each member as
// HLO text does, so that they know field types rather than ops. A parameter's number and a
// constant's value are not among the fields: text has them between the parentheses.

#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/hlo/attr_values.h"
#include "ir/hlo/literal.h"
#include "ir/hlo/opcode.h"
#include "ir/hlo/sharding.h"
#include "ir/support/id.h"

namespace xjitc {

struct FieldName {
  constexpr FieldName(const char* text, bool required = false) : text(text), required(required) {}

  const char* text;
  bool required;  // Text must state the field, even where it has its default value.
};
constexpr FieldName Required(const char* text) { return {text, true}; }

struct NoAttrs {
  static void Fields(auto& /*self*/, auto&& /*visit*/) {}
  bool operator==(const NoAttrs&) const = default;
};

struct ParameterAttrs {
  int64_t number = 0;

  static void Fields(auto& /*self*/, auto&& /*visit*/) {}
  bool operator==(const ParameterAttrs&) const = default;
};

struct ConstantAttrs {
  Literal literal;
  bool elided = false;  // Printed as `{...}`: the values are lost, and `literal` is empty.

  static void Fields(auto& /*self*/, auto&& /*visit*/) {}
  bool operator==(const ConstantAttrs&) const = default;
};

struct IotaAttrs {
  int64_t iota_dimension = 0;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("iota_dimension"), self.iota_dimension);
  }
  bool operator==(const IotaAttrs&) const = default;
};

struct TupleIndexAttrs {
  int64_t index = 0;

  static void Fields(auto& self, auto&& visit) { visit(Required("index"), self.index); }
  bool operator==(const TupleIndexAttrs&) const = default;
};

struct DimensionsAttrs {
  Dims dimensions;

  static void Fields(auto& self, auto&& visit) { visit(Required("dimensions"), self.dimensions); }
  bool operator==(const DimensionsAttrs&) const = default;
};

struct ReshapeAttrs {
  std::optional<int64_t> inferred_dimension;

  static void Fields(auto& self, auto&& visit) {
    visit("inferred_dimension", self.inferred_dimension);
  }
  bool operator==(const ReshapeAttrs&) const = default;
};

struct CompareAttrs {
  Direction direction = Direction::kEq;
  CompareType type = CompareType::kDefault;
  CompareOrder order = CompareOrder::kDefault;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("direction"), self.direction);
    visit("type", self.type);
    visit("order", self.order);
  }
  bool operator==(const CompareAttrs&) const = default;
};

struct ReducePrecisionAttrs {
  int64_t exponent_bits = 0;
  int64_t mantissa_bits = 0;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("exponent_bits"), self.exponent_bits);
    visit(Required("mantissa_bits"), self.mantissa_bits);
  }
  bool operator==(const ReducePrecisionAttrs&) const = default;
};

struct SliceAttrs {
  std::vector<SliceDimension> slice;

  static void Fields(auto& self, auto&& visit) { visit(Required("slice"), self.slice); }
  bool operator==(const SliceAttrs&) const = default;
};

struct ShuffleAttrs {
  Dims dimensions;
  ShuffleMode mode = ShuffleMode::kRotate;
  Dims shifts;  // Along each of `dimensions`, the element with this index comes first.

  static void Fields(auto& self, auto&& visit) {
    visit(Required("dimensions"), self.dimensions);
    visit(Required("mode"), self.mode);
    visit(Required("shifts"), self.shifts);
  }
  bool operator==(const ShuffleAttrs&) const = default;
};

struct PadAttrs {
  std::vector<PadDimension> padding;

  static void Fields(auto& self, auto&& visit) { visit("padding", self.padding); }
  bool operator==(const PadAttrs&) const = default;
};

struct DynamicSliceAttrs {
  Dims sizes;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("dynamic_slice_sizes"), self.sizes);
  }
  bool operator==(const DynamicSliceAttrs&) const = default;
};

struct GatherAttrs {
  Dims offset_dims;
  Dims collapsed_slice_dims;
  Dims start_index_map;
  Dims operand_batching_dims;
  Dims start_indices_batching_dims;
  int64_t index_vector_dim = 0;
  Dims slice_sizes;
  bool indices_are_sorted = false;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("offset_dims"), self.offset_dims);
    visit(Required("collapsed_slice_dims"), self.collapsed_slice_dims);
    visit(Required("start_index_map"), self.start_index_map);
    visit("operand_batching_dims", self.operand_batching_dims);
    visit("start_indices_batching_dims", self.start_indices_batching_dims);
    visit(Required("index_vector_dim"), self.index_vector_dim);
    visit(Required("slice_sizes"), self.slice_sizes);
    visit("indices_are_sorted", self.indices_are_sorted);
  }
  bool operator==(const GatherAttrs&) const = default;
};

struct ScatterAttrs {
  Dims update_window_dims;
  Dims inserted_window_dims;
  Dims scatter_dims_to_operand_dims;
  Dims input_batching_dims;
  Dims scatter_indices_batching_dims;
  int64_t index_vector_dim = 0;
  bool indices_are_sorted = false;
  bool unique_indices = false;
  ComputationId to_apply;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("update_window_dims"), self.update_window_dims);
    visit(Required("inserted_window_dims"), self.inserted_window_dims);
    visit(Required("scatter_dims_to_operand_dims"), self.scatter_dims_to_operand_dims);
    visit("input_batching_dims", self.input_batching_dims);
    visit("scatter_indices_batching_dims", self.scatter_indices_batching_dims);
    visit(Required("index_vector_dim"), self.index_vector_dim);
    visit("indices_are_sorted", self.indices_are_sorted);
    visit("unique_indices", self.unique_indices);
    visit(Required("to_apply"), self.to_apply);
  }
  bool operator==(const ScatterAttrs&) const = default;
};

struct CopyStartAttrs {
  std::optional<int64_t> cross_program_prefetch_index;

  static void Fields(auto& self, auto&& visit) {
    visit("cross_program_prefetch_index", self.cross_program_prefetch_index);
  }
  bool operator==(const CopyStartAttrs&) const = default;
};

// Also those of `map`.
struct ReduceAttrs {
  Dims dimensions;         // The operand dimensions that disappear.
  ComputationId to_apply;  // Combines two partial results into one.

  static void Fields(auto& self, auto&& visit) {
    visit(Required("dimensions"), self.dimensions);
    visit(Required("to_apply"), self.to_apply);
  }
  bool operator==(const ReduceAttrs&) const = default;
};

struct ReduceWindowAttrs {
  Window window;
  ComputationId to_apply;

  static void Fields(auto& self, auto&& visit) {
    visit("window", self.window);
    visit(Required("to_apply"), self.to_apply);
  }
  bool operator==(const ReduceWindowAttrs&) const = default;
};

struct SelectAndScatterAttrs {
  Window window;
  ComputationId select;
  ComputationId scatter;

  static void Fields(auto& self, auto&& visit) {
    visit("window", self.window);
    visit(Required("select"), self.select);
    visit(Required("scatter"), self.scatter);
  }
  bool operator==(const SelectAndScatterAttrs&) const = default;
};

struct ScanAttrs {
  Dims dimensions;
  int64_t num_carries = 0;
  bool is_reverse = false;
  std::optional<bool> is_associative;
  ComputationId to_apply;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("dimensions"), self.dimensions);
    visit(Required("num_carries"), self.num_carries);
    visit("is_reverse", self.is_reverse);
    visit("is_associative", self.is_associative);
    visit(Required("to_apply"), self.to_apply);
  }
  bool operator==(const ScanAttrs&) const = default;
};

struct SortAttrs {
  Dims dimensions;
  bool is_stable = false;
  ComputationId to_apply;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("dimensions"), self.dimensions);
    visit("is_stable", self.is_stable);
    visit(Required("to_apply"), self.to_apply);
  }
  bool operator==(const SortAttrs&) const = default;
};

struct TopKAttrs {
  int64_t k = 0;
  bool largest = true;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("k"), self.k);
    visit("largest", self.largest);
  }
  bool operator==(const TopKAttrs&) const = default;
};

// How the two factors of a dot or a convolution are stored, with the help of further operands.
struct FactorEncodings {
  std::vector<Sparsity> sparsity;
  std::vector<BlockScaling> block_scaling;  // Of the elements that are stored.

  bool is_plain() const { return sparsity.empty() && block_scaling.empty(); }
  static void Fields(auto& self, auto&& visit) {
    visit("sparsity_config", self.sparsity);
    visit("block_scaling_config", self.block_scaling);
  }
  bool operator==(const FactorEncodings&) const = default;
};

struct DotAttrs {
  Dims lhs_batch_dims;
  Dims lhs_contracting_dims;
  Dims rhs_batch_dims;
  Dims rhs_contracting_dims;
  std::vector<Precision> operand_precision;
  DotAlgorithm algorithm = DotAlgorithm::kUnset;
  FactorEncodings encodings;

  static void Fields(auto& self, auto&& visit) {
    visit("lhs_batch_dims", self.lhs_batch_dims);
    visit("lhs_contracting_dims", self.lhs_contracting_dims);
    visit("rhs_batch_dims", self.rhs_batch_dims);
    visit("rhs_contracting_dims", self.rhs_contracting_dims);
    visit("operand_precision", self.operand_precision);
    visit("algorithm", self.algorithm);
    FactorEncodings::Fields(self.encodings, visit);
  }
  bool operator==(const DotAttrs&) const = default;
};

struct RaggedDotAttrs {
  DotAttrs dot;
  Dims lhs_ragged_dims;
  Dims rhs_group_dims;

  static void Fields(auto& self, auto&& visit) {
    DotAttrs::Fields(self.dot, visit);
    visit(Required("lhs_ragged_dims"), self.lhs_ragged_dims);
    visit("rhs_group_dims", self.rhs_group_dims);
  }
  bool operator==(const RaggedDotAttrs&) const = default;
};

struct ConvolutionAttrs {
  Window window;
  ConvolutionLabels labels;
  int64_t feature_group_count = 1;
  int64_t batch_group_count = 1;
  std::vector<Precision> operand_precision;
  DotAlgorithm algorithm = DotAlgorithm::kUnset;
  FactorEncodings encodings;

  static void Fields(auto& self, auto&& visit) {
    visit("window", self.window);
    visit(Required("dim_labels"), self.labels);
    visit("feature_group_count", self.feature_group_count);
    visit("batch_group_count", self.batch_group_count);
    visit("operand_precision", self.operand_precision);
    visit("algorithm", self.algorithm);
    FactorEncodings::Fields(self.encodings, visit);
  }
  bool operator==(const ConvolutionAttrs&) const = default;
};

struct FftAttrs {
  FftType fft_type = FftType::kFft;
  Dims fft_length;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("fft_type"), self.fft_type);
    visit(Required("fft_length"), self.fft_length);
  }
  bool operator==(const FftAttrs&) const = default;
};

struct CholeskyAttrs {
  bool lower = false;

  static void Fields(auto& self, auto&& visit) { visit("lower", self.lower); }
  bool operator==(const CholeskyAttrs&) const = default;
};

struct TriangularSolveAttrs {
  bool left_side = false;
  bool lower = false;
  bool unit_diagonal = false;
  MatrixTranspose transpose_a = MatrixTranspose::kNoTranspose;

  static void Fields(auto& self, auto&& visit) {
    visit("left_side", self.left_side);
    visit("lower", self.lower);
    visit("unit_diagonal", self.unit_diagonal);
    visit(Required("transpose_a"), self.transpose_a);
  }
  bool operator==(const TriangularSolveAttrs&) const = default;
};

struct BatchNormAttrs {
  float epsilon = 0;
  int64_t feature_index = 0;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("epsilon"), self.epsilon);
    visit(Required("feature_index"), self.feature_index);
  }
  bool operator==(const BatchNormAttrs&) const = default;
};

struct RngAttrs {
  RngDistribution distribution = RngDistribution::kUniform;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("distribution"), self.distribution);
  }
  bool operator==(const RngAttrs&) const = default;
};

struct RngBitGeneratorAttrs {
  RngAlgorithm algorithm = RngAlgorithm::kDefault;

  static void Fields(auto& self, auto&& visit) { visit(Required("algorithm"), self.algorithm); }
  bool operator==(const RngBitGeneratorAttrs&) const = default;
};

struct RngStateAttrs {
  int64_t delta = 0;

  static void Fields(auto& self, auto&& visit) { visit(Required("delta"), self.delta); }
  bool operator==(const RngStateAttrs&) const = default;
};

struct CallAttrs {
  ComputationId to_apply;
  bool is_composite = false;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("to_apply"), self.to_apply);
    visit("is_composite", self.is_composite);
  }
  bool operator==(const CallAttrs&) const = default;
};

struct FusionAttrs {
  FusionKind kind = FusionKind::kLoop;
  ComputationId calls;
  std::vector<OperandAlias> output_to_operand_aliasing;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("kind"), self.kind);
    visit(Required("calls"), self.calls);
    visit("output_to_operand_aliasing", self.output_to_operand_aliasing);
  }
  bool operator==(const FusionAttrs&) const = default;
};

struct WhileAttrs {
  ComputationId condition;
  ComputationId body;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("condition"), self.condition);
    visit(Required("body"), self.body);
  }
  bool operator==(const WhileAttrs&) const = default;
};

struct ConditionalAttrs {
  std::vector<ComputationId> branches;  // On a pred: the true branch, then the false one.

  static void Fields(auto& self, auto&& visit) {
    visit(Required("branch_computations"), self.branches);
  }
  bool operator==(const ConditionalAttrs&) const = default;
};

struct CustomCallAttrs {
  std::string target;
  CustomCallApi api_version = CustomCallApi::kOriginal;
  bool has_side_effect = false;
  std::optional<std::vector<Shape>> operand_layout_constraints;
  std::vector<OperandAlias> output_to_operand_aliasing;
  std::vector<ComputationId> called_computations;
  std::optional<Literal> literal;

  static void Fields(auto& self, auto&& visit) {
    visit(Required("custom_call_target"), self.target);
    visit("api_version", self.api_version);
    visit("custom_call_has_side_effect", self.has_side_effect);
    visit("operand_layout_constraints", self.operand_layout_constraints);
    visit("output_to_operand_aliasing", self.output_to_operand_aliasing);
    visit("called_computations", self.called_computations);
    visit("literal", self.literal);
  }
  bool operator==(const CustomCallAttrs&) const = default;
};

struct AsyncAttrs {
  ComputationId calls;  // Set on the start alone.
  std::string async_execution_thread;

  static void Fields(auto& self, auto&& visit) {
    visit("calls", self.calls);
    visit("async_execution_thread", self.async_execution_thread);
  }
  bool operator==(const AsyncAttrs&) const = default;
};

struct DomainAttrs {
  std::optional<Sharding> entry;
  std::optional<Sharding> exit;

  static void Fields(auto& self, auto&& visit) { visit(Required("domain"), self); }
  bool operator==(const DomainAttrs&) const = default;
};

struct ChannelAttrs {
  std::optional<int64_t> channel_id;
  bool is_host_transfer = false;

  static void Fields(auto& self, auto&& visit) {
    visit("channel_id", self.channel_id);
    visit("is_host_transfer", self.is_host_transfer);
  }
  bool operator==(const ChannelAttrs&) const = default;
};

struct InfeedAttrs {
  std::string infeed_config;

  static void Fields(auto& self, auto&& visit) { visit("infeed_config", self.infeed_config); }
  bool operator==(const InfeedAttrs&) const = default;
};

struct OutfeedAttrs {
  std::optional<Shape> outfeed_shape;
  std::string outfeed_config;

  static void Fields(auto& self, auto&& visit) {
    visit("outfeed_shape", self.outfeed_shape);
    visit("outfeed_config", self.outfeed_config);
  }
  bool operator==(const OutfeedAttrs&) const = default;
};

struct CollectiveAttrs {
  std::optional<int64_t> channel_id;
  ReplicaGroups replica_groups;
  bool use_global_device_ids = false;
  bool constrain_layout = false;
  Dims dimensions;
  ComputationId to_apply;  // Of the collectives that reduce.
  // A last operand has, for each of the others, the place in its group of the member that
  // broadcasts it or gets its reduction. Otherwise that is the first member.
  bool has_dynamic_root = false;

  static void Fields(auto& self, auto&& visit) {
    visit("channel_id", self.channel_id);
    visit("replica_groups", self.replica_groups);
    visit("use_global_device_ids", self.use_global_device_ids);
    visit("constrain_layout", self.constrain_layout);
    visit("dimensions", self.dimensions);
    visit("has_dynamic_root", self.has_dynamic_root);
    visit("to_apply", self.to_apply);
  }
  bool operator==(const CollectiveAttrs&) const = default;
};

struct PermuteAttrs {
  std::optional<int64_t> channel_id;
  std::vector<Dims> source_target_pairs;
  std::vector<Dims> slice_sizes;

  static void Fields(auto& self, auto&& visit) {
    visit("channel_id", self.channel_id);
    visit(Required("source_target_pairs"), self.source_target_pairs);
    visit("slice_sizes", self.slice_sizes);
  }
  bool operator==(const PermuteAttrs&) const = default;
};

using AnyAttrs =
    std::variant<NoAttrs, ParameterAttrs, ConstantAttrs, IotaAttrs, TupleIndexAttrs,
                 DimensionsAttrs, ReshapeAttrs, CompareAttrs, ReducePrecisionAttrs, SliceAttrs,
                 ShuffleAttrs, PadAttrs, DynamicSliceAttrs, GatherAttrs, ScatterAttrs,
                 CopyStartAttrs, ReduceAttrs, ReduceWindowAttrs, SelectAndScatterAttrs, ScanAttrs,
                 SortAttrs, TopKAttrs, DotAttrs, RaggedDotAttrs, ConvolutionAttrs, FftAttrs,
                 CholeskyAttrs, TriangularSolveAttrs, BatchNormAttrs, RngAttrs,
                 RngBitGeneratorAttrs, RngStateAttrs, CallAttrs, FusionAttrs, WhileAttrs,
                 ConditionalAttrs, CustomCallAttrs, AsyncAttrs, DomainAttrs, ChannelAttrs,
                 InfeedAttrs, OutfeedAttrs, CollectiveAttrs, PermuteAttrs>;

// Copying a variant of so many types takes seconds to compile, so that is done in one file.
struct Attrs : AnyAttrs {
  using AnyAttrs::AnyAttrs;
  Attrs();
  Attrs(const Attrs&);
  Attrs(Attrs&&) noexcept;
  Attrs& operator=(const Attrs&);
  Attrs& operator=(Attrs&&) noexcept;
  ~Attrs();

  bool operator==(const Attrs& other) const;
};

// The attributes of an `opcode` that states none.
Attrs DefaultAttrs(Opcode opcode);

// Calls `visit(FieldName, member)` on each field of `attrs`, which may be const.
void ForEachField(auto& attrs, auto&& visit) {
  std::visit([&]<typename T>(T& typed) { T::Fields(typed, visit); }, attrs);
}

}  // namespace xjitc
