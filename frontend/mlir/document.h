// An MLIR file as a tree of operations, the same from text and from bytecode.
//
// Each region has one block, and each value is defined before it is used. VHLO's operations go by
// StableHLO's names.

#pragma once

#include <string>
#include <vector>

#include "ir/mlir/attribute.h"
#include "ir/support/error.h"
#include "ir/support/id.h"

namespace xjitc::mlir {

using ValueId = Id<struct ValueTag>;

struct Value {
  const Attribute* type;
  const Attribute* origin = nullptr;  // The `loc` of a region's argument, which may name it.
};

struct Operation;

struct Region {
  std::vector<ValueId> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  std::string name;  // With its dialect: "stablehlo.add".
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  Fields attributes;  // Its properties too.
  std::vector<Region> regions;
  const Attribute* origin = nullptr;  // Its `loc`: where in the user's program it comes from.
  Location location;                  // Where in this file it stands.
};

struct Document {
  Pool pool;
  std::vector<Value> values;
  Region top;  // One module, or what a module would hold.
  Location location;

  const Value& operator[](ValueId id) const { return values[id.index]; }
  ValueId Add(Value value) {
    values.push_back(value);
    return {static_cast<int32_t>(values.size()) - 1};
  }
};

}  // namespace xjitc::mlir
