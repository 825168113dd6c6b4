// Fork and join in a few transfers of cache lines.
//
// Each thread has a share: one cache line with a range of tasks and the function that runs them. A
// fork writes the shares, which their workers are watching. A thread takes tasks from the front of
// its own range, and then from the back of the others'. The join waits for tasks, never for
// threads: a worker that is asleep or has lost its core has simply taken none, and the rest finish
// without it. That is what keeps a busy machine from stalling every kernel.

#include "runtime_stub/thread_pool.h"

#include "runtime_stub/float_mode.h"
#include "runtime_stub/fork_policy.h"
#include "runtime_stub/stalls.h"
#include "runtime_stub/thread.h"
#include "runtime_stub/wait.h"

namespace xjitc_v2 {
namespace {

// An idle worker stays awake across the serial stretches of a run, and from one run to the next.
constexpr Patience kWorkerPatience = {.spin_nanoseconds = 20'000, .yield_nanoseconds = 500'000};
// The forking thread is on the critical path, so it never offers its core to another process.
constexpr Patience kJoinPatience = {.spin_nanoseconds = 200'000, .yield_nanoseconds = 0};
// How many others a worker helps. Looking at all would cost a fork time quadratic in the threads.
constexpr int32_t kNeighbourCount = 4;

struct alignas(8) TaskRange {
  uint32_t begin;
  uint32_t end;
};

enum class End : uint8_t { kFront, kBack };

// Two cache lines apart, since CPUs fetch lines in pairs.
struct alignas(kCacheLineBytes) Share {
  // Runs the tasks that it can take, and counts them.
  int64_t Drain(End end, char* scratch) {
    int64_t count = 0;
    TaskRange seen = range.load(std::memory_order_relaxed);
    while (seen.begin < seen.end) {
      TaskRange rest = seen;
      uint32_t taken = end == End::kFront ? rest.begin++ : --rest.end;
      if (!range.compare_exchange_weak(seen, rest, std::memory_order_acquire)) continue;
      // Whichever fork this task is of, it cannot end, nor `task` change, before the task does.
      task(closure, taken, scratch);
      ++count;
      seen = rest;
    }
    return count;
  }

  bool HasTasks() const {
    TaskRange seen = range.load(std::memory_order_relaxed);
    return seen.begin < seen.end;
  }

  std::atomic<TaskRange> range;
  xjitc_task_function* task;
  void* closure;
  Waiter worker;
  std::atomic<bool> is_stopping;
  std::atomic<int32_t> cpu;  // Where its worker last began to wait, or `kUnknownCpu`.

  alignas(kCacheLineBytes) struct ThreadPool* pool;
  int32_t index;
  char* scratch;
  Thread thread;
};

struct ThreadPool {
  Share* shares;  // The first is the forking thread's.
  int32_t size;

  // Tasks that workers have finished, ever. It only grows, so a fork need not touch its line.
  alignas(kCacheLineBytes) std::atomic<int64_t> finished_by_workers;
  Waiter joiner;

  // Only the forking thread uses the rest.
  alignas(kCacheLineBytes) int64_t left_to_workers;  // Ever.
  Stalls stalls;
  ForkPolicy* policies;  // Of each timed block.
  ForkPolicy* policy;    // Of the one that is under way, or null.
  int64_t policy_start;  // Since when, if it is timed.
};

// Ends a stretch of one block's own time, which leaves out the timed blocks inside it.
void ChargeBlock(ThreadPool& pool) {
  if (pool.policy && pool.policy->is_timed())
    pool.policy->AddTime(xjitc_v2_now() - pool.policy_start);
}

void EnterBlock(ThreadPool& pool, int64_t number) {
  pool.policy = number < 0 ? nullptr : &pool.policies[number];
  if (pool.policy && pool.policy->is_timed()) pool.policy_start = xjitc_v2_now();
}

void Report(ThreadPool& pool, int64_t finished) {
  if (finished == 0) return;
  pool.finished_by_workers += finished;
  pool.joiner.Wake();
}

void Work(ThreadPool& pool, int32_t index) {
  Share& own = pool.shares[index];
  Report(pool, own.Drain(End::kFront, own.scratch));
  for (int32_t step = 1; step < pool.size && step <= kNeighbourCount; ++step) {
    Report(pool, pool.shares[(index + step) % pool.size].Drain(End::kBack, own.scratch));
  }
}

void* RunWorker(void* argument) {
  Share& own = *static_cast<Share*>(argument);
  ScopedFloatMode float_mode;
  while (!own.is_stopping) {
    if (int32_t cpu = sched_getcpu(); cpu != own.cpu.load(std::memory_order_relaxed))
      own.cpu.store(cpu, std::memory_order_relaxed);
    own.worker.WaitUntil([&] { return own.HasTasks() || own.is_stopping; }, kWorkerPatience);
    Work(*own.pool, own.index);
  }
  return nullptr;
}

void WorkForCaller(void* pool, int32_t index) {
  ScopedFloatMode float_mode;
  Work(*static_cast<ThreadPool*>(pool), index);
}

// Instances that compute at the same time divide the threads.
int32_t ChooseWidth(xjitc_group& group, const ThreadPool& pool, int64_t task_count) {
  int32_t width = task_count < pool.size ? static_cast<int32_t>(task_count) : pool.size;
  int32_t busy = std::atomic_ref(group.busy_instances).load(std::memory_order_relaxed);
  int32_t share = busy > 1 ? group.options.threads / busy : width;
  return share < width ? share : width;
}

// On a busy machine a worker does least harm where the system puts it.
void WakeWorker(const ThreadPool& pool, Share& share, int32_t own_cpu) {
  bool may_collide =
      share.worker.is_asleep() || share.cpu.load(std::memory_order_relaxed) == own_cpu;
  if (own_cpu == kUnknownCpu || !may_collide || pool.stalls.WasOneRecent())
    return share.worker.Wake();
  share.cpu.store(kUnknownCpu, std::memory_order_relaxed);
  share.thread.WakeAwayFrom(own_cpu, share.worker);
}

void Fork(const xjitc_group& group, ThreadPool& pool, int32_t width, xjitc_task_function* task,
          void* closure, int64_t task_count) {
  int32_t own_cpu = CpuToKeepFree(group, width);
  auto boundary = [&](int32_t i) {
    return static_cast<uint32_t>((task_count * i + width - 1) / width);
  };
  for (int32_t i = width; i-- > 0;) {
    Share& share = pool.shares[i];
    share.task = task;
    share.closure = closure;
    share.range.store({boundary(i), boundary(i + 1)}, std::memory_order_release);
    // Without a fence a worker that falls asleep just now may miss this fork. Others then take its
    // tasks, which is rarer and cheaper than a fence on every fork.
    WakeWorker(pool, share, own_cpu);
  }
}

void HelpAndJoin(ThreadPool& pool, int32_t width, int64_t task_count) {
  char* scratch = pool.shares[0].scratch;
  int64_t left = task_count - pool.shares[0].Drain(End::kFront, scratch);
  for (int32_t i = 1; i < width; ++i) left -= pool.shares[i].Drain(End::kBack, scratch);
  int64_t awaited = pool.left_to_workers += left;
  auto is_done = [&] { return pool.finished_by_workers == awaited; };
  if (SpinUntil(is_done, kJoinPatience)) return;
  int64_t start = xjitc_v2_now();
  pool.joiner.WaitUntil(is_done, {});
  pool.stalls.NoteSleep(start, xjitc_v2_now(), pool.policy && pool.policy->is_light());
}

void RunOnThreads(xjitc_context* context, int32_t width, xjitc_task_function* task, void* closure,
                  int64_t task_count) {
  if (width <= 1) {
    for (int64_t i = 0; i < task_count; ++i) task(closure, i, context->thread_scratch);
    return;
  }
  xjitc_group& group = *context->group;
  auto* pool = static_cast<ThreadPool*>(context->thread_pool);
  Fork(group, *pool, width, task, closure, task_count);
  if (group.options.pool_run) {
    group.options.pool_run(group.options.pool, WorkForCaller, pool, width);
  } else {
    HelpAndJoin(*pool, width, task_count);
  }
}

void RunTasks(xjitc_context* context, xjitc_task_function* task, void* closure,
              int64_t task_count) {
  auto* pool = static_cast<ThreadPool*>(context->thread_pool);
  ForkPolicy* policy = pool ? pool->policy : nullptr;
  // One stall undoes what many light forks gain.
  bool shares = policy ? policy->shares() && !(policy->is_light() && pool->stalls.AreFrequent())
                       : pool != nullptr;
  int32_t width = shares ? ChooseWidth(*context->group, *pool, task_count) : 1;
  if (!policy || !policy->is_timed())
    return RunOnThreads(context, width, task, closure, task_count);
  int64_t left_before = pool->left_to_workers;
  int64_t start = xjitc_v2_now();
  RunOnThreads(context, width, task, closure, task_count);
  policy->AddFork(width * (xjitc_v2_now() - start), pool->left_to_workers > left_before);
}

void TimeTasks(xjitc_context* context, xjitc_task_function* task, void* closure,
               int64_t task_count) {
  struct Timed {
    xjitc_task_function* task;
    void* closure;
    std::atomic<int64_t> total;
    std::atomic<int64_t> longest;
  } timed = {task, closure};
  auto time_task = [](void* argument, int64_t number, char* scratch) {
    auto& own = *static_cast<Timed*>(argument);
    int64_t start = xjitc_v2_now();
    own.task(own.closure, number, scratch);
    int64_t elapsed = xjitc_v2_now() - start;
    own.total += elapsed;
    int64_t seen = own.longest;
    while (seen < elapsed && !own.longest.compare_exchange_weak(seen, elapsed)) continue;
  };
  int64_t start = xjitc_v2_now();
  RunTasks(context, time_task, &timed, task_count);
  context->profile.forks += xjitc_v2_now() - start;
  context->profile.tasks += timed.total;
  context->profile.longest_tasks += timed.longest;
}

}  // namespace

bool StartThreadPool(Instance& instance, xjitc_context& context, int32_t threads) {
  auto* pool = instance.Allocate<ThreadPool>(1);
  auto* shares = instance.Allocate<Share>(threads);
  auto* policies = instance.Allocate<ForkPolicy>(context.description->module->timed_block_count);
  if (!pool || !shares || !policies) return false;
  pool->policies = policies;
  pool->shares = shares;
  pool->size = threads;
  context.thread_pool = pool;
  for (int32_t i = 0; i < threads; ++i) {
    Share& share = shares[i];
    share.pool = pool;
    share.index = i;
    share.scratch = context.thread_scratch + i * instance.description->thread_scratch_bytes;
    bool needs_thread = i > 0 && !instance.options.pool_run;
    // A new thread starts out where its maker runs.
    share.cpu = needs_thread ? sched_getcpu() : kUnknownCpu;
    if (needs_thread && !share.thread.Start(instance, RunWorker, &share)) return false;
  }
  return true;
}

void StopThreadPool(xjitc_context& context) {
  auto* pool = static_cast<ThreadPool*>(context.thread_pool);
  if (!pool) return;
  for (int32_t i = 0; i < pool->size; ++i) {
    pool->shares[i].is_stopping = true;
    pool->shares[i].worker.Wake();
  }
  for (int32_t i = 0; i < pool->size; ++i) pool->shares[i].thread.Join();
}

extern "C" void xjitc_v2_begin_pass(xjitc_context* context, int64_t number) {
  auto* pool = static_cast<ThreadPool*>(context->thread_pool);
  if (!pool) return;
  ChargeBlock(*pool);
  EnterBlock(*pool, number);
}

extern "C" void xjitc_v2_end_pass(xjitc_context* context, int64_t outer) {
  auto* pool = static_cast<ThreadPool*>(context->thread_pool);
  if (!pool) return;
  ChargeBlock(*pool);
  pool->policy->EndPass();
  EnterBlock(*pool, outer);
}

extern "C" void xjitc_v2_parallel_for(xjitc_context* context, xjitc_task_function* task,
                                      void* closure, int64_t task_count) {
  (context->profile.calls ? TimeTasks : RunTasks)(context, task, closure, task_count);
}

}  // namespace xjitc_v2
