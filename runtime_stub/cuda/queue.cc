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
  // The rest is set once it has come twice.
  CUgraphExec_st* graph;
  uint64_t* words;
  int word_count;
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

// Calls `launch(LaunchNode)` or `copy(to, from, size_bytes)` for each command, while they give
// true.
bool VisitCommands(Gpu& gpu, auto launch, auto copy) {
  Queue& queue = *gpu.queue;
  void* addresses[XJITC_GPU_MAX_PARAMETERS];
  for (int at = 0; at < queue.word_count;) {
    Header header;
    std::memcpy(&header, &queue.words[at], sizeof(header));
    uint64_t* parameters = &queue.words[at + 1];
    at += 1 + header.parameter_count;
    if (header.kind == Header::kCopy) {
      if (!copy(parameters[0], parameters[1], parameters[2])) return false;
      continue;
    }
    for (int i = 0; i < header.parameter_count; ++i) addresses[i] = &parameters[i];
    auto blocks = static_cast<unsigned>(gpu.module->kernels[header.index].block_count);
    if (!launch(Driver::LaunchNode{.kernel = gpu.kernels[header.index],
                                   .blocks = {blocks, 1, 1},
                                   .threads = {XJITC_GPU_BLOCK_THREADS, 1, 1},
                                   .parameters = addresses})) {
      return false;
    }
  }
  return true;
}

void IssueCommands(Gpu& gpu) {
  auto launch = [&](const Driver::LaunchNode& node) {
    return gpu.Check(gpu.driver->Launch(node.kernel, node.blocks[0], 1, 1, node.threads[0], 1, 1,
                                        node.shared_bytes, gpu.stream, node.parameters, node.extra),
                     "launching a kernel");
  };
  auto copy = [&](uint64_t to, uint64_t from, size_t size_bytes) {
    return gpu.Check(gpu.driver->Copy(to, from, size_bytes, gpu.stream), "copying");
  };
  VisitCommands(gpu, launch, copy);
}

// Each node follows the one before.
bool AddCommands(Gpu& gpu, CUgraph_st* graph) {
  CUgraphNode_st* last = nullptr;
  auto append = [&](auto add, const auto& node, auto... context) {
    CUgraphNode_st* before = last;
    return add(&last, graph, before ? &before : nullptr, before ? 1 : 0, &node, context...) == 0;
  };
  auto launch = [&](const Driver::LaunchNode& node) { return append(gpu.driver->AddLaunch, node); };
  auto copy = [&](uint64_t to, uint64_t from, size_t size_bytes) {
    Driver::CopyNode node = {.from = {.memory_type = Driver::kDeviceMemory, .address = from},
                             .to = {.memory_type = Driver::kDeviceMemory, .address = to},
                             .extent = {size_bytes, 1, 1}};
    return append(gpu.driver->AddCopy, node, gpu.context);
  };
  return VisitCommands(gpu, launch, copy);
}

// The driver keeps a graph until its launches have ended.
void Forget(Gpu& gpu, Batch& batch) {
  if (batch.graph) gpu.driver->DestroyExecutable(batch.graph);
  std::free(batch.words);
  batch = {};
}

// The earlier batch that equals the queue. Without one, the queue takes the place of the stalest.
Batch* Recall(Gpu& gpu) {
  Queue& queue = *gpu.queue;
  uint64_t hash = 1;
  for (int i = 0; i < queue.word_count; ++i) {
    hash = (hash ^ (hash >> 29) ^ queue.words[i]) * 0x9E3779B97F4A7C15;
  }
  Batch* stalest = queue.batches;
  for (Batch& batch : queue.batches) {
    if (batch.hash == hash &&
        (!batch.words || (batch.word_count == queue.word_count &&
                          std::memcmp(batch.words, queue.words, 8 * queue.word_count) == 0))) {
      batch.last_use = ++queue.clock;
      return &batch;
    }
    if (batch.last_use < stalest->last_use) stalest = &batch;
  }
  Forget(gpu, *stalest);
  *stalest = {.hash = hash, .last_use = ++queue.clock};
  return nullptr;
}

// A batch that cannot become a graph, for whatever reason, keeps being issued command by command.
void MakeGraph(Gpu& gpu, Batch& batch) {
  const Driver& driver = *gpu.driver;
  Queue& queue = *gpu.queue;
  batch.words = static_cast<uint64_t*>(std::malloc(8 * queue.word_count));
  if (!batch.words) return;
  std::memcpy(batch.words, queue.words, 8 * queue.word_count);
  batch.word_count = queue.word_count;
  CUgraph_st* graph = nullptr;
  if (driver.CreateGraph(&graph, 0) != 0) return;
  if (!AddCommands(gpu, graph) || driver.Instantiate(&batch.graph, graph, 0) != 0) {
    batch.graph = nullptr;
  }
  driver.DestroyGraph(graph);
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
  if (batch && !batch->words) MakeGraph(gpu, *batch);
  if (batch && batch->graph) {
    gpu.Check(gpu.driver->LaunchGraph(batch->graph, gpu.stream), "launching a graph");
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

int32_t xjitc_v2_cuda_multiply(xjitc_context* context, int64_t product, const uint64_t* matrices) {
  Gpu& gpu = GpuOf(context);
  if (!CanMultiply(gpu, product)) return 0;
  Flush(gpu);
  if (gpu.ok()) Multiply(gpu, product, matrices);
  return 1;
}

void xjitc_v2_cuda_copy(xjitc_context* context, uint64_t to, uint64_t from, int64_t size_bytes) {
  const uint64_t parameters[] = {to, from, static_cast<uint64_t>(size_bytes)};
  if (to != from && size_bytes > 0) Enqueue(GpuOf(context), {Header::kCopy, 3, 0}, parameters);
}

int32_t xjitc_v2_cuda_wait(xjitc_context* context) { return Wait(GpuOf(context)); }
