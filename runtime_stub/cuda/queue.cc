#include "runtime_stub/cuda/queue.h"

#include <cstdlib>
#include <cstring>

#include "runtime_stub/cuda/products.h"

namespace xjitc_v2::cuda {
namespace {

// The GPU idles while the first batch fills, and each batch costs a launch.
constexpr int kMinLoopBatch = 32;
constexpr int kMaxBatch = 256;
constexpr int kMaxBatchWords = 8192;
constexpr int kRememberedBatches = 256;

// A command is this word, followed by its parameters.
struct Header {
  enum Kind : uint16_t { kLaunch, kCopy };

  Kind kind;
  uint16_t parameter_count;
  uint32_t index;  // Of the kernel.
};

struct Batch {
  uint64_t hash;
  uint64_t last_use;
  bool is_refused;  // By the driver, as a graph. It keeps being issued command by command.
  // The rest is set once it has come twice.
  CUgraph_st* graph;
  CUgraphExec_st* executable;
  uint64_t* words;  // As the executable has them.
  int word_count;
  CUgraphNode_st** nodes;  // For each command.
};

}  // namespace

struct Queue {
  uint64_t words[kMaxBatchWords];
  int word_count;
  int command_count;
  Batch batches[kRememberedBatches];
  uint64_t clock;
};

namespace {

// Where a command lies in the queue.
struct Command {
  int number;
  int first_word;
  Header header;
};

// Calls `visit` for each command, while it gives true.
bool VisitCommands(const Queue& queue, auto visit) {
  for (Command command = {}; command.first_word < queue.word_count; ++command.number) {
    std::memcpy(&command.header, &queue.words[command.first_word], sizeof(Header));
    if (!visit(command)) return false;
    command.first_word += 1 + command.header.parameter_count;
  }
  return true;
}

// Calls `launch(LaunchNode)` or `copy(CopyNode)`.
int Describe(Gpu& gpu, const Command& command, auto launch, auto copy) {
  const Header& header = command.header;
  uint64_t* parameters = &gpu.queue->words[command.first_word + 1];
  if (header.kind == Header::kCopy) {
    return copy(
        Driver::CopyNode{.from = {.memory_type = Driver::kDeviceMemory, .address = parameters[1]},
                         .to = {.memory_type = Driver::kDeviceMemory, .address = parameters[0]},
                         .extent = {parameters[2], 1, 1}});
  }
  void* addresses[XJITC_GPU_MAX_PARAMETERS];
  for (int i = 0; i < header.parameter_count; ++i) addresses[i] = &parameters[i];
  const xjitc_gpu_kernel& kernel = gpu.module->kernels[header.index];
  return launch(
      Driver::LaunchNode{.kernel = gpu.kernels[header.index],
                         .blocks = {static_cast<unsigned>(kernel.block_count), 1, 1},
                         .threads = {XJITC_GPU_BLOCK_THREADS, 1, 1},
                         .shared_bytes = static_cast<unsigned>(kernel.shared_bytes[gpu.variant]),
                         .parameters = addresses});
}

void IssueCommands(Gpu& gpu) {
  auto launch = [&](const Driver::LaunchNode& node) {
    return gpu.driver->Launch(node.kernel, node.blocks[0], 1, 1, node.threads[0], 1, 1,
                              node.shared_bytes, gpu.stream, node.parameters, node.extra);
  };
  auto copy = [&](const Driver::CopyNode& node) {
    return gpu.driver->Copy(node.to.address, node.from.address, node.extent[0], gpu.stream);
  };
  VisitCommands(*gpu.queue, [&](const Command& command) {
    return gpu.Check(Describe(gpu, command, launch, copy),
                     command.header.kind == Header::kCopy ? "copying" : "launching a kernel");
  });
}

// Each node follows the one before. A kernel that waits for another by itself may start early,
// which hides the time between two launches.
bool MakeGraph(Gpu& gpu, Batch& batch) {
  const Driver& driver = *gpu.driver;
  const Queue& queue = *gpu.queue;
  batch.words = static_cast<uint64_t*>(std::malloc(8 * queue.word_count));
  batch.nodes = static_cast<CUgraphNode_st**>(std::calloc(queue.command_count, sizeof(void*)));
  if (!batch.words || !batch.nodes || driver.CreateGraph(&batch.graph, 0) != 0) return false;
  std::memcpy(batch.words, queue.words, 8 * queue.word_count);
  batch.word_count = queue.word_count;
  bool overlaps = driver.AddEdges && gpu.module->variants[gpu.variant].is_only_hopper;
  bool follows_launch = false;
  auto add = [&](const Command& command) {
    CUgraphNode_st** node = &batch.nodes[command.number];
    size_t count = command.number > 0 ? 1 : 0;
    CUgraphNode_st** before = count > 0 ? node - 1 : nullptr;
    auto add_launch = [&](const Driver::LaunchNode& launch) {
      if (!overlaps || !follows_launch)
        return driver.AddLaunch(node, batch.graph, before, count, &launch);
      if (int result = driver.AddLaunch(node, batch.graph, nullptr, 0, &launch)) return result;
      Driver::Edge early = {.from_port = Driver::kEarlyPort, .type = Driver::kEarlyEdge};
      return driver.AddEdges(batch.graph, before, node, &early, 1);
    };
    auto add_copy = [&](const Driver::CopyNode& copy) {
      return driver.AddCopy(node, batch.graph, before, count, &copy, gpu.context);
    };
    int result = Describe(gpu, command, add_launch, add_copy);
    follows_launch = command.header.kind == Header::kLaunch;
    return result == 0;
  };
  return VisitCommands(queue, add) && driver.Instantiate(&batch.executable, batch.graph, 0) == 0;
}

// Gives the graph the queue's parameters. Its launches so far keep theirs.
bool UpdateGraph(Gpu& gpu, Batch& batch) {
  const Driver& driver = *gpu.driver;
  const Queue& queue = *gpu.queue;
  auto update = [&](const Command& command) {
    uint64_t* old = &batch.words[command.first_word];
    const uint64_t* words = &queue.words[command.first_word];
    size_t size_bytes = 8 * (1 + command.header.parameter_count);
    if (std::memcmp(old, words, size_bytes) == 0) return true;
    if (old[0] != words[0]) return false;
    std::memcpy(old, words, size_bytes);
    CUgraphNode_st* node = batch.nodes[command.number];
    return Describe(
               gpu, command,
               [&](const auto& launch) {
                 return driver.ChangeLaunch(batch.executable, node, &launch);
               },
               [&](const auto& copy) {
                 return driver.ChangeCopy(batch.executable, node, &copy, gpu.context);
               }) == 0;
  };
  return batch.word_count == queue.word_count && VisitCommands(queue, update);
}

// The driver keeps a graph until its launches have ended.
void Forget(Gpu& gpu, Batch& batch) {
  if (batch.executable) gpu.driver->DestroyExecutable(batch.executable);
  if (batch.graph) gpu.driver->DestroyGraph(batch.graph);
  std::free(batch.words);
  std::free(static_cast<void*>(batch.nodes));
  batch = {};
}

// The earlier batch that is like the queue. Without one, the queue takes the place of the stalest.
Batch* Recall(Gpu& gpu) {
  Queue& queue = *gpu.queue;
  uint64_t hash = 1;
  auto mix = [&](uint64_t word) { hash = (hash ^ (hash >> 29) ^ word) * 0x9E3779B97F4A7C15; };
  VisitCommands(queue, [&](const Command& command) {
    const uint64_t* words = &queue.words[command.first_word];
    mix(words[0]);
    for (int i = 1; i <= command.header.parameter_count; ++i)
      mix(words[i] >= gpu.memory.arena && words[i] < gpu.memory_end ? words[i] : 0);
    return true;
  });
  Batch* stalest = queue.batches;
  for (Batch& batch : queue.batches) {
    if (batch.hash == hash) {
      batch.last_use = ++queue.clock;
      return &batch;
    }
    if (batch.last_use < stalest->last_use) stalest = &batch;
  }
  Forget(gpu, *stalest);
  *stalest = {.hash = hash, .last_use = ++queue.clock};
  return nullptr;
}

void Enqueue(Gpu& gpu, Header header, const uint64_t* parameters) {
  Queue& queue = *gpu.queue;
  size_t parameter_bytes = 8 * header.parameter_count;
  // A loop that has come round to the batch's first command would make the same batch again.
  bool has_come_round = queue.command_count >= kMinLoopBatch &&
                        std::memcmp(queue.words, &header, sizeof(header)) == 0 &&
                        std::memcmp(queue.words + 1, parameters, parameter_bytes) == 0;
  if (has_come_round || queue.command_count == kMaxBatch ||
      queue.word_count + 1 + header.parameter_count > kMaxBatchWords) {
    Flush(gpu);
  }
  std::memcpy(&queue.words[queue.word_count], &header, sizeof(header));
  std::memcpy(&queue.words[queue.word_count + 1], parameters, parameter_bytes);
  queue.word_count += 1 + header.parameter_count;
  ++queue.command_count;
}

}  // namespace

void OpenQueue(Gpu& gpu) { gpu.queue = gpu.AllocateOnHost<Queue>(1); }

void CloseQueue(Gpu& gpu) {
  if (!gpu.queue) return;
  for (Batch& batch : gpu.queue->batches) Forget(gpu, batch);
}

void Flush(Gpu& gpu) {
  Queue& queue = *gpu.queue;
  Batch* batch = gpu.ok() && queue.command_count > 1 ? Recall(gpu) : nullptr;
  if (batch && !batch->is_refused)
    batch->is_refused = !(batch->executable ? UpdateGraph(gpu, *batch) : MakeGraph(gpu, *batch));
  if (batch && !batch->is_refused) {
    gpu.Check(gpu.driver->LaunchGraph(batch->executable, gpu.stream), "launching a graph");
  } else if (gpu.ok()) {
    IssueCommands(gpu);
  }
  queue.word_count = 0;
  queue.command_count = 0;
}

int32_t Wait(Gpu& gpu) {
  Flush(gpu);
  gpu.Check(gpu.driver->Synchronize(gpu.stream), "running kernels");
  return gpu.status;
}

}  // namespace xjitc_v2::cuda

using xjitc_v2::cuda::Enqueue;
using xjitc_v2::cuda::Gpu;
using xjitc_v2::cuda::GpuOf;
using xjitc_v2::cuda::Header;

void xjitc_v2_cuda_launch(xjitc_context* context, int64_t kernel, const uint64_t* parameters) {
  Gpu& gpu = GpuOf(context);
  auto count = static_cast<uint16_t>(gpu.module->kernels[kernel].parameter_count);
  Enqueue(gpu, {Header::kLaunch, count, static_cast<uint32_t>(kernel)}, parameters);
}

int32_t xjitc_v2_cuda_multiply(xjitc_context* context, int64_t product, const uint64_t* arrays) {
  Gpu& gpu = GpuOf(context);
  if (!CanMultiply(gpu, product)) return 0;
  Flush(gpu);
  if (gpu.ok()) Multiply(gpu, product, arrays);
  return 1;
}

void xjitc_v2_cuda_copy(xjitc_context* context, uint64_t to, uint64_t from, int64_t size_bytes) {
  const uint64_t parameters[] = {to, from, static_cast<uint64_t>(size_bytes)};
  if (to != from && size_bytes > 0) Enqueue(GpuOf(context), {Header::kCopy, 3, 0}, parameters);
}

int32_t xjitc_v2_cuda_wait(xjitc_context* context) { return Wait(GpuOf(context)); }
