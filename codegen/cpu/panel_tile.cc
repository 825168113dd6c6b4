#include "codegen/cpu/panel_tile.h"

namespace xjitc {
namespace {

// Enough to cover the latency of memory at one core's bandwidth.
constexpr int64_t kPrefetchedBytes = 2048;

}  // namespace

PanelTile PanelTile::At(int axis, Value coordinate) const {
  PanelTile tile = *this;
  for (auto [side, hoisted] :
       {std::pair(&tile.rows, &hoisted_left), {&tile.vectors, &hoisted_right}}) {
    for (NestEvaluator& at : *side) {
      at.Bind(axis, coordinate);
      at.Hoist(*hoisted);
    }
  }
  return tile;
}

void PanelTile::Prefetch(int64_t bytes_per_trip) const {
  NestEvaluator at = vectors[0];
  const Node& load = at.nest()[product->streamed_load];
  for (int axis : at.nest().List(load.axes)) {
    if (!at.coordinate(axis).valid()) at.Bind(axis, at.emitter().Index(0));
  }
  Pointer ahead = (at.operand(load.number) + at.Offset(load.index)).As(kU8) + kPrefetchedBytes;
  for (int64_t i = 0; i < bytes_per_trip; i += kCacheLineBytes) (ahead + i).Prefetch(1);
}

}  // namespace xjitc
