#include "frontend/mlir/encodings.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace xjitc::mlir {
namespace {

using enum Encoding::Makes;

constexpr char kDirections[] = "EQ NE GE GT LE LT";
constexpr char kComparisons[] = "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED WEAKORDER";
constexpr char kFfts[] = "FFT IFFT RFFT IRFFT";
constexpr char kPrecisions[] = "DEFAULT HIGH HIGHEST";
constexpr char kGenerators[] = "DEFAULT THREE_FRY PHILOX";
constexpr char kDistributions[] = "INVALID UNIFORM NORMAL";
constexpr char kTransposes[] = "INVALID NO_TRANSPOSE TRANSPOSE ADJOINT";
constexpr char kAccuracies[] = "DEFAULT HIGHEST TOLERANCE";
constexpr char kAlias[] = "output_tuple_indices:I operand_index:i operand_tuple_indices:I";
constexpr char kAccuracy[] = "atol:f rtol:f ulps:i mode:a";

// A layout may stop before fields that nothing needs.
constexpr Encoding kAttributes[] = {
    {"builtin", 0, kGroup, "+", "["},
    {"builtin", 1, kGroup, "*", "{"},
    {"builtin", 2, kLast, "s", ""},
    {"builtin", 3, kFirst, "s t", ""},
    {"builtin", 4, kSymbol, "a", ""},
    {"builtin", 6, kLast, "t", ""},
    {"builtin", 7, kEnum, "", "unit"},
    {"builtin", 8, kLast, "t n", ""},
    {"builtin", 9, kLast, "t n", ""},
    {"builtin", 10, kGroup, "a a", "callsite("},
    {"builtin", 11, kGroup, "a u u", "file("},
    {"builtin", 12, kGroup, "+", "fused("},
    {"builtin", 13, kGroup, "+", "fused("},
    {"builtin", 14, kGroup, "a a", "name("},
    {"builtin", 15, kEnum, "", "unknown"},
    {"builtin", 16, kLast, "t r", ""},
    {"builtin", 17, kArray, "t u", ""},
    {"builtin", 18, kLast, "t d", ""},
    {"builtin", 22, kGroup, "a U", "file("},
    {"vhlo", 1, kGroup, "+", "["},
    {"vhlo", 2, kBoolean, "u", ""},
    {"vhlo", 3, kEnum, "u", kDirections},
    {"vhlo", 4, kEnum, "u", kComparisons},
    {"vhlo", 5, kLast, "u", ""},
    {"vhlo", 6, kGroup, "*", "{"},
    {"vhlo", 7, kEnum, "u", kFfts},
    {"vhlo", 8, kLast, "t n", ""},
    {"vhlo", 9, kLast, "t n", ""},
    {"vhlo", 10, kGroup, kAlias, "<"},
    {"vhlo", 11, kEnum, "u", kPrecisions},
    {"vhlo", 12, kEnum, "u", kGenerators},
    {"vhlo", 13, kEnum, "u", kDistributions},
    {"vhlo", 14, kLast, "s", ""},
    {"vhlo", 15, kLast, "t d", ""},
    {"vhlo", 16, kEnum, "u", kTransposes},
    {"vhlo", 17, kLast, "t", ""},
    {"vhlo", 18, kGroup, "bounds:I", "<"},
    {"vhlo", 19, kEnum, "u", kAccuracies},
    {"vhlo", 20, kGroup, kAccuracy, "<"},
    {"vhlo", 21, kGroup, "i i", "("},
    {"vhlo", 22, kGroup, "name:a sub_axis_info:!", "<"},
    {"vhlo", 23, kGroup, "mesh:a axes:a", "<"},
    {"vhlo", 24, kGroup, "name:a size:i", "<"},
    {"vhlo", 25, kGroup, "axes:a device_ids:o", "<"},
    {"stablehlo", 1, kGroup, "handle:i type:i", "<"},
    {"stablehlo", 2, kEnum, "u", kDirections},
    {"stablehlo", 3, kEnum, "u", kComparisons},
    {"stablehlo", 4, kGroup,
     "input_batch_dimension:i input_feature_dimension:i input_spatial_dimensions:I "
     "kernel_input_feature_dimension:i kernel_output_feature_dimension:i "
     "kernel_spatial_dimensions:I output_batch_dimension:i output_feature_dimension:i "
     "output_spatial_dimensions:I",
     "<"},
    {"stablehlo", 5, kGroup,
     "lhs_batching_dimensions:I rhs_batching_dimensions:I lhs_contracting_dimensions:I "
     "rhs_contracting_dimensions:I",
     "<"},
    {"stablehlo", 6, kEnum, "u", kFfts},
    {"stablehlo", 7, kGroup,
     "offset_dims:I collapsed_slice_dims:I operand_batching_dims:I start_indices_batching_dims:I "
     "start_index_map:I index_vector_dim:i",
     "<"},
    {"stablehlo", 8, kEnum, "u", kPrecisions},
    {"stablehlo", 9, kEnum, "u", kGenerators},
    {"stablehlo", 10, kEnum, "u", kDistributions},
    {"stablehlo", 11, kGroup,
     "update_window_dims:I inserted_window_dims:I input_batching_dims:I "
     "scatter_indices_batching_dims:I scatter_dims_to_operand_dims:I index_vector_dim:i",
     "<"},
    {"stablehlo", 12, kEnum, "u", kTransposes},
    {"stablehlo", 13, kGroup, "bounds:I", "<"},
    {"stablehlo", 14, kGroup, kAlias, "<"},
    {"stablehlo", 15, kGroup,
     "lhs_precision_type:t rhs_precision_type:t accumulation_type:t lhs_component_count:i "
     "rhs_component_count:i num_primitive_operations:i allow_imprecise_accumulation:b",
     "<"},
    {"stablehlo", 16, kEnum, "u", kAccuracies},
    {"stablehlo", 17, kGroup, kAccuracy, "<"},
    {"stablehlo", 18, kGroup, "mesh:a axes:A", "<"},
    {"stablehlo", 19, kGroup, "i i", "("},
    {"stablehlo", 20, kGroup, "name:s sub_axis_info:?", "<"},
    {"stablehlo", 21, kGroup, "name:s size:i", "<"},
    {"stablehlo", 22, kGroup, "axes:a device_ids:?", "<"},
    {"chlo", 0, kEnum, "u", kDirections},
    {"chlo", 1, kEnum, "u", kComparisons},
    {"sdy", 0, kGroup, "+", "{"},
    {"sdy", 1, kPair, "s i", ""},
    {"sdy", 2, kGroup, "A device_ids:I", "#sdy.mesh<"},
    {"sdy", 3, kGroup, "i i", "("},
    {"sdy", 4, kPair, "s o", ""},
    {"sdy", 5, kGroup, "+", "{"},
    {"sdy", 6, kGroup, "a A", "<"},
    {"sdy", 7, kGroup, "+", "["},
    {"sdy", 15, kGroup, "a A replicated:A unreduced:A", "<"},
    {"sdy", 16, kGroup, "+", "["},
    {"sdy", 17, kGroup, "a A replicated:A unreduced:A", "<"},
};

constexpr Encoding kTypes[] = {
    {"builtin", 0, kIntegerType, "u", ""},
    {"builtin", 1, kNamedType, "", "index"},
    {"builtin", 2, kNamedType, "", "function"},
    {"builtin", 3, kNamedType, "", "bf16"},
    {"builtin", 4, kNamedType, "", "f16"},
    {"builtin", 5, kNamedType, "", "f32"},
    {"builtin", 6, kNamedType, "", "f64"},
    {"builtin", 9, kComplexType, "t", ""},
    {"builtin", 10, kNamedType, "", "memref"},
    {"builtin", 12, kNamedType, "", "none"},
    {"builtin", 13, kTensorType, "I t", ""},
    {"builtin", 14, kTensorType, "a I t", ""},
    {"builtin", 15, kTupleType, "T", ""},
    {"builtin", 18, kNamedType, "", "a tensor of unknown rank"},
    {"builtin", 21, kNamedType, "", "tf32"},
    {"builtin", 22, kNamedType, "", "f8E5M2"},
    {"builtin", 23, kNamedType, "", "f8E4M3"},
    {"builtin", 24, kNamedType, "", "f8E4M3FN"},
    {"builtin", 25, kNamedType, "", "f8E5M2FNUZ"},
    {"builtin", 26, kNamedType, "", "f8E4M3FNUZ"},
    {"builtin", 27, kNamedType, "", "f8E4M3B11FNUZ"},
    {"builtin", 28, kNamedType, "", "f8E3M4"},
    {"builtin", 29, kNamedType, "", "f4E2M1FN"},
    {"builtin", 30, kNamedType, "", "f6E2M3FN"},
    {"builtin", 31, kNamedType, "", "f6E3M2FN"},
    {"builtin", 32, kNamedType, "", "f8E8M0FNU"},
    {"vhlo", 0, kNamedType, "", "i1"},
    {"vhlo", 1, kComplexType, "t", ""},
    {"vhlo", 2, kNamedType, "", "bf16"},
    {"vhlo", 3, kNamedType, "", "f16"},
    {"vhlo", 4, kNamedType, "", "f32"},
    {"vhlo", 5, kNamedType, "", "f64"},
    {"vhlo", 6, kNamedType, "", "f8E4M3FN"},
    {"vhlo", 7, kNamedType, "", "f8E5M2"},
    {"vhlo", 8, kNamedType, "", "function"},
    {"vhlo", 9, kNamedType, "", "index"},
    {"vhlo", 10, kNamedType, "", "i4"},
    {"vhlo", 11, kNamedType, "", "i8"},
    {"vhlo", 12, kNamedType, "", "i16"},
    {"vhlo", 13, kNamedType, "", "i32"},
    {"vhlo", 14, kNamedType, "", "i64"},
    {"vhlo", 15, kNamedType, "", "ui4"},
    {"vhlo", 16, kNamedType, "", "ui8"},
    {"vhlo", 17, kNamedType, "", "ui16"},
    {"vhlo", 18, kNamedType, "", "ui32"},
    {"vhlo", 19, kNamedType, "", "ui64"},
    {"vhlo", 20, kTensorType, "I t", ""},
    {"vhlo", 21, kTensorType, "a I t", ""},
    {"vhlo", 22, kNamedType, "", "token"},
    {"vhlo", 23, kTupleType, "T", ""},
    {"vhlo", 24, kNamedType, "", "!quant.uniform"},
    {"vhlo", 25, kNamedType, "", "a tensor of unknown rank"},
    {"vhlo", 27, kNamedType, "", "f8E4M3FNUZ"},
    {"vhlo", 28, kNamedType, "", "f8E5M2FNUZ"},
    {"vhlo", 29, kNamedType, "", "f8E4M3B11FNUZ"},
    {"vhlo", 30, kNamedType, "", "!quant.uniform"},
    {"vhlo", 31, kNamedType, "", "i2"},
    {"vhlo", 32, kNamedType, "", "ui2"},
    {"vhlo", 33, kNamedType, "", "none"},
    {"vhlo", 34, kNamedType, "", "tf32"},
    {"vhlo", 35, kNamedType, "", "f8E4M3"},
    {"vhlo", 36, kNamedType, "", "f8E3M4"},
    {"vhlo", 37, kNamedType, "", "f4E2M1FN"},
    {"vhlo", 38, kNamedType, "", "f6E2M3FN"},
    {"vhlo", 39, kNamedType, "", "f6E3M2FN"},
    {"vhlo", 40, kNamedType, "", "f8E8M0FNU"},
    {"vhlo", 41, kNamedType, "", "memref"},
    {"vhlo", 42, kFutureType, "T", ""},
    {"vhlo", 43, kNamedType, "", "f8E5M3FNU"},
    {"stablehlo", 0, kNamedType, "", "token"},
    {"stablehlo", 1, kFutureType, "T", ""},
};

struct Properties {
  absl::string_view operation;
  absl::string_view names;
};

constexpr Properties kProperties[] = {
#define XJITC_PROPERTIES(operation, names) {operation, names},
#include "frontend/mlir/properties.def"
#undef XJITC_PROPERTIES
};

const Encoding* Find(std::span<const Encoding> table, absl::string_view dialect, uint64_t code) {
  auto found = std::ranges::find_if(
      table, [&](const Encoding& row) { return row.code == code && row.dialect == dialect; });
  return found == table.end() ? nullptr : &*found;
}

// The longest row that has a number for each name.
std::vector<Property> LongestRow(absl::string_view operation,
                                 const std::vector<uint64_t>& numbers) {
  std::vector<Property> longest;
  for (const Properties& row : kProperties) {
    if (row.operation != operation) continue;
    std::vector<Property> properties;
    for (absl::string_view name : absl::StrSplit(row.names, ' ')) {
      bool is_optional = absl::ConsumeSuffix(&name, "?");
      properties.push_back({name, is_optional});
    }
    if (properties.size() <= numbers.size() && properties.size() > longest.size())
      longest = properties;
  }
  return longest;
}

}  // namespace

const Encoding* FindAttributeEncoding(absl::string_view dialect, uint64_t code) {
  return Find(kAttributes, dialect, code);
}

const Encoding* FindTypeEncoding(absl::string_view dialect, uint64_t code) {
  return Find(kTypes, dialect, code);
}

std::optional<std::vector<Property>> FindProperties(absl::string_view operation,
                                                    const std::vector<uint64_t>& numbers) {
  std::vector<Property> properties = LongestRow(operation, numbers);
  bool is_vhlo = absl::StartsWith(operation, "vhlo.");
  if (properties.empty() && absl::ConsumePrefix(&operation, "stablehlo.")) {
    properties = LongestRow(absl::StrCat("vhlo.", operation), numbers);
  }
  if (properties.empty() && numbers.size() == 1) {
    bool is_broadcast = absl::StartsWith(operation, "chlo.broadcast_");
    properties = {{is_broadcast ? "broadcast_dimensions" : "result_accuracy", !is_vhlo}};
  }
  // Later releases of MLIR append some that are absent.
  auto is_absent = [&](uint64_t number) { return number == 0 && !is_vhlo; };
  if (!std::ranges::all_of(std::span(numbers).subspan(properties.size()), is_absent))
    return std::nullopt;
  return properties;
}

}  // namespace xjitc::mlir
