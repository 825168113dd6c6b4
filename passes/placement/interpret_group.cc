// Gives each instance a thread and the interpreter, and passes literals between them by mail.
//
// One thread runs at a time, until it has to wait, and then the next in a fixed order that can go
// on. So callbacks come in the same order on every run, and a deadlock is certain when none can.

#include "passes/placement/interpret_group.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "ir/calls/runtime_call.h"
#include "ir/hlo/aliases.h"
#include "ir/hlo/layout.h"
#include "ir/reference/interpreter.h"
#include "passes/placement/callbacks.h"
#include "passes/placement/collective_groups.h"
#include "passes/placement/communication.h"
#include "passes/placement/interpret_collective.h"

namespace xjitc {
namespace {

using Literals = std::vector<Literal>;

// A value of `shape` that holds the arrays of `values`, and then zeros.
Literal Fill(const Shape& shape, const Literals& values) {
  return Literal::FromArrays(shape, Literal::Tuple(values).Arrays());
}

Literal ReadPart(const Literal& whole, const Binding& binding, int64_t instance,
                 const Shape& shape) {
  Shape array = Shape::Array(shape.type, shape.dims);
  if (binding.size_bytes == whole.shape().size_bytes()) return whole.Reinterpret(array);
  Literal part(array);
  int64_t run_bytes = binding.size_bytes / binding.runs;
  for (int64_t run = 0; run < binding.runs; ++run) {
    int64_t offset = binding.offsets[instance] + run * binding.pitch;
    std::ranges::copy(whole.bytes().subspan(offset, run_bytes),
                      part.mutable_bytes().begin() + run * run_bytes);
  }
  return part;
}

// `array` with its bytes in the order that `layout` states, and back.
Literal ToLayout(const Literal& array, const Shape& layout) {
  return array.Transposed(MemoryOrder(layout)).Reinterpret(array.shape());
}

Literal FromLayout(const Literal& array, const Shape& layout) {
  Dims order = MemoryOrder(layout);
  return array.Reinterpret(Shape::Array(layout.type, Pick(layout.dims, order)))
      .Transposed(InversePermutation(order));
}

struct Letter {
  const Instruction* op;
  Literals values;
};
using Mailbox = std::deque<Letter>;

// Says whose turn it is. Whoever has the turn may use all that the instances share.
class Turns {
 public:
  explicit Turns(int64_t count) : players_(count) {}

  void Await(int64_t self) {
    std::unique_lock lock(mutex_);
    players_[self].wake.wait(lock, [&] { return current_ == self; });
  }

  // Lets others run until `ready`. False if that can never be.
  bool WaitUntil(int64_t self, std::function<bool()> ready) {
    if (ready()) return true;
    players_[self].ready = ready;
    PassOn(self);
    Await(self);
    players_[self].ready = nullptr;
    return ready();
  }

  void Withdraw(int64_t player) { players_[player].has_ended = true; }
  void End(int64_t self) {
    Withdraw(self);
    PassOn(self);
  }

 private:
  struct Player {
    std::function<bool()> ready;  // Null unless it waits.
    bool has_ended = false;
    std::condition_variable wake;
  };

  // If nobody can go on, the first that waits finds out so.
  void PassOn(int64_t self) {
    int64_t chosen = -1;
    for (int64_t step = 1; step <= std::ssize(players_); ++step) {
      int64_t next = (self + step) % std::ssize(players_);
      if (players_[next].has_ended) continue;
      bool can_run = !players_[next].ready || players_[next].ready();
      if (chosen < 0 || can_run) chosen = next;
      if (can_run) break;
    }
    std::lock_guard lock(mutex_);
    current_ = chosen;
    if (chosen >= 0) players_[chosen].wake.notify_one();
  }

  std::mutex mutex_;
  std::vector<Player> players_;
  int64_t current_ = 0;
};

struct World {
  const PlacedGroup& placed;
  const Literals& arguments;
  const CallbackServer& serve;
  uint64_t seed;
  Turns turns;
  Literals results;
  absl::Status status;
  std::map<std::pair<int64_t, int64_t>, Mailbox> channels;               // By id and instance.
  std::map<std::tuple<const Module*, int64_t, int64_t>, Mailbox> peers;  // From one, to another.
};

class Instance final : public Environment {
 public:
  Instance(World& world, int64_t module, int64_t number, int64_t player)
      : world_(world),
        module_(world.placed.group.modules[module]),
        planned_(world.placed.plan.modules[module]),
        number_(number),
        player_(player) {}

  void Run() {
    world_.turns.Await(player_);
    if (world_.status.ok()) world_.status.Update(RunModule());
    world_.turns.End(player_);
  }

  xjitc_v2::RngState FirstRngState() const override {
    return xjitc_v2::RngStateOf(world_.seed, planned_.rng_stream, number_, /*run_count=*/0);
  }

  absl::StatusOr<Literal> Perform(const Module& /*module*/, const Instruction& op,
                                  const Literals& operands) override {
    if (IsCollective(op)) return Collective(op, operands);
    switch (op.opcode) {
      case kReplicaId:
        return Literal::FromInteger(op.shape.type, number_ / planned_.partitions);
      case kPartitionId:
        return Literal::FromInteger(op.shape.type, number_ % planned_.partitions);
      case kSend: {
        Mailbox& channel = ChannelOf(op);
        RETURN_IF_ERROR(Wait(op, [&] { return channel.empty(); }));
        channel.push_back({&op, {operands[0]}});
        return Fill(op.shape, operands);
      }
      case kRecvDone: {
        ASSIGN_OR_RETURN(Letter letter, Collect(op, ChannelOf(op)));
        return Fill(op.shape, letter.values);
      }
      case kRecv:
      case kSendDone:
        return Fill(op.shape, {});
      case kCustomCall:
        return AsksForRngState(op) ? RngStateFor(op) : CallOut(op, operands);
      default:
        Bug("placement left a `%s`", Spelling(op.opcode));
    }
  }

 private:
  absl::Status RunModule() {
    const Computation& entry = module_.entry();
    Literals arguments;
    for (const Shape& shape : entry.TupleOf(entry.Parameters()).Arrays()) {
      const Binding& binding = planned_.arguments[arguments.size()];
      arguments.push_back(ReadPart(world_.arguments[binding.array], binding, number_, shape));
    }
    ASSIGN_OR_RETURN(Literals results, Interpret(module_, arguments, this));
    for (size_t i = 0; i < results.size(); ++i) {
      const Binding& binding = planned_.results[i];
      if (binding.offsets[number_] == Binding::kDiscarded) continue;
      std::ranges::copy(results[i].bytes(), world_.results[binding.array].mutable_bytes().begin() +
                                                binding.offsets[number_]);
    }
    return absl::OkStatus();
  }

  Literal RngStateFor(const Instruction& op) const {
    auto [low, high] = FirstRngState();
    return Literal::FromVector(op.shape, std::vector{low, high});
  }

  absl::Status Wait(const Instruction& op, const std::function<bool()>& ready) {
    if (world_.turns.WaitUntil(player_, [&] { return !world_.status.ok() || ready(); })) {
      return world_.status;
    }
    return ErrorAt(op, "of module `%s` waits for a peer that has ended, or that waits in turn",
                   module_.name);
  }

  Mailbox& ChannelOf(const Instruction& transfer) {
    return world_.channels[{*transfer.as<ChannelAttrs>().channel_id, number_}];
  }

  absl::StatusOr<Letter> Collect(const Instruction& op, Mailbox& mailbox) {
    RETURN_IF_ERROR(Wait(op, [&] { return !mailbox.empty(); }));
    Letter letter = std::move(mailbox.front());
    mailbox.pop_front();
    return letter;
  }

  // The instances that this one hears from and sends to.
  std::pair<Dims, Dims> Neighbours(const Instruction& op) {
    if (groups_.empty()) {
      for (ComputationId id : module_.PostOrder()) {
        for (const Instruction& other : module_[id].instructions) {
          if (IsCollective(other)) groups_[&other] = *CollectiveGroups(module_, module_[id], other);
        }
      }
    }
    Dims sources;
    Dims targets;
    for (const Dims& group : groups_.at(&op)) {
      if (SynchronousOpcode(op.opcode) == kCollectivePermute) {
        if (group[1] == number_) sources = {group[0]};
        if (group[0] == number_) targets = {group[1]};
      } else if (Contains(group, number_)) {
        sources = targets = group;
      }
    }
    return {sources, targets};
  }

  absl::StatusOr<Literal> Collective(const Instruction& op, const Literals& operands) {
    auto [sources, targets] = Neighbours(op);
    for (int64_t peer : targets) world_.peers[{&module_, number_, peer}].push_back({&op, operands});
    std::vector<Literals> received;
    for (int64_t peer : sources) {
      ASSIGN_OR_RETURN(Letter letter, Collect(op, world_.peers[{&module_, peer, number_}]));
      const Instruction& theirs = *letter.op;
      if (theirs.opcode != op.opcode || theirs.shape != op.shape ||
          Literal::Tuple(letter.values).shape() != Literal::Tuple(operands).shape()) {
        return ErrorAt(op, "meets `%s` on instance %d of its module", theirs.name, peer);
      }
      received.push_back(std::move(letter.values));
    }
    int64_t self = std::ranges::find(sources, number_) - sources.begin();
    ASSIGN_OR_RETURN(Literal result, InterpretCollective(module_, op, received, self));
    if (&CollectiveResult(op) == &op.shape) return result;
    return Fill(op.shape, {Literal::Tuple(operands), result});
  }

  absl::StatusOr<Literal> CallOut(const Instruction& op, const Literals& operands) {
    std::string name = IsCallback(op) ? CallbackName(op) : op.as<CustomCallAttrs>().target;
    if (!world_.serve) return ErrorAt(op, "calls `%s`, which the interpreter cannot run", name);
    Literal inputs = Literal::Tuple(operands);
    OutsideCall call{
        .op = op,
        .function = {name, inputs.shape().Arrays(), op.shape.Arrays(), CallbackOrigin(op)},
        .operands = inputs.Arrays(),
        .initial_results = Literal(op.shape).Arrays(),
        .replica = static_cast<int32_t>(number_ / planned_.partitions),
        .partition = static_cast<int32_t>(number_ % planned_.partitions),
        .replica_count = static_cast<int32_t>(planned_.replicas),
        .partition_count = static_cast<int32_t>(planned_.partitions),
        .operand_shapes = inputs.shape()};
    const auto* custom = IsCallback(op) ? nullptr : &op.as<CustomCallAttrs>();
    bool has_layouts = custom && custom->operand_layout_constraints;
    if (has_layouts) {
      if (*custom->operand_layout_constraints != inputs.shape().elements) {
        return ErrorAt(op, "has `operand_layout_constraints` that are not its operands' shapes");
      }
      std::ranges::transform(call.operands,
                             Shape::Tuple(*custom->operand_layout_constraints).Arrays(),
                             call.operands.begin(), ToLayout);
    }
    for (auto [result, operand] : AliasedArrays(op, inputs.shape())) {
      call.initial_results[result] =
          call.operands[operand].Reinterpret(call.function.results[result]);
    }
    ASSIGN_OR_RETURN(Literals results, world_.serve(call));
    CHECK(Literal::Tuple(results).shape() == Shape::Tuple(call.function.results));
    if (has_layouts)
      std::ranges::transform(results, op.shape.Arrays(), results.begin(), FromLayout);
    return Fill(op.shape, results);
  }

  World& world_;
  const Module& module_;
  const PlannedModule& planned_;
  int64_t number_;  // Within its module.
  int64_t player_;  // Within the group.
  std::map<const Instruction*, std::vector<Dims>> groups_;
};

}  // namespace

absl::StatusOr<Literals> InterpretGroup(const PlacedGroup& placed, const Literals& arguments,
                                        const CallbackServer& serve, uint64_t seed) {
  const Plan& plan = placed.plan;
  CHECK(std::ranges::equal(arguments, plan.arguments, {}, &Literal::shape, &PlannedArray::shape));
  int64_t count = plan.InstanceCount();
  World world{placed, arguments, serve, seed, Turns(count)};
  for (const PlannedArray& result : plan.results) world.results.emplace_back(result.shape);
  std::deque<Instance> instances;
  for (int64_t i = 0; i < std::ssize(plan.modules); ++i) {
    for (int64_t number = 0; number < plan.modules[i].instance_count(); ++number) {
      instances.emplace_back(world, i, number, std::ssize(instances));
    }
  }
  std::vector<std::jthread> threads;
  for (int64_t i = 1; i < count; ++i) {
    try {
      threads.emplace_back(&Instance::Run, &instances[i]);
    } catch (const std::system_error& error) {
      world.status =
          Error("cannot start a thread for each of %d instances: %s", count, error.what());
      world.turns.Withdraw(i);
    }
  }
  instances[0].Run();
  threads.clear();
  RETURN_IF_ERROR(world.status);
  return std::move(world.results);
}

}  // namespace xjitc
