// Makes and destroys instances. All that can fail for want of memory, threads, callbacks or CPU
// features fails here, so that a run has nothing left to ask for.

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime_stub/cpu_features.h"
#include "runtime_stub/instance.h"

namespace xjitc_v2 {

// The start of an allocation.
struct alignas(kAlignment) Block {
  Block* next;
};

void* Instance::Allocate(int64_t size_bytes) {
  int64_t total_bytes = sizeof(Block) + RoundUp(size_bytes, kAlignment);
  auto* block = static_cast<Block*>(std::aligned_alloc(kAlignment, total_bytes));
  if (!block) {
    xjitc_v2_fail(this, XJITC_OUT_OF_RESOURCES, "out of memory");
    return nullptr;
  }
  std::memset(block, 0, total_bytes);
  block->next = blocks;
  blocks = block;
  return block + 1;
}

bool ReadSizedStruct(const void* given_or_null, void* complete, size_t complete_size) {
  std::memset(complete, 0, complete_size);
  if (!given_or_null) return true;
  size_t size = *static_cast<const size_t*>(given_or_null);
  std::memcpy(complete, given_or_null, size < complete_size ? size : complete_size);
  for (size_t i = complete_size; i < size; ++i) {
    if (static_cast<const char*>(given_or_null)[i] != 0) return false;
  }
  return size >= sizeof(size_t);
}

namespace {

// The best version of the program that this CPU can run, or else the last.
const xjitc_description& ChooseVersion(const xjitc_program& program) {
  const auto* description = static_cast<const xjitc_description*>(program.data);
  while (description->fallback && FindMissingFeature(description->cpu_features)) {
    description = description->fallback;
  }
  return *description;
}

int32_t ChooseThreads(const xjitc_description& description, int32_t requested) {
  if (!description.threading) return 1;
  int32_t threads = requested > 0 ? requested : description.threading->available_cpus();
  bool is_limited = description.threads > 0 && description.threads < threads;
  return is_limited ? static_cast<int32_t>(description.threads) : threads;
}

// A context has its arena, and then the scratch of each of its threads.
int64_t ContextBytes(const xjitc_description& description, int64_t index, int32_t threads) {
  const xjitc_module& module = *description.instances[index].module;
  return module.arena_bytes + ThreadsOf(module, threads) * description.thread_scratch_bytes;
}

// With room for a guard, and to align it.
int64_t TotalArenaBytes(const xjitc_description& description, int32_t threads) {
  int64_t total = 2 * kAlignment;
  for (int64_t i = 0; i < description.instance_count; ++i) {
    total += ContextBytes(description, i, threads);
  }
  for (int64_t i = 0; i < description.staged_argument_count; ++i) {
    total += RoundUp(description.arguments[description.staged_arguments[i]].size_bytes, kAlignment);
  }
  return total;
}

char* AlignUp(void* address, int64_t alignment) {
  return static_cast<char*>(address) + (-reinterpret_cast<uintptr_t>(address) & (alignment - 1));
}

// Huge pages spare a large arena most misses of the TLB, and spread it evenly over the caches.
char* MapArena(Instance& instance, int64_t size_bytes) {
  constexpr int64_t kHugePageBytes = 2 << 20;
  bool is_large = size_bytes >= kHugePageBytes / 8;
  instance.mapping_bytes =
      is_large ? RoundUp(size_bytes, kHugePageBytes) + kHugePageBytes : size_bytes;
  void* mapping = mmap(nullptr, instance.mapping_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    xjitc_v2_fail(&instance, XJITC_OUT_OF_RESOURCES, "no memory for an arena of %ld bytes",
                  size_bytes);
    return nullptr;
  }
  instance.mapping = mapping;
  if (!is_large) return static_cast<char*>(mapping);
  madvise(mapping, instance.mapping_bytes, MADV_HUGEPAGE);
  return AlignUp(mapping, kHugePageBytes);
}

char* GetArena(Instance& instance) {
  xjitc_options& options = instance.options;
  int64_t size_bytes = TotalArenaBytes(*instance.description, options.threads);
  if (!options.arena) return MapArena(instance, size_bytes);
  if (options.arena_bytes < size_bytes) {
    xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "the arena has %zu bytes, but needs %ld",
                  options.arena_bytes, size_bytes);
    return nullptr;
  }
  options.arena_bytes = size_bytes;  // The rest is still the caller's.
  char* start = AlignUp(options.arena, kAlignment);
  instance.arena_guard = reinterpret_cast<uint64_t*>(start);
  return start + kAlignment;
}

bool ReadOptions(Instance& instance, const xjitc_options* given) {
  xjitc_options& options = instance.options;
  if (!ReadSizedStruct(given, &options, sizeof(options)) || options.threads < 0) {
    return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT,
                          "the options need their size, no unknown fields and no negative threads");
  }
  options.threads = ChooseThreads(*instance.description, options.threads);
  if (!options.visible_devices) options.visible_devices = instance.description->visible_devices;
  return true;
}

bool CheckCpu(Instance& instance) {
  const xjitc_description& description = *instance.description;
  const char* missing = FindMissingFeature(description.cpu_features);
  return !missing ||
         !xjitc_v2_fail(&instance, XJITC_UNSUPPORTED,
                        "%s was compiled for %s, and this CPU lacks %.*s; compile it with an older "
                        "--cpu",
                        description.name, description.cpu,
                        static_cast<int>(std::strlen(missing) - 2), missing + 1);
}

bool FindCallbacks(Instance& instance) {
  const xjitc_description& description = *instance.description;
  auto* found = instance.Allocate<xjitc_callback>(description.callback_count);
  if (!found) return false;
  for (int64_t i = 0; i < description.callback_count; ++i) {
    auto [name, origin, is_required] = description.callbacks[i];
    found[i].name = name;
    for (size_t j = 0; instance.options.callbacks && j < instance.options.callback_count; ++j) {
      const xjitc_callback& given = instance.options.callbacks[j];
      if (given.name && std::strcmp(given.name, name) == 0) {
        found[i] = {name, given.function, given.user_data};
      }
    }
    if (!found[i].function && is_required) {
      return !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT,
                            "%s needs the callback \"%s\", which xjitc_options.callbacks lacks%s%s",
                            description.name, name, *origin ? "; it comes from " : "", origin);
    }
  }
  instance.callbacks = found;
  return true;
}

bool CheckCustomCalls(Instance& instance) {
  auto* check = instance.description->check_custom_calls;
  return !check || check(&instance) == XJITC_OK;
}

bool MarkProcess(Instance& instance) {
  const xjitc_description& description = *instance.description;
  bool is_only_memory = description.instance_count == 1 && instance.options.threads == 1 &&
                        !description.parts[XJITC_PART_DEVICE];
  return is_only_memory || instance.process.Create() ||
         !xjitc_v2_fail(&instance, XJITC_OUT_OF_RESOURCES, "out of memory");
}

bool CreateContexts(Instance& instance) {
  const xjitc_description& description = *instance.description;
  instance.contexts = instance.Allocate<xjitc_context>(description.instance_count);
  instance.bound = instance.Allocate<BoundBuffers>(description.instance_count);
  char* arena = GetArena(instance);
  for (int64_t i = 0; instance.status == XJITC_OK && i < description.instance_count; ++i) {
    const xjitc_module_instance& described = description.instances[i];
    const xjitc_module& module = *described.module;
    instance.bound[i] = {instance.Allocate<const void*>(module.argument_count),
                         instance.Allocate<void*>(module.result_count),
                         instance.Allocate<uint64_t>(module.argument_count)};
    xjitc_context& context = instance.contexts[i];
    context.arena = arena;
    context.thread_scratch = arena + module.arena_bytes;
    context.replica = static_cast<int32_t>(described.replica);
    context.partition = static_cast<int32_t>(described.partition);
    context.argument_stamps = instance.bound[i].argument_stamps;
    if (module.profiled_kernel_count > 0) {
      context.profile.calls = instance.Allocate<int64_t>(module.profiled_kernel_count);
    }
    context.group = &instance;
    context.description = &described;
    arena += ContextBytes(description, i, instance.options.threads);
  }
  instance.staging = arena;
  instance.staged_table =
      instance.Allocate<const void*>(description.argument_count + description.supplied_count);
  return instance.status == XJITC_OK;
}

bool CreateSupplies(Instance& instance) {
  const xjitc_description& description = *instance.description;
  if (description.supplied_count == 0) return true;
  int64_t count = description.argument_count + description.supplied_count;
  instance.all_arguments = instance.Allocate<const void*>(count);
  instance.all_on_device = instance.Allocate<uint8_t>(count);
  return instance.status == XJITC_OK &&
         (!description.weights || description.weights->functions->open(instance)) &&
         (!description.sizes || description.sizes->functions->create(instance));
}

bool IsIdentity(const xjitc_binding* bindings, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (bindings[i].index != i || bindings[i].offset != 0) return false;
  }
  return true;
}

bool IsDirect(const Instance& instance) {
  const xjitc_description& description = *instance.description;
  for (const xjitc_part* part : description.parts) {
    if (part) return false;
  }
  if (description.instance_count != 1 || instance.contexts[0].profile.calls) return false;
  const xjitc_module_instance& only = description.instances[0];
  return IsIdentity(only.arguments, only.module->argument_count) &&
         IsIdentity(only.results, only.module->result_count);
}

bool StartParts(Instance& instance) {
  const xjitc_description& description = *instance.description;
  instance.is_crowded = description.instance_count > instance.options.threads;
  for (const xjitc_part* part : description.parts) {
    if (part && part->spread && part->spread(&instance) != XJITC_OK) return false;
  }
  for (const xjitc_part* part : description.parts) {
    ++instance.started_part_count;
    if (int32_t status = part ? part->create(&instance) : XJITC_OK) {
      return !xjitc_v2_fail(&instance, status, "a part of the runtime did not start");
    }
  }
  return true;
}

// A part may find that another process has failed, and must tell the others if this one has.
bool EndCreate(Instance& instance) {
  int32_t status = instance.status;
  for (const xjitc_part* part : instance.description->parts) {
    if (part && part->end_create) status = part->end_create(&instance, status);
  }
  return status == XJITC_OK;
}

}  // namespace

int Create(const xjitc_program* program, const xjitc_options* options, xjitc_instance** result,
           xjitc_message* error) {
  auto* instance = static_cast<Instance*>(std::calloc(1, sizeof(Instance)));
  if (!instance) {
    std::strcpy(error->text, "out of memory");
    return XJITC_OUT_OF_RESOURCES;
  }
  auto* handle = reinterpret_cast<xjitc_instance*>(instance);
  instance->functions = program->functions;
  instance->description = &ChooseVersion(*program);
  const xjitc_threading* threading = instance->description->threading;
  bool is_made = CheckCpu(*instance) && ReadOptions(*instance, options) &&
                 FindCallbacks(*instance) && CheckCustomCalls(*instance) &&
                 MarkProcess(*instance) && instance->buffers.Create(*instance) &&
                 CreateContexts(*instance) && CreateSupplies(*instance) && StartParts(*instance) &&
                 (!threading || threading->start(*instance));
  if (EndCreate(*instance) && is_made) {
    instance->is_direct = IsDirect(*instance);
    instance->busy_instances = 1;
    *result = handle;
    return XJITC_OK;
  }
  int status = instance->status;
  *error = instance->error;
  Free(*instance);
  return status;
}

bool AdoptAfterFork(Instance& instance) {
  const xjitc_description& description = *instance.description;
  if (instance.is_tied_to_process) {
    return !xjitc_v2_fail(
        &instance, XJITC_UNSUPPORTED,
        "this instance of %s uses a GPU or MPI, which do not survive a fork; fork "
        "before creating it",
        description.name);
  }
  if (instance.options.pool_run) {  // The threads of the caller's pool are gone too.
    instance.options.pool_run = nullptr;
    instance.options.threads = 1;
    instance.is_crowded = description.instance_count > 1;
  }
  if (!description.threading->start(instance)) {
    description.threading->stop(instance);
    return false;
  }
  instance.process.MoveHere();
  return true;
}

void Free(Instance& instance) {
  const xjitc_description& description = *instance.description;
  bool is_inherited = instance.process.IsInherited();
  if (description.threading && !is_inherited) description.threading->stop(instance);
  int part_count = is_inherited && instance.is_tied_to_process ? 0 : instance.started_part_count;
  for (int slot = part_count; slot-- > 0;) {
    if (description.parts[slot]) description.parts[slot]->destroy(&instance);
  }
  if (instance.weights) description.weights->functions->close(instance);
  if (instance.padding) description.sizes->functions->destroy(instance);
  instance.buffers.Destroy();
  instance.process.Destroy();
  if (instance.mapping) munmap(instance.mapping, instance.mapping_bytes);
  while (Block* block = instance.blocks) {
    instance.blocks = block->next;
    std::free(block);
  }
  std::free(&instance);
}

// A call in progress may be this thread's own, so it is left to free the instance when it ends.
void Destroy(xjitc_instance* handle) {
  Instance& instance = *reinterpret_cast<Instance*>(handle);
  if (instance.use.exchange(Instance::Use::kDestroyed) == Instance::Use::kIdle) Free(instance);
}

size_t ArenaBytes(const xjitc_program* program, const xjitc_options* options) {
  xjitc_options complete;
  ReadSizedStruct(options, &complete, sizeof(complete));
  const xjitc_description& description = ChooseVersion(*program);
  return TotalArenaBytes(description, ChooseThreads(description, complete.threads));
}

}  // namespace xjitc_v2
