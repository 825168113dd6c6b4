// A backward walk finds the places that need each value, and a forward walk builds each part.

#include "passes/placement/partition_module.h"

#include <map>

#include "absl/container/node_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ir/analysis/trip_count.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/placement/channels.h"
#include "passes/placement/communication.h"

namespace xjitc {
namespace {

using Places = std::set<Place>;

// A crossing costs from a microsecond between threads to ten or more with a GPU.
constexpr double kManyCrossings = 1000;

// Which places need each value, and which hold each element that enters a mirrored region.
class Needs {
 public:
  Needs(const Module& module, const Placement& placement) : module_(module), placement_(placement) {
    Need(module.entry(), module.entry().root, {placement.home});
    Visit(module.entry(), 1);
  }

  const Mirror* MirrorOf(const Instruction& op) const {
    auto found = placement_.mirrors.find(&op);
    return found == placement_.mirrors.end() ? nullptr : &found->second;
  }

  Places Runners(const Instruction& op) {
    if (const Mirror* mirror = MirrorOf(op)) return mirror->places;
    return op.assigned.is_set() ? Places{op.assigned} : readers_[&op];
  }

  Places Receivers(const Instruction& op) {
    Places places = op.assigned.is_set() ? readers_[&op] : Places{};
    places.erase(op.assigned);
    return places;
  }

  // Of the state of a loop, by its body, or of the operand of a branch.
  const std::vector<Places>& Holders(ComputationId region) { return holders_[region]; }

  double crossings() const { return crossings_; }
  const Instruction* busiest() const { return busiest_; }

 private:
  void Need(const Computation& computation, InstId id, const Places& places) {
    readers_[&computation[id]].insert(places.begin(), places.end());
  }

  void NeedElements(const Computation& computation, InstId tuple,
                    const std::vector<Places>& places) {
    for (size_t i = 0; i < places.size(); ++i) {
      Need(computation, computation[tuple].operands[i], places[i]);
    }
  }

  // `runs` is how often the computation runs, as far as that is known.
  void Visit(const Computation& computation, double runs) {
    for (int32_t i = computation.size() - 1; i >= 0; --i) {
      const Instruction& op = computation.instructions[i];
      if (size_t count = Receivers(op).size()) {
        crossings_ += runs * count;
        if (runs > std::exchange(most_runs_, std::max(most_runs_, runs))) busiest_ = &op;
      }
      if (const Mirror* mirror = MirrorOf(op)) {
        VisitMirror(computation, op, *mirror, runs);
      } else if (!IsElementOfMirror(computation, {i})) {
        for (InstId operand : op.operands) Need(computation, operand, Runners(op));
      }
    }
  }

  bool IsElementOfMirror(const Computation& computation, InstId id) const {
    const Instruction& op = computation[id];
    return ElementRead(computation, id) ||
           (op.opcode == kGetTupleElement && MirrorOf(computation[op.operands[0]]));
  }

  void VisitRegion(const Computation& region, double runs, std::vector<Places>& holders) {
    Visit(region, runs);
    for (InstId id : region.ids()) {
      if (auto element = ElementRead(region, id)) holders[*element].merge(Runners(region[id]));
    }
  }

  void VisitMirror(const Computation& computation, const Instruction& op, const Mirror& mirror,
                   double runs) {
    std::vector<Places> results(mirror.results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (mirror.results[i].is_set()) results[i] = {mirror.results[i]};
      if (mirror.is_counter[i]) results[i] = mirror.places;
    }
    if (const auto* loop = std::get_if<WhileAttrs>(&op.attrs)) {
      if (auto counted = MatchInduction(module_, computation, op)) runs *= counted->trip_count;
      const Computation& body = module_[loop->body];
      const Computation& condition = module_[loop->condition];
      NeedElements(body, body.root, results);
      Need(condition, condition.root, mirror.places);
      std::vector<Places>& state = holders_[loop->body] = results;
      VisitRegion(body, runs, state);
      VisitRegion(condition, runs, state);
      NeedElements(computation, op.operands[0], state);
      return;
    }
    Need(computation, op.operands[0], mirror.places);
    for (size_t i = 1; ComputationId id : op.Callees()) {
      InstId operand = op.operands[i++];
      holders_[id].resize(computation[operand].operands.size());
      NeedElements(module_[id], module_[id].root, results);
      VisitRegion(module_[id], runs, holders_[id]);
      NeedElements(computation, operand, holders_[id]);
    }
  }

  const Module& module_;
  const Placement& placement_;
  absl::node_hash_map<const Instruction*, Places> readers_;
  std::map<ComputationId, std::vector<Places>> holders_;
  double crossings_ = 0;
  double most_runs_ = 0;
  const Instruction* busiest_ = nullptr;
};

// What the parts of one module agree on.
struct Cut {
  enum class Purpose : uint8_t { kValue, kStart, kEnd };

  int64_t ChannelId(const Instruction& op, Place receiver, Purpose purpose) {
    auto [entry, is_new] = channel_ids.try_emplace({&op, receiver, purpose}, next_channel_id);
    if (is_new) ++next_channel_id;
    return entry->second;
  }

  Module& module;
  Place home;
  Needs needs;
  int64_t& next_channel_id;
  std::map<std::tuple<const Instruction*, Place, Purpose>, int64_t> channel_ids;
  std::map<const Instruction*, size_t> mirror_numbers;
};

// One place's share of one computation.
class Projection {
 public:
  // `parameter` has the elements of a region's parameter, valid where this place holds them.
  Projection(Cut& cut, Place place, Builder& builder, const Computation& source,
             const Tensors& parameter = {})
      : cut_(cut), place_(place), builder_(builder), source_(source), values_(source.size()) {
    for (InstId id : source.ids()) {
      Builder::Scope scope(builder_);
      scope.DerivedFrom(source[id]);
      if (source[id].opcode == kParameter && &source != &cut.module.entry()) {
        elements_[id] = parameter;
      } else {
        Emit(id);
      }
    }
  }

  Tensor Value(InstId id) {
    if (!values_[id.index].valid()) {
      Builder::Scope scope(builder_);
      scope.DerivedFrom(source_[id]);
      values_[id.index] = Receive(source_[id], Cut::Purpose::kValue, source_[id].shape);
    }
    return values_[id.index];
  }

 private:
  void Emit(InstId id) {
    const Instruction& op = source_[id];
    const Mirror* mirror = cut_.needs.MirrorOf(op);
    bool runs_here = cut_.needs.Runners(op).contains(place_);
    if (mirror) {
      if (runs_here) elements_[id] = op.opcode == kWhile ? EmitLoop(op) : EmitBranches(op, *mirror);
      return;
    }
    // Effects elsewhere happen while home waits, which keeps all effects in order.
    bool is_escorted = op.assigned != cut_.home && HasEffect(cut_.module, op);
    if (is_escorted && place_ == cut_.home) {
      Signal(op, op.assigned, Cut::Purpose::kStart);
      Receive(op, Cut::Purpose::kEnd, Shape::Array(kPred));
    }
    if (!runs_here) return;
    if (is_escorted) Receive(op, Cut::Purpose::kStart, Shape::Array(kPred));
    values_[id.index] = Compute(op);
    if (is_escorted) Signal(op, cut_.home, Cut::Purpose::kEnd);
    for (Place receiver : cut_.needs.Receivers(op)) {
      Send(values_[id.index], FreshToken(builder_),
           cut_.ChannelId(op, receiver, Cut::Purpose::kValue));
    }
  }

  Tensor Compute(const Instruction& op) {
    if (op.opcode == kGetTupleElement && elements_.contains(op.operands[0])) {
      return elements_[op.operands[0]][op.as<TupleIndexAttrs>().index];
    }
    Tensors operands;
    for (InstId operand : op.operands) operands.push_back(Value(operand));
    return builder_.Copy(op, operands);
  }

  void Signal(const Instruction& op, Place receiver, Cut::Purpose purpose) {
    Tensor signal = Scalar(builder_, kPred, 1);
    Send(signal, FreshToken(builder_), cut_.ChannelId(op, receiver, purpose));
  }

  Tensor Receive(const Instruction& op, Cut::Purpose purpose, const Shape& shape) {
    int64_t channel = cut_.ChannelId(op, place_, purpose);
    return GetTupleElement(Recv(shape, FreshToken(builder_), channel), 0);
  }

  Dims HeldHere(const std::vector<Places>& holders) const {
    Dims held = Sequence(0, std::ssize(holders));
    std::erase_if(held, [&](int64_t i) { return !holders[i].contains(place_); });
    return held;
  }

  // Some elements of a `tuple`, and the reverse: some values back in their positions.
  Tensors Gather(InstId tuple, const Dims& positions) {
    Tensors values;
    for (int64_t i : positions) values.push_back(Value(source_[tuple].operands[i]));
    return values;
  }
  static Tensors Scatter(const Tensors& values, const Dims& positions) {
    Tensors elements(positions.empty() ? 0 : positions.back() + 1);
    for (size_t i = 0; i < values.size(); ++i) elements[positions[i]] = values[i];
    return elements;
  }

  Instruction Tagged(const Instruction& op) {
    Instruction tagged = op;
    size_t number = cut_.mirror_numbers.emplace(&op, cut_.mirror_numbers.size()).first->second;
    SetFrontendAttribute(tagged, kMirrorAttribute, absl::StrCat(cut_.module.name, "/", number));
    return tagged;
  }

  Tensors EmitLoop(const Instruction& op) {
    const Computation& condition = cut_.module[op.as<WhileAttrs>().condition];
    const Computation& body = cut_.module[op.as<WhileAttrs>().body];
    Dims held = HeldHere(cut_.needs.Holders(op.as<WhileAttrs>().body));
    const Mirror& mirror = *cut_.needs.MirrorOf(op);
    Tensor loop = RebuildWhile(
        builder_, Tagged(op), Gather(op.operands[0], held),
        [&](Builder& b, const Tensors& state) {
          return Projection(cut_, place_, b, condition, Scatter(state, held)).Value(condition.root);
        },
        [&](Builder& b, Tensors state) {
          Projection trip(cut_, place_, b, body, Scatter(state, held));
          for (size_t i = 0; i < held.size(); ++i) {
            if (mirror.results[held[i]].is_set()) state[i] = trip.Gather(body.root, {held[i]})[0];
          }
          return MakeTuple(b, state);
        });
    return Scatter(Untuple(loop), held);
  }

  Tensors EmitBranches(const Instruction& op, const Mirror& mirror) {
    std::vector<ComputationId> branches = op.Callees();
    Dims results = Sequence(0, std::ssize(mirror.results));
    std::erase_if(results, [&](int64_t i) { return mirror.results[i] != place_; });
    std::vector<Dims> held;
    std::vector<Tensors> operands;
    for (size_t i = 0; i < branches.size(); ++i) {
      held.push_back(HeldHere(cut_.needs.Holders(branches[i])));
      operands.push_back(Gather(op.operands[i + 1], held[i]));
    }
    Tensor conditional = RebuildConditional(
        Tagged(op), Value(op.operands[0]), operands, [&](int64_t i, Builder& b, const Tensors& in) {
          const Computation& branch = cut_.module[branches[i]];
          Projection taken(cut_, place_, b, branch, Scatter(in, held[i]));
          return MakeTuple(b, taken.Gather(branch.root, results));
        });
    return Scatter(Untuple(conditional), results);
  }

  Cut& cut_;
  Place place_;
  Builder& builder_;
  const Computation& source_;
  Tensors values_;                      // Invalid until computed or received.
  std::map<InstId, Tensors> elements_;  // Of the parameter and of the mirrors.
};

Part BuildPart(Cut& cut, Place place) {
  const Computation& entry = cut.module.entry();
  Builder builder(cut.module, entry.name);
  Projection projection(cut, place, builder, entry);
  ComputationId part_entry =
      builder.Finish(place == cut.home ? projection.Value(entry.root) : MakeTuple(builder, {}));
  Module part = cut.module;
  part.entry_id = part_entry;
  RemoveDeadComputations(part);
  if (place != cut.home) {
    part.aliases.clear();
    part.donors.clear();
    part.other_attributes.clear();
  }
  for (Computation& computation : part.computations) {
    computation.execution_thread.clear();
    RemoveDeadInstructions(part, computation);
    for (Instruction& op : computation.instructions) op.requested = op.assigned = {};
  }
  return {place, std::move(part)};
}

}  // namespace

std::vector<Part> PartitionModule(Module& module, const Placement& placement,
                                  int64_t& next_channel_id, std::vector<std::string>& warnings) {
  Cut cut{module, placement.home, Needs(module, placement), next_channel_id};
  if (cut.needs.crossings() >= kManyCrossings) {
    std::string message = absl::StrFormat(
        "goes to another place inside a loop; values cross %.0f times a run, which will be slow",
        cut.needs.crossings());
    warnings.push_back(DiagnoseInstruction(*cut.needs.busiest(), "warning", message)
                           .Hint("run the whole loop in one place, or move this work out of it")
                           .text());
  }
  std::vector<Part> parts = {BuildPart(cut, placement.home)};
  for (Place place : placement.places) {
    if (place != placement.home) parts.push_back(BuildPart(cut, place));
  }
  return parts;
}

}  // namespace xjitc
