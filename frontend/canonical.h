// What the text and proto readers both do to what they have read, so that a program becomes the
// same IR whichever way it came. An error is a bare fact, to which the reader adds the place.

#pragma once

#include "ir/hlo/module.h"

#include "frontend/diagnostics.h"

namespace xjitc {

// Checks that `shape` can be computed with: its rank, sizes and layout. Drops a row-major layout.
absl::Status CanonicalizeArrayShape(Shape& shape);

// Checks that `shape`, which is no tuple, can be a literal's.
absl::Status CheckLiteralShape(const Shape& shape);

// Gives `instruction` its annotations, with the Python line that `tables` hold for it.
void Annotate(Instruction& instruction, Annotations annotations, const SourceTables& tables);

// Drops attributes that only restate a default, and fills in those that a format may leave out.
// `computation` holds the operands.
void CanonicalizeAttrs(Instruction& instruction, const Computation& computation);

// For a module that has none.
std::string DefaultName(const Module& module);

// The IR has no name for the thread that XLA calls "main".
std::string CanonicalThread(std::string thread);

// Gives the entry's parameters (`parameters` is a tuple of their shapes) and root the layouts that
// the module declares for them, which win over their own.
absl::Status ApplyEntryLayout(Module& module, const Shape& parameters, const Shape& result);

}  // namespace xjitc
