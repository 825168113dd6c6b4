// The ops that talk to another instance or to the caller, and what placement's steps all ask of
// them.
//
// A transfer is a `send` or a `recv` with its `-done`. The data leaves at the `send` and arrives at
// the `recv-done`; the other two only pass tokens on.

#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/hlo/queries.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// A collective, or the start of one.
bool IsCollective(const Instruction& instruction);
// Whether one member of each group gives or gets the data. Instances outside the groups get zeros.
bool HasRoot(const Instruction& collective);
// `all-reduce` for `all-reduce-start`, and so on. Other opcodes stay as they are.
Opcode SynchronousOpcode(Opcode opcode);

// Any of the four ops of transfers, and the two that move the data.
bool IsTransfer(const Instruction& instruction);
bool MovesData(const Instruction& instruction);
// Of an op that moves data.
inline const Shape& DataShape(const Instruction& transfer) { return transfer.shape.elements[0]; }

// Gives each `-done` the channel and the frontend attributes of its start.
absl::Status PairTransfers(Module& module);

// A whole transfer each. `Send` gives a token, and `Recv` the data and a token.
Tensor Send(Tensor data, Tensor token, int64_t channel_id);
Tensor Recv(const Shape& shape, Tensor token, int64_t channel_id);

// What stands for one op of a transfer, if `call` builds what moves the data: it takes the data
// and a token and gives a token, or takes a token and gives the data and a token.
Tensor ReplaceTransfer(Tensor op, absl::FunctionRef<Tensor(const Tensors&, const Shape&)> call);

}  // namespace xjitc
