// Peer copies and events, for the channels, collectives and callbacks of GPU modules. Between GPUs
// without peer access, the driver stages a copy through the host.

#pragma once

#include "runtime_stub/device_transport.h"

namespace xjitc_v2::cuda {

extern const DeviceTransport kTransport;

}  // namespace xjitc_v2::cuda
