#include "ir/hlo/text/value_text.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "ir/hlo/layout.h"
#include "ir/hlo/text/literal_text.h"
#include "ir/hlo/unique_names.h"
#include "llvm/Support/JSON.h"

namespace xjitc {
namespace {

// One array's part of `dim_labels`, such as "b01f".
std::string Labels(char first_label, int64_t first, char second_label, int64_t second,
                   const Dims& spatial) {
  std::string labels(spatial.size() + 2, '?');
  auto put = [&](int64_t dimension, char label) {
    if (dimension >= 0 && dimension < std::ssize(labels)) labels[dimension] = label;
  };
  put(first, first_label);
  put(second, second_label);
  for (size_t i = 0; i < spatial.size(); ++i) put(spatial[i], static_cast<char>('0' + i));
  return labels;
}

std::string TiledText(const Sharding& sharding) {
  int64_t count = std::ssize(sharding.devices);
  std::string text =
      absl::StrCat("{devices=[", absl::StrJoin(sharding.tile_dims, ","), "]",
                   sharding.devices == Sequence(0, count) ? absl::StrCat("<=[", count, "]")
                                                          : absl::StrJoin(sharding.devices, ","));
  if (sharding.last_tile_dims == std::vector{Sharding::Kind::kReplicated}) {
    text += " last_tile_dim_replicate";
  } else if (!sharding.last_tile_dims.empty()) {
    text += " last_tile_dims=" + ValueText(sharding.last_tile_dims);
  }
  return text + "}";
}

}  // namespace

std::string ShapeText(const Shape& shape, Layouts layouts) {
  if (shape.is_tuple()) {
    auto element_text = [&](const Shape& element) { return ShapeText(element, layouts); };
    return absl::StrCat("(", JoinEach(shape.elements, ", ", element_text), ")");
  }
  bool shows_layout = layouts == Layouts::kAlways ? shape.rank() > 0 : !shape.layout.empty();
  return shows_layout ? shape.ToString() + ValueText(MinorToMajor(shape)) : shape.ToString();
}

std::string ValueText(int64_t value) { return absl::StrCat(value); }
std::string ValueText(bool value) { return value ? "true" : "false"; }
std::string ValueText(float value) { return FloatText(value); }
std::string ValueText(const Shape& shape) { return ShapeText(shape, Layouts::kAlways); }

std::string ValueText(const std::string& value) {
  bool is_text = llvm::json::isUTF8(value);
  return absl::StrCat("\"", is_text ? absl::Utf8SafeCEscape(value) : absl::CEscape(value), "\"");
}

std::string ValueText(const Literal& literal) {
  if (literal.shape().is_tuple()) {
    auto element_text = [](const Literal& element) { return ValueText(element); };
    return absl::StrCat("(", JoinEach(literal.elements(), ", ", element_text), ")");
  }
  std::string text = ValueText(literal.shape()) + " ";
  AppendLiteral(text, literal);
  return text;
}

std::string ValueText(const SliceDimension& slice) {
  return absl::StrCat("[", slice.start, ":", slice.limit,
                      slice.stride == 1 ? "" : absl::StrCat(":", slice.stride), "]");
}

std::string ValueText(const std::vector<PadDimension>& padding) {
  bool interior = std::ranges::any_of(padding, &PadDimension::interior);
  return JoinEach(padding, "x", [&](const PadDimension& pad) {
    return absl::StrCat(pad.low, "_", pad.high, interior ? absl::StrCat("_", pad.interior) : "");
  });
}

std::string ValueText(const Window& window) {
  using Dimension = const WindowDimension&;
  std::string text = "{size=" + JoinEach(window, "x", [](Dimension d) { return d.size; });
  auto add_unless_default = [&](absl::string_view name, auto value_of) {
    auto is_default = [&](Dimension d) { return value_of(d) == value_of(WindowDimension{}); };
    if (std::ranges::all_of(window, is_default)) return;
    absl::StrAppend(&text, " ", name, "=", JoinEach(window, "x", value_of));
  };
  add_unless_default("stride", [](Dimension d) { return d.stride; });
  add_unless_default("pad",
                     [](Dimension d) { return absl::StrCat(d.padding_low, "_", d.padding_high); });
  add_unless_default("lhs_dilate", [](Dimension d) { return d.base_dilation; });
  add_unless_default("rhs_dilate", [](Dimension d) { return d.window_dilation; });
  add_unless_default("rhs_reversal", [](Dimension d) { return d.reversal ? 1 : 0; });
  return text + "}";
}

std::string ValueText(const ConvolutionLabels& labels) {
  return absl::StrCat(
      Labels('b', labels.input_batch, 'f', labels.input_feature, labels.input_spatial), "_",
      Labels('i', labels.kernel_input_feature, 'o', labels.kernel_output_feature,
             labels.kernel_spatial),
      "->", Labels('b', labels.output_batch, 'f', labels.output_feature, labels.output_spatial));
}

std::string ValueText(const std::vector<Sparsity>& factors) {
  auto text_of = [](const Sparsity& sparsity) {
    return absl::StrFormat("%s={sparsity=%dx%d dimension=%d stride=%d idx=%d}",
                           Spelling(sparsity.factor), sparsity.kept, sparsity.group_size,
                           sparsity.dimension, sparsity.stride, sparsity.indices_operand);
  };
  return absl::StrCat("{", JoinEach(factors, " ", text_of), "}");
}

std::string ValueText(const std::vector<BlockScaling>& factors) {
  auto text_of = [](const BlockScaling& scaling) {
    std::string text = absl::StrCat("scale_idx=", scaling.scale_operand);
    auto append = [&](absl::string_view key, const Dims& list) {
      if (!list.empty()) absl::StrAppend(&text, " ", key, "=", absl::StrJoin(list, "x"));
    };
    if (scaling.zero_point_operand) append("zero_idx", {*scaling.zero_point_operand});
    append("strides", scaling.strides);
    append("steps", scaling.steps);
    append("block_sizes", scaling.block_sizes);
    return absl::StrCat(Spelling(scaling.factor), "={", text, "}");
  };
  return absl::StrCat("{", JoinEach(factors, " ", text_of), "}");
}

std::string ValueText(const ResultAccuracy& accuracy) {
  if (accuracy.is_highest) return "{mode=highest}";
  return absl::StrFormat("{tolerance={atol=%s,rtol=%s,ulps=%d}}", FloatText(accuracy.absolute),
                         FloatText(accuracy.relative), accuracy.ulps);
}

std::string ValueText(const OperandAlias& alias) {
  return absl::StrFormat("%s: (%d, %s)", ValueText(alias.output_index), alias.operand,
                         ValueText(alias.operand_index));
}

std::string ValueText(const ReplicaGroups& groups) { return ValueText(groups.groups); }

std::string ValueText(const Sharding& sharding) {
  switch (sharding.kind) {
    case Sharding::Kind::kTuple:
      return ValueText(sharding.leaves);
    case Sharding::Kind::kTiled:
      return TiledText(sharding);
    case Sharding::Kind::kMaximal:
      return absl::StrCat("{maximal device=", sharding.devices.at(0), "}");
    default:
      return absl::StrCat("{", Spelling(sharding.kind), "}");
  }
}

std::string ValueText(const DomainAttrs& domain) {
  auto side = [](const std::optional<Sharding>& sharding) {
    return sharding ? ValueText(*sharding) : "{}";
  };
  return absl::StrFormat(R"({kind="sharding", entry=%s, exit=%s})", side(domain.entry),
                         side(domain.exit));
}

std::string ValueText(const FrontendAttributes& attributes) {
  FrontendAttributes texts;  // A key from a proto may be any bytes.
  for (const auto& [key, value] : attributes) texts[ValidName(key)] = ValueText(value);
  return absl::StrCat("{", absl::StrJoin(texts, ",", absl::PairFormatter("=")), "}");
}

}  // namespace xjitc
