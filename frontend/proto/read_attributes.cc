// Reads attributes from an instruction's proto. `write_attributes.cc` is the inverse.

#include "frontend/diagnostics.h"
#include "frontend/proto/attribute_fields.h"
#include "frontend/proto/attributes.h"
#include "frontend/proto/values.h"
#include "google/protobuf/reflection.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {
namespace {

using google::protobuf::FieldDescriptor;

void ForEachFactor(const auto& config, auto&& visit) {
  if (config.has_lhs()) visit(FactorSide::kLhs, config.lhs());
  if (config.has_rhs()) visit(FactorSide::kRhs, config.rhs());
}

class AttributeReader {
 public:
  AttributeReader(const proto::HloInstruction& proto, const Computation& computation,
                  std::vector<ComputationId> callees, Instruction& instruction)
      : proto_(proto),
        computation_(computation),
        callees_(std::move(callees)),
        instruction_(instruction) {}

  absl::Status ReadAll() {
    if (auto* parameter = std::get_if<ParameterAttrs>(&instruction_.attrs)) {
      parameter->number = proto_.parameter_number();
    } else if (auto* constant = std::get_if<ConstantAttrs>(&instruction_.attrs)) {
      constant->elided = !proto_.has_literal();
      if (proto_.has_literal()) Take(Read(proto_.literal()), constant->literal);
    } else if (instruction_.opcode == kWhile) {
      std::ranges::reverse(callees_);  // The proto has the body first.
    }
    ForEachField(instruction_.attrs, [&](FieldName name, auto& value) {
      name_ = name;
      Get(value);
    });
    if (!callees_.empty()) status_.Update(Fact("it calls too many computations"));
    return status_;
  }

 private:
  bool Is(absl::string_view attribute) const { return name_.text == attribute; }
  FieldToRead Field() const { return FindField(proto_, instruction_.opcode, name_.text); }
  void FailMissing() { status_.Update(Fact("it lacks a valid `%s`", name_.text)); }

  template <typename T>
  void Take(absl::StatusOr<T> result, auto& value) {
    if (!result.ok()) return status_.Update(result.status());
    value = *std::move(result);
  }

  // Plain values, which `attribute_fields.h` locates.

  void Get(bool& value) {
    FieldToRead at = Field();
    value = at.access().GetBool(*at.message, at.field);
  }

  void Get(float& value) {
    FieldToRead at = Field();
    value = at.access().GetFloat(*at.message, at.field);
  }

  void Get(std::string& value) {
    FieldToRead at = Field();
    value = at.access().GetString(*at.message, at.field);
  }

  // The numbers of a field, be it a list or not.
  Dims Numbers() const {
    FieldToRead at = Field();
    if (!at.field->is_repeated()) return {at.access().GetInt64(*at.message, at.field)};
    auto list = at.access().GetRepeatedFieldRef<int64_t>(*at.message, at.field);
    return Dims(list.begin(), list.end());
  }

  void Get(Dims& dims) {
    dims = Is("shifts") ? ToDims(proto_.shuffle_mode().rotate().shifts()) : Numbers();
  }

  void Get(int64_t& value) {
    Dims numbers = Numbers();
    if (numbers.size() != 1) return FailMissing();
    bool is_group_count = Is("feature_group_count") || Is("batch_group_count");
    value = is_group_count && numbers[0] == 0 ? 1 : numbers[0];
  }

  void Get(std::optional<int64_t>& value) {
    if (Is("channel_id")) {
      int64_t id = proto_.channel_id() > 0 ? proto_.channel_id() : proto_.all_reduce_id();
      if (id > 0) value = id;
    } else if (Is("cross_program_prefetch_index")) {
      int64_t index = proto_.cross_program_prefetch_index();
      if (proto_.has_cross_program_prefetch_index() && index >= 0) value = index;
    } else if (Dims numbers = Numbers(); numbers.size() == 1 && numbers[0] >= 0) {
      value = numbers[0];
    }
  }

  template <SpelledEnum Enum>
  void SetEnum(int number, Enum& value) {
    std::span<const absl::string_view> spellings = Spellings(value);
    if (number < 0 || number >= std::ssize(spellings) || spellings[number].empty()) {
      return FailMissing();
    }
    value = static_cast<Enum>(number);
  }

  template <SpelledEnum Enum>
  void Get(Enum& value) {
    FieldToRead at = Field();
    if (at.field->type() == FieldDescriptor::TYPE_ENUM) {
      int number = at.access().GetEnumValue(*at.message, at.field);
      return Is("transpose_a") && number == 0 ? void() : SetEnum(number, value);
    }
    std::string spelling = at.access().GetString(*at.message, at.field);
    if (std::optional<Enum> parsed = ParseEnum<Enum>(spelling)) {
      value = *parsed;
    } else if (name_.required || !spelling.empty()) {
      FailMissing();
    }
  }

  // Values whose type alone says where they are.

  void Get(ComputationId& callee) {
    if (callees_.empty()) return name_.required ? FailMissing() : void();
    callee = callees_.front();
    callees_.erase(callees_.begin());
  }

  void Get(std::vector<ComputationId>& callees) { callees = std::exchange(callees_, {}); }

  void Get(std::optional<bool>& is_associative) {
    if (proto_.is_associative() == proto::TRI_STATE_UNSPECIFIED) return;
    is_associative = proto_.is_associative() == proto::TRI_STATE_TRUE;
  }

  void Get(std::vector<Precision>& precisions) {
    for (int number : proto_.precision_config().operand_precision()) {
      SetEnum(number, precisions.emplace_back());
    }
  }

  void Get(std::vector<SliceDimension>& slice) {
    for (const auto& from : proto_.slice_dimensions()) {
      slice.push_back({from.start(), from.limit(), from.stride()});
    }
  }

  void Get(std::vector<PadDimension>& padding) {
    for (const auto& from : proto_.padding_config().dimensions()) {
      padding.push_back(
          {from.edge_padding_low(), from.edge_padding_high(), from.interior_padding()});
    }
  }

  void Get(Window& window) {
    for (const auto& from : proto_.window().dimensions()) {
      window.push_back({from.size(), from.stride(), from.padding_low(), from.padding_high(),
                        from.base_dilation(), from.window_dilation(), from.window_reversal()});
    }
  }

  void Get(ConvolutionLabels& labels) {
    const auto& from = proto_.convolution_dimension_numbers();
    labels = {.input_batch = from.input_batch_dimension(),
              .input_feature = from.input_feature_dimension(),
              .input_spatial = ToDims(from.input_spatial_dimensions()),
              .kernel_input_feature = from.kernel_input_feature_dimension(),
              .kernel_output_feature = from.kernel_output_feature_dimension(),
              .kernel_spatial = ToDims(from.kernel_spatial_dimensions()),
              .output_batch = from.output_batch_dimension(),
              .output_feature = from.output_feature_dimension(),
              .output_spatial = ToDims(from.output_spatial_dimensions())};
  }

  void Get(ShuffleMode& /*mode*/) {
    if (!proto_.shuffle_mode().has_rotate()) FailMissing();
  }

  void Get(std::vector<Sparsity>& factors) {
    ForEachFactor(proto_.sparsity_config(), [&](FactorSide side, const auto& from) {
      factors.push_back({side, from.num_non_zero(), from.block_size(), from.dimension(),
                         from.stride(), from.idx()});
    });
  }

  void Get(std::vector<BlockScaling>& factors) {
    ForEachFactor(proto_.block_scaling_config(), [&](FactorSide side, const auto& from) {
      factors.push_back({side, from.scale_idx(),
                         from.has_zero_idx() ? std::optional(from.zero_idx()) : std::nullopt,
                         ToDims(from.strides()), ToDims(from.steps()), ToDims(from.block_sizes())});
    });
  }

  void Get(std::vector<OperandAlias>& aliases) {
    for (const auto& from : proto_.output_operand_aliasing()) {
      aliases.push_back({ToDims(from.output_shape_index()), from.operand_index(),
                         ToDims(from.operand_shape_index())});
    }
  }

  void Get(std::optional<std::vector<Shape>>& constraints) {
    if (proto_.constrain_layout()) Take(Read(proto_.operand_shapes_with_layout()), constraints);
  }

  void Get(std::optional<Shape>& shape) {
    if (proto_.has_outfeed_shape()) Take(Read(proto_.outfeed_shape()), shape);
  }

  void Get(std::optional<Literal>& literal) {
    if (proto_.has_literal()) Take(Read(proto_.literal()), literal);
  }

  // The proto and the text have opposite names for the two sides.
  void Get(DomainAttrs& domain) {
    if (proto_.has_domain_exit_sharding()) Take(Read(proto_.domain_exit_sharding()), domain.entry);
    if (proto_.has_domain_entry_sharding()) Take(Read(proto_.domain_entry_sharding()), domain.exit);
  }

  void Get(ReplicaGroups& groups) { Take(ReadReplicaGroups(proto_), groups); }

  void Get(std::vector<Dims>& lists) {
    if (Is("slice_sizes")) return GetSliceSizes(lists);
    for (const auto& pair : proto_.source_target_pairs()) {
      lists.push_back({pair.source(), pair.target()});
    }
  }

  // The proto joins the slices of an in-place permute into one list, which the rank cuts again.
  void GetSliceSizes(std::vector<Dims>& slices) {
    if (proto_.dynamic_slice_sizes().empty() || instruction_.operands.empty()) return;
    std::vector<Shape> arrays = computation_[instruction_.operands[0]].shape.Leaves();
    if (arrays.empty()) return FailMissing();
    for (int64_t size : proto_.dynamic_slice_sizes()) {
      if (slices.empty() || std::ssize(slices.back()) == arrays[0].rank()) slices.emplace_back();
      slices.back().push_back(size);
    }
  }

  const proto::HloInstruction& proto_;
  const Computation& computation_;
  std::vector<ComputationId> callees_;  // Those that no attribute has taken yet.
  Instruction& instruction_;
  FieldName name_ = "";  // Of the attribute being read.
  absl::Status status_;
};

}  // namespace

absl::Status ReadAttributes(const proto::HloInstruction& proto, const Computation& computation,
                            std::vector<ComputationId> callees, Instruction& instruction) {
  return AttributeReader(proto, computation, std::move(callees), instruction).ReadAll();
}

}  // namespace xjitc
