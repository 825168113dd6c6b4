// Sums the tiles of a `PanelProduct` whose sides are both quantized.
//
// A word of the right side falls into one or more parts, each of which one instruction multiplies
// by a word of the left side. So a first step puts the left side's terms in that order. For each
// run of terms it also notes their scale and their sum, by which the bias and the zero of the right
// side are taken out again.

#pragma once

#include "codegen/cpu/cpu_kernel.h"
#include "codegen/cpu/panel_tile.h"

namespace xjitc {

class IntegerSummer {
 public:
  // Adds the first step to `kernel`.
  IntegerSummer(CpuKernel& kernel, const PanelProduct& product);

  // Row by row. The tile's first row has the number `row`.
  Values Sum(const CpuTask& task, PanelTile tile, Value row) const;

 private:
  // What the first step leaves for one run of one row.
  struct Record {
    Pointer words;
    Pointer offset;  // What cancels the bias.
    Pointer scale;
    Pointer sum;
  };

  Record Locate(const CpuTask& task, Value row, Value run) const;
  void LayOutRow(CpuTask& task, NestEvaluator at, Value row) const;
  Values Parts(Value word) const;
  Values SumRun(const CpuTask& task, const PanelTile& tile, Value row, Value run,
                Value first_word) const;

  const PanelProduct& product_;
  const Nest& nest_;
  const IntegerSums& sums_;
  ElementType type_;  // Of the totals.
  int word_axis_;
  AxisSet group_axes_;  // The reduced axes before that.
  int terms_per_word_;
  int part_count_;
  int64_t runs_per_group_;
  int64_t record_words_;
  int64_t row_words_;
  int records_ = 0;  // The temporary.
};

}  // namespace xjitc
