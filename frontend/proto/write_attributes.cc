// Writes attributes into an instruction's proto. `read_attributes.cc` is the inverse.

#include "frontend/proto/attribute_fields.h"
#include "frontend/proto/attributes.h"
#include "frontend/proto/values.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {
namespace {

using google::protobuf::FieldDescriptor;

auto* FactorOf(auto* config, FactorSide side) {
  return side == FactorSide::kLhs ? config->mutable_lhs() : config->mutable_rhs();
}

class AttributeWriter {
 public:
  AttributeWriter(const Instruction& instruction, const Computation& computation,
                  proto::HloInstruction& proto)
      : instruction_(instruction), computation_(computation), proto_(proto) {}

  std::vector<ComputationId> WriteAll() {
    ForEachField(instruction_.attrs, [&](FieldName name, const auto& value) {
      name_ = name.text;
      Set(value);
    });
    std::vector<ComputationId> callees = instruction_.Callees();
    if (const auto* parameter = std::get_if<ParameterAttrs>(&instruction_.attrs)) {
      proto_.set_parameter_number(parameter->number);
    } else if (const auto* constant = std::get_if<ConstantAttrs>(&instruction_.attrs)) {
      if (!constant->elided) Write(constant->literal, instruction_.shape, proto_.mutable_literal());
    } else if (instruction_.opcode == kWhile) {
      std::ranges::reverse(callees);  // The proto has the body first.
    }
    return callees;
  }

 private:
  FieldToWrite Field() { return MakeField(proto_, instruction_.opcode, name_); }

  // Plain values, which `attribute_fields.h` locates.

  void Set(bool value) {
    FieldToWrite at = Field();
    at.access().SetBool(at.message, at.field, value);
  }

  void Set(float value) {
    FieldToWrite at = Field();
    at.access().SetFloat(at.message, at.field, value);
  }

  void Set(const std::string& value) {
    FieldToWrite at = Field();
    at.access().SetString(at.message, at.field, value);
  }

  void Set(int64_t value) {
    FieldToWrite at = Field();
    if (at.field->is_repeated()) return at.access().AddInt64(at.message, at.field, value);
    at.access().SetInt64(at.message, at.field, value);
  }

  void Set(const Dims& dims) {
    if (name_ == "shifts") {
      return Write(dims, proto_.mutable_shuffle_mode()->mutable_rotate()->mutable_shifts());
    }
    FieldToWrite at = Field();
    for (int64_t value : dims) at.access().AddInt64(at.message, at.field, value);
  }

  void Set(const std::optional<int64_t>& value) {
    if (value && *value >= (name_ == "channel_id" ? 1 : 0)) Set(*value);  // Less means none.
  }

  template <SpelledEnum Enum>
  void Set(Enum value) {
    FieldToWrite at = Field();
    if (at.field->type() != FieldDescriptor::TYPE_ENUM) return Set(std::string(Spelling(value)));
    at.access().SetEnumValue(at.message, at.field, static_cast<int>(value));
  }

  // Values whose type alone says where they go.

  void Set(ComputationId /*callee*/) {}
  void Set(const std::vector<ComputationId>& /*callees*/) {}

  void Set(const std::optional<bool>& is_associative) {
    if (!is_associative) return;
    proto_.set_is_associative(*is_associative ? proto::TRI_STATE_TRUE : proto::TRI_STATE_FALSE);
  }

  void Set(const std::vector<Precision>& precisions) {
    for (Precision precision : precisions) {
      proto_.mutable_precision_config()->add_operand_precision(
          proto::PrecisionConfig::Precision(precision));
    }
  }

  void Set(const std::vector<SliceDimension>& slice) {
    for (const SliceDimension& from : slice) {
      auto* to = proto_.add_slice_dimensions();
      to->set_start(from.start);
      to->set_limit(from.limit);
      to->set_stride(from.stride);
    }
  }

  void Set(const std::vector<PadDimension>& padding) {
    proto::PaddingConfig* config = proto_.mutable_padding_config();
    for (const PadDimension& from : padding) {
      auto* to = config->add_dimensions();
      to->set_edge_padding_low(from.low);
      to->set_edge_padding_high(from.high);
      to->set_interior_padding(from.interior);
    }
  }

  void Set(const Window& window) {
    proto::Window* dimensions = proto_.mutable_window();
    for (const WindowDimension& from : window) {
      auto* to = dimensions->add_dimensions();
      to->set_size(from.size);
      to->set_stride(from.stride);
      to->set_padding_low(from.padding_low);
      to->set_padding_high(from.padding_high);
      to->set_base_dilation(from.base_dilation);
      to->set_window_dilation(from.window_dilation);
      to->set_window_reversal(from.reversal);
    }
  }

  void Set(const ConvolutionLabels& labels) {
    auto* to = proto_.mutable_convolution_dimension_numbers();
    to->set_input_batch_dimension(labels.input_batch);
    to->set_input_feature_dimension(labels.input_feature);
    Write(labels.input_spatial, to->mutable_input_spatial_dimensions());
    to->set_kernel_input_feature_dimension(labels.kernel_input_feature);
    to->set_kernel_output_feature_dimension(labels.kernel_output_feature);
    Write(labels.kernel_spatial, to->mutable_kernel_spatial_dimensions());
    to->set_output_batch_dimension(labels.output_batch);
    to->set_output_feature_dimension(labels.output_feature);
    Write(labels.output_spatial, to->mutable_output_spatial_dimensions());
  }

  void Set(ShuffleMode /*mode*/) { proto_.mutable_shuffle_mode()->mutable_rotate(); }

  void Set(const std::vector<Sparsity>& factors) {
    for (const Sparsity& from : factors) {
      auto* to = FactorOf(proto_.mutable_sparsity_config(), from.factor);
      to->set_num_non_zero(from.kept);
      to->set_block_size(from.group_size);
      to->set_dimension(from.dimension);
      to->set_stride(from.stride);
      to->set_idx(from.indices_operand);
    }
  }

  void Set(const std::vector<BlockScaling>& factors) {
    for (const BlockScaling& from : factors) {
      auto* to = FactorOf(proto_.mutable_block_scaling_config(), from.factor);
      to->set_scale_idx(from.scale_operand);
      if (from.zero_point_operand) to->set_zero_idx(*from.zero_point_operand);
      Write(from.strides, to->mutable_strides());
      Write(from.steps, to->mutable_steps());
      Write(from.block_sizes, to->mutable_block_sizes());
    }
  }

  void Set(const std::vector<OperandAlias>& aliases) {
    for (const OperandAlias& from : aliases) {
      auto* to = proto_.add_output_operand_aliasing();
      Write(from.output_index, to->mutable_output_shape_index());
      to->set_operand_index(from.operand);
      Write(from.operand_index, to->mutable_operand_shape_index());
    }
  }

  void Set(const std::optional<std::vector<Shape>>& constraints) {
    if (!constraints) return;
    proto_.set_constrain_layout(true);
    for (const Shape& shape : *constraints) Write(shape, proto_.add_operand_shapes_with_layout());
  }

  // Text may leave out the shape of an outfeed, but a proto may not.
  void Set(const std::optional<Shape>& shape) {
    Write(shape.value_or(computation_[instruction_.operands[0]].shape),
          proto_.mutable_outfeed_shape());
  }

  void Set(const std::optional<Literal>& literal) {
    if (literal) Write(*literal, literal->shape(), proto_.mutable_literal());
  }

  // The proto and the text have opposite names for the two sides.
  void Set(const DomainAttrs& domain) {
    if (domain.entry) Write(*domain.entry, proto_.mutable_domain_exit_sharding());
    if (domain.exit) Write(*domain.exit, proto_.mutable_domain_entry_sharding());
  }

  void Set(const ReplicaGroups& groups) { WriteReplicaGroups(groups, &proto_); }

  void Set(const std::vector<Dims>& lists) {
    for (const Dims& list : lists) {
      if (name_ == "slice_sizes") {
        proto_.mutable_dynamic_slice_sizes()->Add(list.begin(), list.end());
      } else {
        proto::SourceTarget* pair = proto_.add_source_target_pairs();
        pair->set_source(list.at(0));
        pair->set_target(list.at(1));
      }
    }
  }

  const Instruction& instruction_;
  const Computation& computation_;
  proto::HloInstruction& proto_;
  absl::string_view name_;  // Of the attribute being written.
};

}  // namespace

std::vector<ComputationId> WriteAttributes(const Instruction& instruction,
                                           const Computation& computation,
                                           proto::HloInstruction& proto) {
  return AttributeWriter(instruction, computation, proto).WriteAll();
}

}  // namespace xjitc
