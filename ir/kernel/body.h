// What a kernel computes, on any machine.
//
// A body refers to the scalar computations of the module that it was made from, which must outlive
// it.

#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "ir/kernel/fft_body.h"
#include "ir/kernel/lines.h"
#include "ir/kernel/nest.h"

namespace xjitc {

// One of the kernel's operands.
struct Input {
  int64_t operand = 0;
  ElementType type = kF32;
};

// Stable. Result i is `arrays[i]` in order.
struct SortBody {
  Lines lines;
  std::vector<Input> arrays;
  const Computation* comparator = nullptr;
};

// The results are the elements, and their positions.
struct TopKBody {
  Lines lines;
  Input array;
  int64_t k = 0;
  bool largest = true;
};

// A cumulative sum, product or the like, of several arrays at once.
struct ScanBody {
  Lines lines;
  bool reverse = false;
  std::vector<Input> arrays;
  std::vector<std::variant<Literal, Input>> initial;  // For each array.
  const Computation* combiner = nullptr;
  std::optional<Opcode> opcode;  // If the combiner is that one op.
};

// Nests that can run a tile at a time, because tile t of each needs only tile t of those before.
struct ChainBody {
  struct Array {
    enum class Kind : uint8_t { kOperand, kResult, kInner };

    Shape shape;
    Kind kind = Kind::kInner;
    int64_t number = 0;  // Of an operand or a result.
  };
  struct Link {
    Nest nest;
    Dims operands;  // Positions in `arrays`, as are the results.
    Dims results;
    const Instruction* fusion = nullptr;  // It holds the link's choices.
  };

  std::vector<Array> arrays;
  std::vector<Link> links;
};

struct Body {
  std::vector<Shape> operands;
  std::vector<Shape> results;
  std::variant<Nest, ChainBody, SortBody, TopKBody, ScanBody, FftBody> work;
};

}  // namespace xjitc
