// Weighs whether a value is better stored than computed anew in each kernel that needs it.

#pragma once

#include "passes/fusion/choose_roots.h"
#include "passes/fusion/uses.h"

namespace xjitc {

class StorePolicy {
 public:
  // `roots` has its roles. It and `tracker` follow the choices as they are made.
  StorePolicy(const Computation& computation, const Machine& machine, const Roots& roots,
              const UseTracker& tracker);

  bool MustStore(InstId id, const Uses& uses) const;
  // Whether each element would cost much more if the kernel were not cut at its conditions.
  bool HasCostlyParts(InstId id) const;

 private:
  // What one element of a value costs, if nothing that leads to it is stored but what must be.
  struct Cost {
    double instructions = 0;
    // It can be finished in an anchor's kernel, so storing it is free.
    bool follows_anchor = false;
  };

  bool is_cpu() const { return machine_.architecture != Architecture::kNvidia; }
  Role role(InstId id) const { return roots_.roles[id.index]; }
  double LoadCost(InstId id) const;
  Cost EstimateCost(InstId id) const;
  double Evaluations(const Use& use, const IndexExpr& offset) const;
  bool Precedes(InstId earlier, InstId later) const;

  bool IsPaddedStencil(InstId id) const;
  bool IsCutApart(InstId id, const Use& use) const;
  bool HasFullKernel(InstId id, const Uses& uses) const;
  bool IsCheaperThanALaunch(InstId id, const Uses& uses) const;
  bool IsTransposedOften(InstId id, const Uses& uses) const;
  bool IsWidenedOften(InstId id, const Uses& uses) const;
  bool RepeatsInShortRuns(InstId id, const Uses& uses) const;
  bool GathersMany(InstId id, const Use& use, const IndexExpr& offset) const;
  bool IsShiftedAcrossRows(InstId id, const Uses& uses) const;
  bool IsTooCostlyToScatter(InstId id, const Uses& uses) const;
  bool ReadsWhatIsUpdated(InstId id, const Uses& uses) const;

  const Computation& computation_;
  const Machine& machine_;
  const Roots& roots_;
  const UseTracker& tracker_;
  std::vector<bool> expands_;
  double least_lanes_;
  std::vector<std::vector<InstId>> users_;
  std::vector<Cost> costs_;
  std::multimap<InstId, InstId> updates_;  // Each array that is updated in place, and by what.
};

}  // namespace xjitc
