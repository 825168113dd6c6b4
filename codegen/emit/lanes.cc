// The functions of `value.h` that move values between lanes.

#include "codegen/emit/emitter.h"
#include "codegen/emit/value.h"
#include "ir/support/error.h"
#include "llvm/IR/IRBuilder.h"

namespace xjitc {
namespace {

std::vector<int> Consecutive(int first, int count) {
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return picks;
}

// `x` as an LLVM vector of `lanes`, of which the extra ones hold anything.
llvm::Value* Widen(Value x, int lanes) {
  llvm::IRBuilderBase& ir = x.emitter().ir();
  if (x.lanes() == 1) {
    auto* type = llvm::FixedVectorType::get(x.raw()->getType(), lanes);
    return ir.CreateInsertElement(type, x.raw(), uint64_t{0});
  }
  if (x.lanes() == lanes) return x.raw();
  std::vector<int> picks = Consecutive(0, x.lanes());
  picks.resize(lanes, -1);
  return ir.CreateShuffleVector(x.raw(), picks);
}

// Alternates the lanes of `a` and `b`, from the low (0) or high (1) half of each run of `group`.
Value Zip(Value a, Value b, int group, int half) {
  std::vector<int> picks(a.lanes());
  for (int lane = 0; lane < a.lanes(); ++lane) {
    int start = lane / group * group + half * group / 2;
    picks[lane] = start + lane % group / 2 + lane % 2 * a.lanes();
  }
  return Shuffle(a, b, picks);
}

// Transposes each run of `group` lanes, taken as a matrix and laid out in rows of the same length.
Values TransposeGroups(Values rows, int group) {
  size_t half = rows.size() / 2;
  for (size_t round = 1; round < rows.size(); round *= 2) {
    Values zipped;
    for (size_t row = 0; row < half; ++row) {
      zipped.push_back(Zip(rows[row], rows[row + half], group, 0));
      zipped.push_back(Zip(rows[row], rows[row + half], group, 1));
    }
    rows = std::move(zipped);
  }
  return rows;
}

// Shuffles that stay within 16 bytes are the cheap ones, so those transpose small blocks in place,
// and then whole blocks trade places.
Values TransposeSquare(const Values& rows) {
  int size = rows[0].lanes();
  int group = std::min(size, 16 / ByteWidth(rows[0].type()));
  Values result;
  for (auto first = rows.begin(); first != rows.end(); first += group) {
    for (Value row : TransposeGroups({first, first + group}, group)) result.push_back(row);
  }
  for (int block = group; block < size; block *= 2) {
    std::vector<int> low(size), high(size);
    for (int lane = 0; lane < size; ++lane) {
      low[lane] = lane & block ? size + lane - block : lane;
      high[lane] = low[lane] + block;
    }
    for (int row = 0; row < size; ++row) {
      if (row & block) continue;
      Value upper = result[row];
      Value lower = result[row + block];
      result[row] = Shuffle(upper, lower, low);
      result[row + block] = Shuffle(upper, lower, high);
    }
  }
  return result;
}

}  // namespace

Value Splat(Value x, int lanes) {
  if (x.lanes() == lanes) return x;
  if (x.lanes() != 1) Bug("%d lanes meet %d", x.lanes(), lanes);
  return {x.emitter(), x.emitter().ir().CreateVectorSplat(lanes, x.raw()), x.type()};
}

Value ExtractLane(Value x, ValueOrNumber lane) {
  if (x.lanes() == 1) return x;
  Emitter& emitter = x.emitter();
  llvm::Value* position = lane.ToValue(emitter, kIndexType).raw();
  return {emitter, emitter.ir().CreateExtractElement(x.raw(), position), x.type()};
}

Value InsertLane(Value vector, ValueOrNumber lane, Value scalar) {
  if (vector.lanes() == 1) return scalar;
  Emitter& emitter = vector.emitter();
  llvm::Value* position = lane.ToValue(emitter, kIndexType).raw();
  return {emitter, emitter.ir().CreateInsertElement(vector.raw(), scalar.raw(), position),
          vector.type()};
}

Value Shuffle(Value a, Value b, const std::vector<int>& picks) {
  if (picks.size() == 1) {
    int pick = std::max(picks[0], 0);
    return pick < a.lanes() ? ExtractLane(a, pick) : ExtractLane(b, pick - a.lanes());
  }
  int a_lanes = a.lanes();
  int lanes = std::max(a_lanes, b.lanes());
  std::vector<int> widened = picks;
  for (int& pick : widened) pick += pick < a_lanes ? 0 : lanes - a_lanes;
  llvm::Value* first = Widen(a, lanes);
  llvm::Value* second = Widen(b, lanes);
  return {a.emitter(), a.emitter().ir().CreateShuffleVector(first, second, widened), a.type()};
}

Value Shuffle(Value a, const std::vector<int>& picks) {
  if (picks == Consecutive(0, a.lanes())) return a;
  return Shuffle(a, {a.emitter(), llvm::PoisonValue::get(a.raw()->getType()), a.type()}, picks);
}

Value ReverseLanes(Value x) {
  if (!x.valid() || x.lanes() == 1) return x;
  std::vector<int> picks = Consecutive(0, x.lanes());
  std::ranges::reverse(picks);
  return Shuffle(x, picks);
}

Value Extend(Value x, int lanes) {
  if (x.lanes() == 1 || x.lanes() >= lanes) return Splat(x, std::max(lanes, x.lanes()));
  std::vector<int> picks(lanes);
  for (int i = 0; i < lanes; ++i) picks[i] = i % x.lanes();
  return Shuffle(x, picks);
}

Value ExtractLanes(Value x, int first, int count) { return Shuffle(x, Consecutive(first, count)); }

Value ConcatenateLanes(const Values& parts) {
  if (parts.size() == 1) return parts[0];
  auto middle = parts.begin() + CeilPowerOfTwo(std::ssize(parts)) / 2;
  Value low = ConcatenateLanes({parts.begin(), middle});
  Value high = ConcatenateLanes({middle, parts.end()});
  return Shuffle(low, high, Consecutive(0, low.lanes() + high.lanes()));
}

Value WeaveLanes(Values parts, int lanes) {
  int count = static_cast<int>(parts.size());
  for (Value& part : parts) part = Splat(part, lanes);
  std::vector<int> picks(static_cast<size_t>(lanes) * count);
  for (int i = 0; i < lanes * count; ++i) picks[i] = i % count * lanes + i / count;
  return Shuffle(ConcatenateLanes(parts), picks);
}

Values TransposeLanes(const Values& rows) {
  int height = static_cast<int>(rows.size());
  int width = rows[0].lanes();
  Values columns;
  if (height < width) {
    for (Value run : TransposeGroups(rows, width)) {
      for (int first = 0; first < width; first += height) {
        columns.push_back(ExtractLanes(run, first, height));
      }
    }
    return columns;
  }
  std::vector<Values> pieces(width);
  for (auto first = rows.begin(); first != rows.end(); first += width) {
    Values square = TransposeSquare({first, first + width});
    for (int column = 0; column < width; ++column) pieces[column].push_back(square[column]);
  }
  for (const Values& column : pieces) columns.push_back(ConcatenateLanes(column));
  return columns;
}

Value AnyLane(Value mask) {
  if (mask.lanes() == 1 || mask.AsConstant()) return ExtractLane(mask, 0);
  return {mask.emitter(), mask.emitter().ir().CreateOrReduce(mask.raw()), kPred};
}

Value AllLanes(Value mask) {
  if (mask.lanes() == 1 || mask.AsConstant()) return ExtractLane(mask, 0);
  return {mask.emitter(), mask.emitter().ir().CreateAndReduce(mask.raw()), kPred};
}

Value LaneBits(Value mask) {
  CHECK(mask.lanes() <= 64);
  llvm::IRBuilderBase& ir = mask.emitter().ir();
  llvm::Value* bits = ir.CreateBitCast(mask.raw(), ir.getIntNTy(mask.lanes()));
  return {mask.emitter(), ir.CreateZExt(bits, ir.getInt64Ty()), kU64};
}

}  // namespace xjitc
