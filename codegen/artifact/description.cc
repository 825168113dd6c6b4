#include "codegen/artifact/description.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/artifact/describe_supplies.h"
#include "codegen/artifact/names.h"
#include "codegen/artifact/tables.h"
#include "codegen/host/api_types.h"

namespace xjitc {
namespace {

using Address = ObjectBuilder::Address;

constexpr std::pair<xjitc_part_slot, const char*> kParts[] = {{XJITC_PART_DEVICE, "cuda"},
                                                              {XJITC_PART_COMM, "comm"}};

// Unused bytes after a thread's scratch. A core that reads at a long stride, as an FFT does, has
// its prefetcher run this far past the end, which would take lines from the next thread.
constexpr int64_t kScratchGapBytes = 64 << 10;

int64_t Aligned(int64_t size_bytes) { return (size_bytes + 63) / 64 * 64; }

// An instance's arena goes on with room for each result that it discards.
int64_t ArenaBytes(const PlannedModule& planned, const EmittedModule& emitted) {
  int64_t size_bytes = Aligned(emitted.arena_bytes);
  for (const Binding& result : planned.results) {
    if (Contains(result.offsets, Binding::kDiscarded)) size_bytes += Aligned(result.size_bytes);
  }
  return size_bytes;
}

// ",avx2,fma," for "+avx2,-gfni,+fma".
std::string RequiredFeatures(const CpuTarget& cpu) {
  std::string list = ",";
  for (absl::string_view feature : absl::StrSplit(cpu.features, ',')) {
    if (absl::ConsumePrefix(&feature, "+")) absl::StrAppend(&list, feature, ",");
  }
  return list;
}

class Describer {
 public:
  Describer(const CompiledProgram& program, const CompiledEntry& entry,
            std::deque<ObjectBuilder>& objects)
      : program_(program),
        entry_(entry),
        plan_(entry.plan),
        external_(entry.external),
        objects_(objects),
        object_(objects.front()) {}

  void Describe() {
    Table<xjitc_description> descriptions(object_, entry_.versions.size());
    DescribeSignature(descriptions);
    for (size_t i = 0; i < entry_.versions.size(); ++i) DescribeVersion(descriptions, i);

    Table<xjitc_program> handle(object_, 1);
    handle[0].abi_version = XJITC_ABI_VERSION;
    handle.Point(handle[0].functions, object_.Find(XJITC_SYMBOL_PREFIX "functions"));
    handle.Point(handle[0].data, descriptions.address());
    for (const std::string& symbol :
         {ProgramSymbol(entry_.name), SignedProgramSymbol(entry_.name, plan_)}) {
      object_.Define(symbol, handle.address(), sizeof(xjitc_program),
                     ObjectBuilder::Visibility::kExported);
    }
  }

 private:
  // `own` and `other` are the two ends of an alias.
  Address Arrays(const std::vector<PlannedArray>& arrays, int64_t PlannedAlias::* own,
                 int64_t PlannedAlias::* other) {
    Table<xjitc_array> table(object_, arrays.size());
    for (size_t i = 0; i < arrays.size(); ++i) {
      const Shape& shape = arrays[i].shape;
      table[i] = {.type = ToApiType(shape.type),
                  .rank = static_cast<int32_t>(shape.rank()),
                  .size_bytes = shape.size_bytes(),
                  .alias = -1};
      table.Point(table[i].name, AddText(object_, arrays[i].name));
      table.Point(table[i].dims, AddValues(object_, shape.dims));
    }
    for (const PlannedAlias& alias : plan_.aliases) table[alias.*own].alias = alias.*other;
    return table.address();
  }

  Address Channels() {
    std::vector<xjitc_channel> rows;
    for (const PlannedChannel& channel : plan_.channels) {
      rows.push_back({channel.id, channel.from, channel.to, channel.shape.size_bytes()});
    }
    return AddValues(object_, rows);
  }

  Address Callbacks() {
    Table<xjitc_callback_use> table(object_, plan_.callbacks.size());
    for (size_t i = 0; i < plan_.callbacks.size(); ++i) {
      table[i].is_required = plan_.callbacks[i].is_required;
      table.Point(table[i].name, AddText(object_, plan_.callbacks[i].name));
      table.Point(table[i].origin, AddText(object_, plan_.callbacks[i].origin));
    }
    return table.address();
  }

  Address Functions(const std::vector<std::string>& symbols) {
    Table<xjitc_function*> table(object_, symbols.size());
    for (size_t i = 0; i < symbols.size(); ++i) table.Point(table[i], object_.Find(symbols[i]));
    return table.address();
  }

  // What every version has alike.
  void DescribeSignature(Table<xjitc_description>& table) {
    Dims staged;
    for (const PlannedAlias& alias : plan_.aliases) {
      if (alias.needs_copy) staged.push_back(alias.argument);
    }
    std::vector<std::string> custom_calls;
    std::ranges::set_intersection(entry_.custom_calls, external_.names,
                                  std::back_inserter(custom_calls));
    auto share = [&](auto field, Address target) {
      for (size_t i = 0; i < entry_.versions.size(); ++i) table.Point(table[i].*field, target);
    };
    using D = xjitc_description;
    share(&D::name, AddText(object_, entry_.name));
    share(&D::arguments, Arrays(plan_.arguments, &PlannedAlias::argument, &PlannedAlias::result));
    share(&D::results, Arrays(plan_.results, &PlannedAlias::result, &PlannedAlias::argument));
    share(&D::staged_arguments, AddValues(object_, staged));
    if (!custom_calls.empty()) {
      share(&D::check_custom_calls, object_.Find(XJITC_SYMBOL_PREFIX "check_custom_calls"));
    }
    if (!plan_.weight_keys.empty()) share(&D::weights, DescribeWeights(program_, plan_, object_));
    if (!plan_.sizes.empty()) share(&D::sizes, DescribeSizes(plan_, object_));
    share(&D::channels, Channels());
    share(&D::callbacks, Callbacks());
    share(&D::custom_calls, Functions(custom_calls));
    share(&D::visible_devices, AddText(object_, absl::StrJoin(plan_.visible_devices, ",")));
    for (size_t i = 0; i < entry_.versions.size(); ++i) {
      table[i] = {.argument_count = std::ssize(plan_.arguments),
                  .result_count = std::ssize(plan_.results),
                  .staged_argument_count = std::ssize(staged),
                  .module_count = std::ssize(plan_.modules),
                  .channel_count = std::ssize(plan_.channels),
                  .callback_count = std::ssize(plan_.callbacks),
                  .custom_call_count = std::ssize(custom_calls),
                  .supplied_count = std::ssize(plan_.supplied)};
      for (auto [slot, part] : kParts) {
        // Even instances that never talk can be spread over processes.
        bool can_spread = slot == XJITC_PART_COMM && plan_.InstanceCount() > 1;
        if (!external_.UsesPart(part) && !can_spread) continue;
        table.Point(table[i].parts[slot],
                    object_.Find(absl::StrCat(XJITC_SYMBOL_PREFIX, part, "_part")));
      }
    }
  }

  // The address of what the object of a module defines as `symbol`.
  Address Reach(size_t module, const std::string& symbol) {
    if (module == 0) return object_.Find(symbol);
    std::string hidden_name = absl::StrCat(entry_.name, ".", symbol);
    objects_[module].Publish(symbol, hidden_name);
    return object_.Find(hidden_name);
  }

  Address Bindings(const std::vector<Binding>& bindings, int64_t instance, int64_t spare_offset) {
    std::vector<xjitc_binding> rows;
    for (const Binding& binding : bindings) {
      if (int64_t offset = binding.offsets[instance]; offset != Binding::kDiscarded) {
        rows.push_back({binding.array, offset, binding.runs, binding.pitch});
      } else {
        rows.push_back({-1, spare_offset});
        spare_offset += Aligned(binding.size_bytes);
      }
    }
    return AddValues(object_, rows);
  }

  Address Instances(const CompiledVersion& version, Table<xjitc_module>& modules, int64_t count) {
    Table<xjitc_module_instance> table(object_, count);
    for (int64_t m = 0; m < std::ssize(plan_.modules); ++m) {
      const PlannedModule& planned = plan_.modules[m];
      int64_t spare_offset = Aligned(version.modules[m].emitted.arena_bytes);
      for (int64_t i = 0; i < planned.instance_count(); ++i) {
        xjitc_module_instance& row = table[modules[m].first_instance + i];
        row = {.replica = i / planned.partitions,
               .partition = i % planned.partitions,
               .device = planned.host ? -1 : planned.devices[i]};
        table.Point(row.module, modules.address(m));
        table.Point(row.arguments, Bindings(planned.arguments, i, spare_offset));
        table.Point(row.results, Bindings(planned.results, i, spare_offset));
      }
    }
    return table.address();
  }

  void DescribeVersion(Table<xjitc_description>& table, int64_t index) {
    const CompiledVersion& version = entry_.versions[index];
    xjitc_description& description = table[index];
    Table<xjitc_module> modules(object_, plan_.modules.size());
    bool forks = false;
    for (size_t m = 0; m < plan_.modules.size(); ++m) {
      const PlannedModule& planned = plan_.modules[m];
      const EmittedModule& emitted = version.modules[m].emitted;
      modules[m] = {.argument_count = std::ssize(planned.arguments),
                    .result_count = std::ssize(planned.results),
                    .replica_count = planned.replicas,
                    .partition_count = planned.partitions,
                    .arena_bytes = ArenaBytes(planned, emitted),
                    .device_arena_bytes = emitted.device_arena_bytes,
                    .profiled_kernel_count = entry_.is_profiled ? std::ssize(emitted.kernels) : 0,
                    .first_instance = description.instance_count,
                    .forks = emitted.forks,
                    .timed_block_count = emitted.timed_block_count,
                    .rng_stream = planned.rng_stream};
      modules.Point(modules[m].name, AddText(object_, planned.name));
      modules.Point(modules[m].function, Reach(m, emitted.entry_symbol));
      if (!planned.host && plan_.device_kind == DeviceKind::kGpu) {
        modules.Point(modules[m].gpu, Reach(m, emitted.entry_symbol + "_gpu"));
      }
      description.instance_count += planned.instance_count();
      forks |= emitted.forks;
    }
    description.threads = version.cpu.threads;
    description.thread_scratch_bytes = MeasureScratch(plan_, version).each_further_thread;
    table.Point(description.cpu, AddText(object_, version.cpu.cpu));
    table.Point(description.cpu_features, AddText(object_, RequiredFeatures(version.cpu)));
    table.Point(description.modules, modules.address());
    table.Point(description.instances, Instances(version, modules, description.instance_count));
    if (index + 1 < std::ssize(entry_.versions)) {
      table.Point(description.fallback, table.address(index + 1));
    }
    if (forks || description.instance_count > 1) {
      table.Point(description.threading, object_.Find(XJITC_SYMBOL_PREFIX "threading"));
    }
  }

  const CompiledProgram& program_;
  const CompiledEntry& entry_;
  const Plan& plan_;
  const ExternalSymbols& external_;
  std::deque<ObjectBuilder>& objects_;
  ObjectBuilder& object_;
};

}  // namespace

void DescribeEntry(const CompiledProgram& program, const CompiledEntry& entry,
                   std::deque<ObjectBuilder>& objects) {
  Describer(program, entry, objects).Describe();
}

ScratchSize MeasureScratch(const Plan& plan, const CompiledVersion& version) {
  ScratchSize size;
  for (const CompiledModule& module : version.modules) {
    int64_t used = Aligned(module.emitted.thread_scratch_bytes);
    int64_t gap = module.emitted.forks && used > 0 ? kScratchGapBytes : 0;
    size.each_further_thread = std::max(size.each_further_thread, used + gap);
  }
  for (size_t i = 0; i < plan.modules.size(); ++i) {
    const EmittedModule& emitted = version.modules[i].emitted;
    int64_t instances = plan.modules[i].instance_count();
    size.host += instances * (ArenaBytes(plan.modules[i], emitted) + size.each_further_thread);
    size.device += instances * emitted.device_arena_bytes;
  }
  for (const PlannedAlias& alias : plan.aliases) {
    if (alias.needs_copy) size.host += Aligned(plan.arguments[alias.argument].shape.size_bytes());
  }
  return size;
}

}  // namespace xjitc
