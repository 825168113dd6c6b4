#include "passes/loops/sum_products_early.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/disjoint_sets.h"
#include "passes/common/region_copier.h"

namespace xjitc {
namespace {

// The copies of a smaller matrix run well with the batch along the lanes.
constexpr int64_t kMinMatrixElements = 256;

// An instruction, or an element of a split tuple's owner.
struct Flow {
  RegionOp site;
  int64_t element = -1;

  auto operator<=>(const Flow&) const = default;
};

const Dims& DimensionsOf(const Instruction& op) { return op.as<DimensionsAttrs>().dimensions; }

Dims Sorted(Dims dimensions) {
  std::ranges::sort(dimensions);
  return dimensions;
}

bool IsZero(const Computation& region, InstId id) {
  const Instruction& op = region[id];
  if (op.opcode == kBroadcast) return IsZero(region, op.operands[0]);
  return op.opcode == kConstant && op.shape.element_count() == 1 &&
         op.as<ConstantAttrs>().literal.GetDouble(0) == 0;
}

bool IsSum(const Module& module, const Computation& region, const Instruction& op) {
  return op.opcode == kReduce && op.shape.is_array() && IsFloat(op.shape.type) &&
         IsZero(region, op.operands[1]) &&
         MatchCombiner(module[op.as<ReduceAttrs>().to_apply]) == kAdd;
}

// The dimensions that both factors have, if `op` is a batch of matrix or outer products.
std::optional<Dims> BatchOfProduct(const Computation& region, const Instruction& op) {
  if (op.opcode == kDot) return Sequence(0, std::ssize(op.as<DotAttrs>().lhs_batch_dims));
  auto is_broadcast = [&](InstId id) { return region[id].opcode == kBroadcast; };
  if (op.opcode != kMultiply || !std::ranges::all_of(op.operands, is_broadcast))
    return std::nullopt;
  const Dims& left = DimensionsOf(region[op.operands[0]]);
  const Dims& right = DimensionsOf(region[op.operands[1]]);
  Dims both;
  for (int64_t d : left) {
    if (Contains(right, d)) both.push_back(d);
  }
  return both.size() < std::min(left.size(), right.size()) ? std::optional(both) : std::nullopt;
}

// Finds the values that are worth replacing by their sums.
class SumFinder {
 public:
  SumFinder(const Module& module, const RegionEdges& edges, const std::vector<Region>& regions)
      : module_(module), edges_(edges) {
    std::vector<Flow> flows;
    for (const Region& region : regions) {
      const Computation& computation = module[region.id];
      if (!edges.GivesSplit(region)) Want({{region.id, computation.root}}, {});
      for (InstId id : computation.ids()) Seed({region.id, id}, flows);
    }
    Settle();
    for (const Flow& flow : flows) {
      if (!wanted_.contains(flow)) Want(flow, {});  // What is dead keeps its shape.
    }
    Settle();
  }

  // The dimensions that each is summed over.
  std::map<Flow, Dims> Find() const {
    std::map<Flow, int64_t> numbers;
    auto number = [&](Flow flow) {
      return numbers.try_emplace(flow, numbers.size()).first->second;
    };
    DisjointSets sums;
    Dims with_products, with_others;
    for (const auto& [flow, summed] : wanted_) {
      if (!IsPartialSum(flow)) continue;
      for (const auto& [term, dimensions] : Terms(flow, summed)) {
        if (IsPartialSum(term)) {
          sums.Merge(number(flow), number(term));
        } else if (!IsZero(module_[term.site.region], term.site.id)) {
          (IsLargeProduct(term, dimensions) ? with_products : with_others).push_back(number(flow));
        }
      }
    }
    std::set<int64_t> chosen;
    for (int64_t part : with_products) chosen.insert(sums.Find(part));
    for (int64_t part : with_others) chosen.erase(sums.Find(part));
    std::map<Flow, Dims> found;
    for (const auto& [flow, part] : numbers) {
      if (chosen.contains(sums.Find(part))) found[flow] = wanted_.at(flow);
    }
    return found;
  }

 private:
  // States what `site` wants whatever is wanted of it, and lists its values in `flows`.
  void Seed(RegionOp site, std::vector<Flow>& flows) {
    const Instruction& op = edges_[site];
    auto operand = [&](int i) { return Flow{{site.region, op.operands[i]}}; };
    if (edges_.IsSplit(site)) {
      if (op.opcode == kConditional) Want(operand(0), {});
      for (int64_t i = 0; i < std::ssize(op.shape.elements); ++i)
        flows.push_back({edges_.Owner(site), i});
    } else if (IsSum(module_, module_[site.region], op)) {
      Want(operand(0), Sorted(op.as<ReduceAttrs>().dimensions));
    } else if (!Terms({site}, {}).empty()) {
      if (op.opcode != kMakeTuple) flows.push_back({site});
    } else {
      for (InstId id : op.operands) Want({{site.region, id}}, {});
    }
  }

  // What `flow` is made of, if its sum over `summed` can be had from theirs. Each comes with its
  // own numbers for those dimensions.
  std::vector<std::pair<Flow, Dims>> Terms(Flow flow, const Dims& summed) const {
    std::vector<std::pair<Flow, Dims>> terms;
    const Instruction& op = edges_[flow.site];
    auto operand = [&](int i) { return RegionOp{flow.site.region, op.operands[i]}; };
    if (flow.element >= 0) {
      for (RegionOp source : edges_.Sources(flow.site, flow.element))
        terms.push_back({{source}, summed});
    } else if (edges_.IsSplit(flow.site)) {
      for (int64_t i = 0; i < std::ssize(op.shape.elements); ++i)
        terms.push_back({{edges_.Owner(flow.site), i}, {}});
    } else if (op.opcode == kGetTupleElement && edges_.IsSplit(operand(0))) {
      terms.push_back({{edges_.Owner(operand(0)), op.as<TupleIndexAttrs>().index}, summed});
    } else if (op.opcode == kTranspose) {
      terms.push_back({{operand(0)}, Sorted(Pick(DimensionsOf(op), summed))});
    } else if (op.opcode == kAdd || op.opcode == kMakeTuple) {
      for (InstId id : op.operands) terms.push_back({{{flow.site.region, id}}, summed});
    }
    return terms;
  }

  void Want(Flow flow, const Dims& summed) {
    auto [known, is_new] = wanted_.try_emplace(flow, summed);
    if (!is_new && (known->second.empty() || known->second == summed)) return;
    if (!is_new) known->second.clear();
    pending_.push_back(flow);
  }

  void Settle() {
    while (!pending_.empty()) {
      Flow flow = pending_.back();
      pending_.pop_back();
      for (const auto& [term, summed] : Terms(flow, wanted_[flow])) Want(term, summed);
    }
  }

  bool IsPartialSum(Flow flow) const {
    return !wanted_.at(flow).empty() && !Terms(flow, {}).empty();
  }

  bool IsLargeProduct(Flow flow, const Dims& summed) const {
    const Instruction& op = edges_[flow.site];
    std::optional<Dims> batch = BatchOfProduct(module_[flow.site.region], op);
    return batch && !wanted_.at(flow).empty() &&
           std::ranges::all_of(summed, [&](int64_t d) { return Contains(*batch, d); }) &&
           op.shape.element_count() >= kMinMatrixElements * Product(Pick(op.shape.dims, *batch));
  }

  const Module& module_;
  const RegionEdges& edges_;
  // The dimensions over which all its readers sum each value. None stands for the whole value.
  std::map<Flow, Dims> wanted_;
  std::vector<Flow> pending_;
};

// sum(broadcast(x) * broadcast(y)) => dot(x, y)
Tensor SumOuterProducts(Tensor product, const Dims& summed) {
  const Dims& left = DimensionsOf(product.operand(0).instruction());
  const Dims& right = DimensionsOf(product.operand(1).instruction());
  DotAttrs attrs = {.operand_precision = {Precision::kHighest, Precision::kHighest}};
  Dims batch, rows;
  for (int64_t d : left) {
    if (!Contains(right, d)) {
      rows.push_back(d);
      continue;
    }
    bool is_summed = Contains(summed, d);
    (is_summed ? attrs.lhs_contracting_dims : attrs.lhs_batch_dims).push_back(IndexOf(left, d));
    (is_summed ? attrs.rhs_contracting_dims : attrs.rhs_batch_dims).push_back(IndexOf(right, d));
    if (!is_summed) batch.push_back(d);
  }
  Dims kept = Complement(summed, product.rank());
  Dims landed = Join(batch, rows);
  std::ranges::copy_if(right, std::back_inserter(landed),
                       [&](int64_t d) { return !Contains(left, d); });
  for (int64_t& d : landed) d = IndexOf(kept, d);
  return Broadcast(Dot(product.operand(0).operand(0), product.operand(1).operand(0), attrs),
                   Pick(product.dims(), kept), landed);
}

// Copies one region, with sums in place of the values that were found.
class SumWriter : public RegionCopier {
 public:
  SumWriter(Module& module, const RegionEdges& edges, const std::map<Flow, Dims>& sums,
            const Region& region)
      : RegionCopier(module, edges, region), sums_(sums) {}

 private:
  Dims SummedOf(Flow flow) const { return sums_.contains(flow) ? sums_.at(flow) : Dims(); }
  bool IsSummed(InstId id) const { return sums_.contains({site(id)}); }

  Tensor Summed(InstId id, const Dims& summed) const {
    if (summed.empty() || IsSummed(id)) return value(id);
    return value(id).opcode() == kMultiply ? SumOuterProducts(value(id), summed)
                                           : Reduce(kAdd, value(id), summed);
  }

  Shape ElementShape(RegionOp owner, int64_t element) const override {
    Shape whole = RegionCopier::ElementShape(owner, element);
    Dims summed = SummedOf({owner, element});
    if (summed.empty()) return whole;
    return Shape::Array(whole.type, Pick(whole.dims, Complement(summed, whole.rank())));
  }

  Tensor ElementValue(RegionOp owner, int64_t element, InstId source) override {
    return Summed(source, SummedOf({owner, element}));
  }

  Tensor CopyPlain(InstId id, const Tensors& operands) override {
    const Instruction& op = edges()[site(id)];
    if (op.opcode == kReduce && IsSummed(op.operands[0])) return operands[0] + operands[1];
    if (!IsSummed(id)) return RegionCopier::CopyPlain(id, operands);

    Dims summed = SummedOf({site(id)});
    if (op.opcode == kAdd) {
      Tensor left = Summed(op.operands[0], summed);
      return left + Summed(op.operands[1], summed);
    }
    Dims summed_before = Sorted(Pick(DimensionsOf(op), summed));
    Dims kept = Complement(summed_before, op.shape.rank());
    Dims order = Pick(DimensionsOf(op), Complement(summed, op.shape.rank()));
    for (int64_t& d : order) d = IndexOf(kept, d);
    return Transpose(Summed(op.operands[0], summed_before), order);
  }

  const std::map<Flow, Dims>& sums_;
};

}  // namespace

absl::Status SumProductsEarly(Module& module, const PassOptions& /*options*/) {
  std::vector<Region> regions = ForEachRegion(module, [](const Region&) {});
  auto has_batch_of_products = [&](const Region& region) {
    return std::ranges::any_of(module[region.id].instructions, [&](const Instruction& op) {
      return op.shape.is_array() && op.shape.element_count() > kMinMatrixElements &&
             !BatchOfProduct(module[region.id], op).value_or(Dims()).empty();
    });
  };
  if (std::ranges::none_of(regions, has_batch_of_products)) return absl::OkStatus();
  RegionEdges edges(module, regions);
  std::map<Flow, Dims> sums = SumFinder(module, edges, regions).Find();
  if (sums.empty()) return absl::OkStatus();
  std::vector<Computation> copies;
  for (const Region& region : regions)
    copies.push_back(SumWriter(module, edges, sums, region).Run());
  for (size_t i = 0; i < regions.size(); ++i) module[regions[i].id] = std::move(copies[i]);
  for (const Region& region : regions) RemoveDeadInstructions(module, module[region.id]);
  return absl::OkStatus();
}

}  // namespace xjitc
