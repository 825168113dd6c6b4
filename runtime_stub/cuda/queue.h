// The commands that a module's function has asked for, and that its stream has not been given yet.
//
// They go to the stream in batches. A batch that comes a second time becomes a CUDA graph, and
// costs one launch from then on. A graph bakes in its pointers. Those into the module's own memory
// tell batches apart, and where the caller's have changed, the graph's nodes are updated.
//
// Graphs are built node by node. While a stream is captured instead, no thread of the application
// could wait for the device. cuBLASLt can join a graph only by capture, so a product ends a batch.

#pragma once

#include "runtime_stub/cuda/gpu.h"

namespace xjitc_v2::cuda {

void OpenQueue(Gpu& gpu);
void CloseQueue(Gpu& gpu);

// Gives the stream all that is queued, or after a failure drops it.
void Flush(Gpu& gpu);
// Flushes and waits for the stream, even after a failure. Gives the GPU's status.
int32_t Wait(Gpu& gpu);

}  // namespace xjitc_v2::cuda
