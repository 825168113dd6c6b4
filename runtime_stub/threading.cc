// Gives each instance of each module a thread, and a pool if its kernels fork. The first instance
// runs on the caller's thread.

#include "runtime_stub/cpu_count.h"
#include "runtime_stub/instance.h"
#include "runtime_stub/thread.h"
#include "runtime_stub/thread_pool.h"
#include "runtime_stub/wait.h"

namespace xjitc_v2 {

struct alignas(kCacheLineBytes) ModuleThread {
  enum Command : uint8_t { kIdle, kRun, kStop };

  xjitc_context* context;
  std::atomic<Command> command;
  Waiter waiter;
  Thread thread;
};

struct ModuleThreads {
  xjitc_context* callers_context;  // Null if every instance is another process's.
  ModuleThread* threads;
  int32_t count;
  std::atomic<int32_t> running_count;
  Waiter caller;
};

namespace {

Patience PatienceIn(const xjitc_group& group) {
  return {.spin_nanoseconds = group.is_crowded ? 0 : 5'000, .yield_nanoseconds = 200'000};
}

void RunAndRetire(Instance& instance, xjitc_context& context) {
  RunContext(instance, context);
  --std::atomic_ref(instance.busy_instances);
}

void* RunModuleThread(void* argument) {
  ModuleThread& own = *static_cast<ModuleThread*>(argument);
  Instance& instance = *static_cast<Instance*>(own.context->group);
  while (true) {
    own.waiter.WaitUntil([&] { return own.command != ModuleThread::kIdle; }, PatienceIn(instance));
    if (own.command.exchange(ModuleThread::kIdle) == ModuleThread::kStop) return nullptr;
    RunAndRetire(instance, *own.context);
    if (--instance.module_threads->running_count == 0) instance.module_threads->caller.Wake();
  }
}

void CommandAll(ModuleThreads& all, ModuleThread::Command command, int32_t own_cpu = kUnknownCpu) {
  for (int32_t i = 0; i < all.count; ++i) {
    ModuleThread& other = all.threads[i];
    other.command = command;
    if (own_cpu != kUnknownCpu && other.waiter.is_asleep()) {
      other.thread.WakeAwayFrom(own_cpu, other.waiter);
    } else {
      other.waiter.Wake();
    }
  }
}

bool StartContext(Instance& instance, xjitc_context& context) {
  int32_t threads = ThreadsOf(*context.description->module, instance.options.threads);
  if (threads > 1 && !StartThreadPool(instance, context, threads)) return false;
  ModuleThreads& all = *instance.module_threads;
  if (!all.callers_context) {
    all.callers_context = &context;
    return true;
  }
  ModuleThread& added = all.threads[all.count++];
  added.context = &context;
  return added.thread.Start(instance, RunModuleThread, &added);
}

bool Start(Instance& instance) {
  int64_t count = instance.description->instance_count;
  instance.module_threads = nullptr;
  for (int64_t i = 0; i < count; ++i) instance.contexts[i].thread_pool = nullptr;
  auto* all = instance.Allocate<ModuleThreads>(1);
  auto* threads = instance.Allocate<ModuleThread>(count);
  if (!all || !threads) return false;
  all->threads = threads;
  instance.module_threads = all;
  for (int64_t i = 0; i < count; ++i) {
    xjitc_context& context = instance.contexts[i];
    if (!context.is_remote && !StartContext(instance, context)) return false;
  }
  return true;
}

void Stop(Instance& instance) {
  ModuleThreads* all = instance.module_threads;
  if (!all) return;
  CommandAll(*all, ModuleThread::kStop);
  for (int32_t i = 0; i < all->count; ++i) all->threads[i].thread.Join();
  for (int64_t i = 0; i < instance.description->instance_count; ++i) {
    StopThreadPool(instance.contexts[i]);
  }
}

void RunContexts(Instance& instance) {
  ModuleThreads& all = *instance.module_threads;
  if (!all.callers_context) return;
  std::atomic_ref(instance.busy_instances) = all.count + 1;
  all.running_count = all.count;
  CommandAll(all, ModuleThread::kRun, CpuToKeepFree(instance, all.count + 1));
  RunAndRetire(instance, *all.callers_context);
  all.caller.WaitUntil([&] { return all.running_count == 0; }, PatienceIn(instance));
}

}  // namespace

extern "C" const xjitc_threading xjitc_v2_threading = {
    .available_cpus = AvailableCpus, .start = Start, .stop = Stop, .run_contexts = RunContexts};

}  // namespace xjitc_v2
