// x86's vector instructions on values of any lane count. LLVM's intrinsics take only whole
// registers.

#pragma once

#include <optional>

#include "absl/strings/string_view.h"
#include "codegen/emit/emitter.h"

namespace xjitc {

// Whether this very function runs on one.
bool IsX86(const Emitter& emitter);

// Applies the lane-wise `op` to each run of up to `max_lanes` of `operands`, padded to a power of
// two that is at least `min_lanes`.
Value ByRegister(const Values& operands, int min_lanes, int max_lanes,
                 absl::FunctionRef<Value(const Values& registers)> op);

// A lane-wise instruction on f32 or f64, without a mask. `name` is LLVM's, as in
// `llvm.x86.avx512.NAME.ps.512`.
Value CallAvx512(absl::string_view name, const Values& operands,
                 std::optional<int> immediate = std::nullopt);

// Whether the `count` elements at `table` are quicker to pick from in registers than to gather.
bool FitsRegisters(Pointer table, int64_t count);
// table[offsets], for such a table. An offset outside it gives any value.
Value LookUp(Pointer table, int count, Value offsets);

}  // namespace xjitc
