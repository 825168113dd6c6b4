// Brings a module's arguments to its GPU, and its results back.
//
// A buffer of the caller's that is on this GPU and aligned is used where it lies. Any other has a
// slot in the device's memory. Small host buffers pass through a pinned mirror of their slots, so
// that neighbours travel in one copy; large ones go to the driver, which pipelines them itself.

#pragma once

#include "runtime_stub/cuda/gpu.h"

namespace xjitc_v2::cuda {

// Gives the bytes of device memory that `OpenStaging` needs.
int64_t PlanStaging(Gpu& gpu);
void OpenStaging(Gpu& gpu, uint64_t address);
void CloseStaging(Gpu& gpu);

// Fills the tables of `gpu.memory`, and starts the copies that the arguments need.
void StageArguments(Gpu& gpu);
// Waits for the stream if the run uses host buffers, or else if `gpu.must_wait`.
void DeliverResults(Gpu& gpu);

}  // namespace xjitc_v2::cuda
