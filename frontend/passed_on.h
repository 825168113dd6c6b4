// The attributes that change no value, so that xjitc need not understand them. Any other that an
// opcode lacks is an error, in text and in protos.

#pragma once

#include <optional>

#include "ir/hlo/opcode.h"

namespace xjitc {

struct PassedOn {
  absl::string_view name;  // As in text.
  std::optional<Opcode> only_on;

  bool AppliesTo(Opcode opcode) const { return only_on.value_or(opcode) == opcode; }
};

inline constexpr PassedOn kPassedOn[] = {
    {"origin"},
    {"parameter_replication"},
    {"statistics"},
    // It repeats what `channel_id` and `use_global_device_ids` say.
    {"mode", kAllReduce},
    {"mode", kAllReduceStart},
    {"mode", kCollectiveReduce},
    {"mode", kReduceScatter},
    {"output_to_operand_aliasing", kAsyncStart},
    {"convolution_kind", kConvolution},
    {"is_stable", kTopK},  // It always is.
    // These are for vendors' kernels, which xjitc refuses.
    {"batch_group_count", kCustomCall},
    {"dim_labels", kCustomCall},
    {"feature_group_count", kCustomCall},
    {"operand_precision", kCustomCall},
    {"padding_type", kCustomCall},
    {"schedule", kCustomCall},
    {"window", kCustomCall},
};

}  // namespace xjitc
