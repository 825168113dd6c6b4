// The loads and stores of a `NestEvaluator`. How an address moves along the lanes picks the way:
// one element, a run, a wide access with shuffles, a table in registers, or a gather.

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/emit/elementwise.h"
#include "codegen/emit/nest_evaluator.h"
#include "codegen/emit/x86.h"
#include "ir/kernel/likely_stride.h"

namespace xjitc {
namespace {

// Whether a guarded address may lie further outside its array than that of a border would.
bool StraysFar(const IndexExpr& address, int64_t array_size) {
  int64_t border = std::max<int64_t>(1024, array_size / 4);
  return array_size > 0 && !address.Range().Within(-border, array_size + border);
}

// picks[i] = pick(i), for a shuffle.
std::vector<int> Picks(int count, absl::FunctionRef<int(int)> pick) {
  std::vector<int> picks(count);
  for (int i = 0; i < count; ++i) picks[i] = pick(i);
  return picks;
}

// Each lane of `mask`, `count` times over.
Value RepeatLanes(Value mask, int count) {
  if (!mask.valid()) return mask;
  return Shuffle(mask, Picks(mask.lanes() * count, [&](int i) { return i / count; }));
}

}  // namespace

Pointer NestEvaluator::At(Pointer array, const IndexExpr& address) {
  Pointer element = array + Offset(address);
  if (!lanes_are_aligned_) return element;
  int64_t grain = address.constant();
  for (const auto& [atom, coefficient] : address.terms()) {
    bool is_vector_axis = atom->is_variable() && atom->variable == vector_axis_;
    grain = std::gcd(grain, coefficient * (is_vector_axis ? lanes_ : 1));
  }
  return element.Aligned(std::gcd(grain * ByteWidth(array.type()), array.alignment()));
}

std::optional<int64_t> NestEvaluator::LaneStride(const IndexExpr& index) const {
  if (rows_ > 1) return nest_->JointStride(index, row_axis_, vector_axis_);
  return lanes_ == 1 ? 0 : nest_->Stride(index, vector_axis_);
}

Value NestEvaluator::MaskOf(NodeId guard, bool varies) {
  Value mask = varies || lanes_ == 1 ? mask_ : Value();
  if (!guard.valid()) return mask;
  Value condition = Get(guard);
  return mask.valid() ? mask & condition : condition;
}

Value NestEvaluator::Load(Pointer array, const IndexExpr& address, NodeId guard,
                          int64_t array_size) {
  std::optional<int64_t> stride = LaneStride(address);
  if (stride == 0) {
    if (in_registers_ && array_size > 0 && array_size <= kMaxRegisterArray && !guard.valid()) {
      Value offset = Offset(address);
      if (!offset.AsConstant())
        return ExtractLane(array.Load(static_cast<int>(array_size)), offset);
    }
    if (!guard.valid() || !Varies((*nest_)[guard].axes)) {
      return (array + Offset(address)).Load(1, MaskOf(guard, false));
    }
    Value mask = MaskOf(guard, true);
    Value zero = emitter_->Constant(Literal(Shape::Array(array.type())));
    return Select(mask, (array + Offset(address)).Load(1, AnyLane(mask)), zero);
  }
  if (rows_ > 1 && stride != 1) return LoadFromRows(array, address);
  bool is_gpu = emitter_->target().is_gpu();
  bool shuffles = stride && IsShuffledStride(*stride) && !is_gpu && !guard.valid() &&
                  (!IsTransposedStride(*stride) || std::has_single_bit<unsigned>(lanes_));
  bool interleaves = stride <= kMaxInterleave && (!guard.valid() || !is_gpu);
  if (stride > 1 && (interleaves || shuffles))
    return LoadInterleaved(array, address, guard, static_cast<int>(*stride), array_size);
  Value mask = MaskOf(guard, true);
  if (stride == 1) return LoadRun(array, address, lanes_, mask, array_size);
  if (stride == -1) {
    return ReverseLanes(
        LoadRun(array, address - (lanes_ - 1), lanes_, ReverseLanes(mask), array_size));
  }
  if (shuffles && !mask.valid()) {
    int step = static_cast<int>(-*stride);
    int last = step * (lanes_ - 1);
    Value wide = At(array, address - last).Load(last + 1);
    return Shuffle(wide, Picks(lanes_, [&](int i) { return last - i * step; }));
  }
  std::optional<Value> found = LoadFromTable(array, address, array_size);
  if (!found && !guard.valid()) found = LoadFromRing(array, address, array_size);
  if (!found) return GatherOrLoad(array, address, mask);
  if (!mask.valid()) return *found;
  return Select(mask, *found, emitter_->Constant(Literal(Shape::Array(array.type()))));
}

// On a CPU what all lanes share goes into the base, so that neighbouring gathers have one index.
Value NestEvaluator::Gather(Pointer array, const IndexExpr& address, Value mask) {
  if (emitter_->target().is_gpu()) return array.Gather(PerLane(address), mask);
  IndexExpr pick = nest_->PartAlong(address, vector_axis_);
  return (array + Offset(address - pick)).Gather(PerLane(pick), mask);
}

// A gather, which on a CPU is one load wherever the lanes turn out to be a run.
Value NestEvaluator::GatherOrLoad(Pointer array, const IndexExpr& address, Value mask) {
  std::optional<int64_t> stride = LikelyStride(*nest_, address, vector_axis_);
  if (!stride || emitter_->target().is_gpu() || lanes_ <= 2 || (stride != 1 && mask.valid()))
    return Gather(array, address, mask);
  Value first;
  Value is_run;
  if (const IndexExpr::Atom* wrap = OnlyWrap(*nest_, address, vector_axis_)) {
    first = Offset(address);
    Value place = Cast(Offset(wrap->numerator), kU64) % wrap->divisor;
    is_run = Cast(place, kIndexType) <= wrap->divisor - lanes_;
  } else {
    Value offsets = Frozen(PerLane(address));
    first = ExtractLane(offsets, 0);
    is_run = AllLanes(Eq(offsets - emitter_->LaneNumbers(offsets.type(), lanes_) * *stride, first));
  }
  Variable values(Splat(emitter_->Constant(Literal(Shape::Array(array.type()))), lanes_));
  auto load = [&] {
    if (stride == -1) return values.Set(ReverseLanes((array + first + (1 - lanes_)).Load(lanes_)));
    values.Set((array + first).Load(stride == 0 ? 1 : lanes_, mask));
  };
  emitter_->If(is_run, load,
               [&] { values.Set(NestEvaluator(*this).Gather(array, address, mask)); });
  return values.Get();
}

// A machine without masked loads reads all lanes, wherever that stays inside the array.
Value NestEvaluator::LoadRun(Pointer array, const IndexExpr& address, int lanes, Value mask,
                             int64_t array_size) {
  Pointer first = At(array, address);
  // A masked load takes a hundred cycles where no page is mapped, even if it reads nothing.
  if (mask.valid() && !emitter_->target().is_gpu() && HasWholeArrays() &&
      StraysFar(address, array_size))
    first = array + Min(Max(Offset(address), -lanes), array_size);
  if (!first.EmulatesLoad(mask) || array_size < lanes || !HasWholeArrays())
    return first.Load(lanes, mask);
  Value zero = emitter_->Constant(Literal(Shape::Array(array.type())));
  Variable run(Splat(zero, lanes));
  emitter_->If(
      Cast(Offset(address), kU64) <= array_size - lanes,
      [&] { run.Set(Select(mask, first.Load(lanes), zero)); },
      [&] { run.Set(first.Load(lanes, mask)); });
  return run.Get();
}

// The table is all that the lanes could pick: a small array, or one short row of a larger one.
std::optional<Value> NestEvaluator::LoadFromTable(Pointer array, const IndexExpr& address,
                                                  int64_t array_size) {
  if (lanes_ <= 2) return std::nullopt;
  Interval whole = address.Range();
  IndexExpr pick = nest_->PartAlong(address, vector_axis_);
  IndexExpr first = address - pick + pick.Range().min;
  int64_t count = pick.Range().max - pick.Range().min + 1;
  // A remainder ties the pick to the other axes, so that neither part alone stays in the array.
  bool is_row = whole.Within(0, array_size - 1);
  pick.ForEachVariable([&](int32_t variable) {
    is_row &= variable < 0 ? Varies((*nest_)[NodeOf(variable)].axes) : variable == vector_axis_;
  });
  if (!is_row) {
    if (!HasWholeArrays()) return std::nullopt;
    first = std::max<int64_t>(whole.min, 0);
    count = std::min(whole.max + 1, array_size) - first.constant();
  }
  if (count <= 0 || !FitsRegisters(array, count)) return std::nullopt;
  return LookUp(array + Offset(first), static_cast<int>(count), PerLane(address - first));
}

// A roll reads a row as a ring. Lanes that pass its end go on at its beginning.
std::optional<Value> NestEvaluator::LoadFromRing(Pointer array, const IndexExpr& address,
                                                 int64_t array_size) {
  const IndexExpr::Atom* wrap = OnlyWrap(*nest_, address, vector_axis_);
  if (wrap == nullptr || emitter_->target().is_gpu() || lanes_ > wrap->divisor ||
      (mask_.valid() && !HasWholeArrays()))
    return std::nullopt;
  IndexExpr place = wrap->numerator % wrap->divisor;
  IndexExpr row = address - place;
  if (Varies(nest_->AxesOf(row)) || !row.Range().Within(0, array_size - wrap->divisor))
    return std::nullopt;
  Pointer ring = array + Offset(row);
  Value start = Offset(place);
  int64_t last = wrap->divisor - lanes_;
  return emitter_->Unless(start > last, (ring + Min(start, last)).Load(lanes_), [&] {
    Pointer seam = emitter_->StackArray(array.type(), 2 * lanes_);
    seam.Store((ring + last).Load(lanes_));
    (seam + lanes_).Store(ring.Load(lanes_));
    return (seam + (start - last)).Load(lanes_);
  });
}

Value NestEvaluator::LoadInterleaved(Pointer array, const IndexExpr& address, NodeId guard,
                                     int stride, int64_t array_size) {
  int phase = static_cast<int>(address.constant() - FloorDiv(address.constant(), stride) * stride);
  Value mask = MaskOf(guard, true);
  mask = RepeatLanes(mask.valid() ? Splat(mask, lanes_) : mask, stride);
  // Whole groups can serve the loads of the other phases too, unless one would leave the array.
  bool whole_groups = !guard.valid() && (address - phase).Range().Within(0, array_size - stride);
  if (!whole_groups) {
    phase = 0;
    Value firsts = Eq(emitter_->LaneNumbers(kU32, lanes_ * stride) % stride, 0);
    mask = mask.valid() ? mask & firsts : firsts;
  }
  Values unshared;
  Values& phases = whole_groups ? wide_loads_[{array.raw(), stride, address - phase}] : unshared;
  if (!phases.empty()) return phases[phase];
  Value wide = LoadRun(array, address - phase, lanes_ * stride, mask, array_size);
  bool transposes = IsTransposedStride(stride);
  for (int i = 0; i < (transposes ? lanes_ : stride); ++i) {
    phases.push_back(transposes
                         ? ExtractLanes(wide, i * stride, stride)
                         : Shuffle(wide, Picks(lanes_, [&](int k) { return k * stride + i; })));
  }
  if (transposes) phases = TransposeLanes(phases);
  return phases[phase];
}

// Each register is shuffled from a window of its own, which stays among the rows.
Value NestEvaluator::LoadFromRows(Pointer array, const IndexExpr& address) {
  auto width = static_cast<int>(nest_->axes[vector_axis_].extent);
  auto step = static_cast<int>(*nest_->Stride(address, vector_axis_));
  auto row_step = static_cast<int>(*nest_->Stride(address, row_axis_));
  auto offset = [&](int lane) {
    lane = std::min(lane, rows_ * width - 1);
    return lane / width * row_step + lane % width * step;
  };
  auto [begin, last] = std::ranges::minmax(Picks(lanes_, offset));
  int end = last + 1;
  int count = std::min(lanes_, emitter_->target().cpu.vector_bytes / ByteWidth(array.type()));
  Pointer corner = array + Offset(address);
  Values registers;
  for (int first = 0; first < lanes_; first += count) {
    std::vector<int> picks = Picks(count, [&](int i) { return offset(first + i); });
    auto [low, high] = std::ranges::minmax(picks);
    int window = std::min<int>(CeilPowerOfTwo(high - low + 1), end - begin);
    int start = std::min(low, end - window);
    for (int& pick : picks) pick -= start;
    registers.push_back(Shuffle((corner + start).Load(window), picks));
  }
  return ConcatenateLanes(registers);
}

void NestEvaluator::StoreAll(bool inner) {
  std::vector<Store> stores = nest_->stores;
  std::erase_if(stores, [&](const Store& store) { return store.inner != inner; });
  Values values;
  for (const Store& store : stores) {
    values.push_back(Get(store.value));
    for (NodeId start : VariablesOf(store.address)) Get(start);
  }
  if (stores.empty()) return;
  if (nest_->scatter_combiner) return Update(stores, values);
  for (size_t i = 0; i < stores.size(); ++i) {
    if (!StoreInterleaved(stores[i])) StoreOne(stores[i], values[i]);
  }
}

// Combines `values` with what a scatter's arrays hold.
void NestEvaluator::Update(const std::vector<Store>& stores, Values values) {
  NodeId guard = stores[0].guard;
  bool is_end_of_row = mask_.valid() && LaneStride(stores[0].address) == 1 &&
                       !emitter_->target().is_gpu() &&
                       !(guard.valid() && Varies((*nest_)[guard].axes));
  auto row = [&](const Store& store) { return At(results_[store.result], store.address); };
  auto update = [&] {
    for (size_t i = 0; i < stores.size(); ++i) {
      const Store& store = stores[i];
      values.insert(values.begin() + i,
                    is_end_of_row ? row(store).LoadInPieces(lanes_, mask_)
                                  : Load(results_[store.result], store.address, store.guard, 0));
    }
    values = EmitScalarComputation(*emitter_, *nest_->scatter_combiner, values);
    for (size_t i = 0; i < stores.size(); ++i) {
      if (is_end_of_row) {
        row(stores[i]).StoreInPieces(Splat(values[i], lanes_), mask_);
      } else {
        StoreOne(stores[i], values[i]);
      }
    }
  };
  // A branch around the end of a row leaves its mask a constant, which costs far less.
  if (is_end_of_row && guard.valid()) return emitter_->If(Get(guard), update);
  update();
}

void NestEvaluator::StoreOne(const Store& store, Value value) {
  const Pointer& array = results_[store.result];
  std::optional<int64_t> stride = LaneStride(store.address);
  Value mask = MaskOf(store.guard, stride != 0);
  if (stride == 0) return (array + Offset(store.address)).Store(value, mask);
  if (stride == 1) return At(array, store.address).Store(Splat(value, lanes_), mask);
  array.Scatter(PerLane(store.address), Splat(value, lanes_), mask);
}

// If `store` is one of a group that fills the gaps of its stride, the first of them writes for all.
bool NestEvaluator::StoreInterleaved(const Store& store) {
  int64_t stride = LaneStride(store.address).value_or(0);
  if (stride < 2 || stride > std::ssize(nest_->stores)) return false;
  std::map<int64_t, NodeId> neighbours;  // By distance.
  for (const Store& other : nest_->stores) {
    IndexExpr distance = other.address - store.address;
    if (other.result == store.result && distance.is_constant() &&
        std::abs(distance.constant()) < stride) {
      neighbours[distance.constant()] = other.value;
    }
  }
  int64_t first = neighbours.begin()->first;
  if (std::ssize(neighbours) != stride || neighbours.rbegin()->first - first != stride - 1)
    return false;
  if (first != 0) return true;
  Values parts;
  for (auto [distance, value] : neighbours) parts.push_back(Get(value));
  At(results_[store.result], store.address)
      .Store(WeaveLanes(parts, lanes_), RepeatLanes(mask_, static_cast<int>(stride)));
  return true;
}

}  // namespace xjitc
