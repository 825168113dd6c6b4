#include "passes/memory/list_steps.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "passes/common/regions.h"
#include "passes/memory/in_place.h"

namespace xjitc {
namespace {

// Loops and branches that share computations are written out for each use, which can multiply.
constexpr int64_t kMaxSteps = 4'000'000;

// One array of a value: an index into `StepLister::spans_`.
using Array = int;
using Arrays = std::vector<Array>;

class StepLister {
 public:
  StepLister(const Module& module, const Bundles& bundles) : module_(module), bundles_(bundles) {}

  absl::StatusOr<DraftPlan> List() {
    const Computation& entry = module_.entry();
    std::vector<Arrays> arguments;
    for (InstId id : entry.Parameters()) {
      arguments.push_back(
          {Define(entry[id], entry[id].shape, Buffer::Kind::kArgument, std::ssize(arguments))});
    }
    Arrays values = ListComputation(entry, arguments, plan_.steps);
    if (position_ > 2 * kMaxSteps) {
      return ErrorAt(module_.location, "the loops and branches hold more than %d steps", kMaxSteps);
    }
    Advance();
    const Instruction& root = entry[entry.root];
    Arrays results;
    for (const Shape& shape : root.shape.Arrays()) {
      results.push_back(Define(root, shape, Buffer::Kind::kResult, std::ssize(results)));
    }
    AddCopy(entry, root, values, results, plan_.steps);
    return Finish();
  }

 private:
  struct Span {
    LiveRange range;
    int loop_depth = 0;  // A use in a deeper loop needs it until that loop ends.
  };

  void Advance() { position_ += 2; }
  BufferId BufferOf(Array array) const { return spans_[array].range.buffer; }

  // A new value in `buffer`, from now on.
  Array Open(BufferId buffer) {
    spans_.push_back({{position_, position_ + 1, buffer}, static_cast<int>(loops_.size())});
    return static_cast<Array>(spans_.size() - 1);
  }

  Array Define(const Instruction& origin, const Shape& shape,
               Buffer::Kind kind = Buffer::Kind::kArena, int64_t number = 0) {
    return Open(plan_.Add({kind, shape.size_bytes(), number, &origin}));
  }

  BufferId Use(Array array, int64_t until) {
    Span& span = spans_[array];
    span.range.end = std::max(span.range.end, until);
    if (span.loop_depth < std::ssize(loops_)) loops_[span.loop_depth].push_back(array);
    return span.range.buffer;
  }

  void AddCopy(const Computation& computation, const Instruction& served, const Arrays& from,
               const Arrays& to, Block& block) {
    Step copy{Step::Kind::kCopy, &computation, &served};
    copy.position = position_;
    for (size_t i = 0; i < from.size(); ++i) {
      const Buffer& source = plan_[BufferOf(from[i])];
      if (from[i] == to[i] || source.size_bytes == 0 || IsUninitialized(*source.origin)) continue;
      copy.operands.push_back(Use(from[i], position_));
      copy.results.push_back(BufferOf(to[i]));
    }
    if (!copy.operands.empty()) block.push_back(std::move(copy));
  }

  Arrays ListComputation(const Computation& computation, const std::vector<Arrays>& arguments,
                         Block& block) {
    std::vector<Arrays> values(computation.size());
    auto list = [&](InstId id, Block& steps) {
      const Instruction& op = computation[id];
      Arrays& value = values[id.index];
      if (op.opcode == kParameter) {
        value = arguments[op.as<ParameterAttrs>().number];
      } else if (op.opcode == kGetTupleElement) {
        InstId tuple = op.operands[0];
        value =
            Element(computation[tuple].shape, values[tuple.index], op.as<TupleIndexAttrs>().index);
      } else {
        std::vector<Arrays> operands;
        for (InstId operand : op.operands) operands.push_back(values[operand.index]);
        value = ListInstruction(computation, op, operands, steps);
      }
    };
    for (InstId id{0}; id.index < computation.size();) {
      auto bundle = bundles_.find({&computation, id});
      if (bundle == bundles_.end()) {
        list({id.index++}, block);
        continue;
      }
      Advance();
      Step strands{Step::Kind::kStrands, &computation, &computation[id]};
      strands.position = position_;
      for (InstId end : bundle->second | std::views::drop(1)) {
        for (strands.blocks.emplace_back(); id != end; ++id.index) list(id, strands.blocks.back());
      }
      block.push_back(std::move(strands));
    }
    return values[computation.root.index];
  }

  static Arrays Element(const Shape& tuple, const Arrays& arrays, int64_t index) {
    if (arrays.size() == tuple.elements.size() && tuple.elements[index].is_array()) {
      return {arrays[index]};
    }
    return Pick(arrays, tuple.FlatPositions({index}));
  }

  Arrays ListInstruction(const Computation& computation, const Instruction& op,
                         const std::vector<Arrays>& operands, Block& block) {
    Arrays flat;
    for (const Arrays& operand : operands) flat.insert(flat.end(), operand.begin(), operand.end());
    switch (op.opcode) {
      case kMakeTuple:
      case kOptBarrier:
      case kReshape:
      case kAfterAll:
        return flat;
      case kConstant:
        return {Define(op, op.shape, Buffer::Kind::kConstant)};
      case kWhile:
        return position_ > 2 * kMaxSteps ? flat : ListLoop(computation, op, flat, block);
      case kConditional:
        if (position_ > 2 * kMaxSteps) break;
        return ListBranch(computation, op, operands, block);
      default:
        break;
    }
    Advance();
    Arrays results;
    for (const Shape& shape : op.shape.Arrays()) results.push_back(Define(op, shape));
    if (IsUninitialized(op)) return results;
    Arrays before = results;
    for (auto [result, operand] : UpdatedInPlace(module_, computation, op)) {
      before[result] = std::exchange(flat[operand], results[result]);
    }
    AddCopy(computation, op, before, results, block);
    Step run{op.opcode == kFusion ? Step::Kind::kKernel : Step::Kind::kCall, &computation, &op};
    run.position = position_;
    for (Array array : flat) run.operands.push_back(Use(array, position_ + 1));
    for (Array array : results) run.results.push_back(BufferOf(array));
    block.push_back(std::move(run));
    return results;
  }

  // What the body leaves alone is read where it already lies.
  Arrays ListLoop(const Computation& computation, const Instruction& op, const Arrays& initial,
                  Block& block) {
    const auto& attrs = op.as<WhileAttrs>();
    Advance();
    Arrays state = initial;
    std::vector<size_t> carried;
    for (size_t i = 0; i < state.size(); ++i) {
      if (IsUnchanged(module_[attrs.body], static_cast<int64_t>(i))) continue;
      carried.push_back(i);
      state[i] = Define(op, op.shape.elements[i]);
      ++spans_.back().loop_depth;
    }
    AddCopy(computation, op, initial, state, block);

    Advance();
    Step loop{Step::Kind::kLoop, &computation, &op};
    loop.position = position_;
    loop.blocks.resize(2);
    loops_.emplace_back();
    Arrays predicate = ListComputation(module_[attrs.condition], {state}, loop.blocks[0]);
    Advance();
    loop.operands = {Use(predicate[0], position_ + 1)};
    for (size_t i : carried) Use(state[i], position_ + 1);
    Arrays next = ListComputation(module_[attrs.body], {state}, loop.blocks[1]);
    Advance();
    for (size_t i : carried) {
      state[i] = Open(BufferOf(state[i]));
      --spans_.back().loop_depth;
    }
    AddCopy(computation, op, next, state, loop.blocks[1]);
    Arrays borrowed = std::move(loops_.back());
    loops_.pop_back();
    for (Array array : borrowed) Use(array, position_ + 1);
    block.push_back(std::move(loop));
    return state;
  }

  // An operand's life starts anew in each branch, so one branch may overwrite what another reads.
  Arrays ListBranch(const Computation& computation, const Instruction& op,
                    const std::vector<Arrays>& operands, Block& block) {
    Advance();
    Step branch{Step::Kind::kBranch, &computation, &op};
    branch.position = position_;
    branch.operands = {BufferOf(operands[0][0])};
    for (const Arrays& operand : operands) {
      for (Array array : operand) Use(array, position_ + 1);
    }
    Arrays results;
    for (ComputationId callee : op.as<ConditionalAttrs>().branches) {
      Advance();
      Arrays arguments = operands[branch.blocks.size() + 1];
      for (Array& array : arguments) array = Open(BufferOf(array));
      Block& steps = branch.blocks.emplace_back();
      Arrays values = ListComputation(module_[callee], {arguments}, steps);
      Advance();
      for (Array& array : results) array = Open(BufferOf(array));
      if (branch.blocks.size() == 1) {
        for (const Shape& shape : op.shape.Arrays()) results.push_back(Define(op, shape));
      }
      AddCopy(computation, op, values, results, steps);
    }
    block.push_back(std::move(branch));
    return results;
  }

  DraftPlan Finish() {
    std::vector<std::vector<LiveRange>> ranges(plan_.buffers.size());
    for (const Span& span : spans_) {  // They begin in order.
      std::vector<LiveRange>& own = ranges[span.range.buffer.index];
      if (own.empty() || own.back().end <= span.range.begin) own.push_back(span.range);
      own.back().end = std::max(own.back().end, span.range.end);
    }
    return {std::move(plan_), std::move(ranges)};
  }

  const Module& module_;
  const Bundles& bundles_;
  BufferPlan plan_;
  std::vector<Span> spans_;
  int64_t position_ = 0;
  std::vector<Arrays> loops_;  // For each open loop, the values from just outside that it uses.
};

}  // namespace

absl::StatusOr<DraftPlan> ListSteps(const Module& module, const Bundles& bundles) {
  return StepLister(module, bundles).List();
}

}  // namespace xjitc
