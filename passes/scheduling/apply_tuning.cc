#include "passes/scheduling/apply_tuning.h"

#include <algorithm>

#include "ir/kernel/print_kernel.h"
#include "llvm/Support/xxhash.h"
#include "passes/bodies/make_body.h"
#include "passes/scheduling/cpu/schedule_nest.h"
#include "passes/scheduling/make_kernel.h"

namespace xjitc {
namespace {

constexpr int kMaxTileRows = 14;
constexpr int kMaxTileVectors = 6;

bool CanFollow(const Body& body, Instruction fusion, const KernelChoices& choices,
               const Target& target) {
  fusion.backend_config = choices.ToString();
  return MakeKernel(body, fusion, target).ok();
}

// For each width, the two tallest that fit the registers. Squarer tiles load less.
std::vector<KernelChoices> RegisterTiles(const CpuTarget& cpu) {
  std::vector<KernelChoices> tiles;
  for (int vectors = 1; vectors <= kMaxTileVectors; ++vectors) {
    int most_rows = std::min((cpu.vector_registers - 1) / vectors - 1, kMaxTileRows);
    for (int rows = most_rows; rows > std::max(most_rows - 2, 0); --rows)
      tiles.push_back({.tile_rows = rows, .tile_vectors = vectors});
  }
  std::ranges::stable_sort(tiles, {}, [](const KernelChoices& tile) {
    return 1.0 / tile.tile_rows + 1.0 / tile.tile_vectors;
  });
  return tiles;
}

// With twice, half, four times and a quarter as many lanes or tiles.
std::vector<KernelChoices> Rescaled(const KernelChoices& made) {
  std::vector<KernelChoices> list;
  for (int quarters : {8, 2, 16, 1}) {
    KernelChoices& choices = list.emplace_back(made);
    choices.tiles = choices.tiles * quarters / 4;
    choices.height = choices.height * 4 / quarters;
    for (int& lanes : choices.lanes) lanes = std::max(lanes * quarters / 4, 1);
  }
  return list;
}

}  // namespace

std::string TuningKey(const Body& body) {
  return absl::StrFormat("%016x", llvm::xxh3_64bits(ToText(body)));
}

std::vector<KernelChoices> Alternatives(const Kernel& kernel, const Instruction& fusion,
                                        const Target& target) {
  const auto* schedule = std::get_if<CpuSchedule>(&kernel.schedule);
  if (schedule == nullptr) return {};
  KernelChoices made;
  if (const auto* nest = std::get_if<NestSchedule>(&schedule->work)) made = ChoicesOf(*nest);
  if (const auto* chain = std::get_if<ChainSchedule>(&schedule->work)) {
    const Tiles& tiles = chain->bands[0].tiles;
    made = tiles.length == 1 ? KernelChoices{.tiles = tiles.count()}
                             : KernelChoices{.height = tiles.height};
  }
  if (made.panels) return {};
  std::vector<KernelChoices> list;
  for (KernelChoices& choices :
       made.tile_rows > 0 || made.winograd ? RegisterTiles(target.cpu) : Rescaled(made)) {
    if (choices != made && std::ranges::count(list, choices) == 0 &&
        CanFollow(kernel.body, fusion, choices, target)) {
      list.push_back(std::move(choices));
    }
  }
  return list;
}

absl::Status ApplyTuning(Module& module, const PassOptions& options) {
  if (options.tuning.empty() || options.target.is_gpu()) return absl::OkStatus();
  KernelBodies bodies(module);
  std::vector<std::pair<Instruction*, std::string>> changes;
  for (ComputationId id : ControlComputations(module)) {
    for (Instruction& op : module[id].instructions) {
      if (op.opcode != kFusion) continue;
      const Body& body = bodies.Of(op);
      auto tuned = options.tuning.find(TuningKey(body));
      bool is_open = IsKernelWithoutChoices(op) || std::holds_alternative<ChainBody>(body.work);
      if (tuned != options.tuning.end() && is_open &&
          CanFollow(body, op, tuned->second, options.target)) {
        changes.emplace_back(&op, tuned->second.ToString());
      }
    }
  }
  for (auto& [op, choices] : changes) op->backend_config = std::move(choices);
  return absl::OkStatus();
}

}  // namespace xjitc
