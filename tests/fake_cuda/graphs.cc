// The driver's entry points that make graphs, node by node or by capturing a stream, and run them.

#include <algorithm>

#include "tests/fake_cuda/machine.h"

using fake_cuda::Call;
using fake_cuda::Machine;
using fake_cuda::Require;

struct CUgraphExec_st {
  CUcontext context;
  CUgraph graph;
  std::vector<std::pair<const CUgraphNode_st*, fake_cuda::Work>> work;
};

namespace {

void AddNode(Machine& machine, CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies,
             size_t count, fake_cuda::Work work) {
  std::vector<CUgraphNode> earlier(dependencies, dependencies + count);
  for (CUgraphNode node : earlier) {
    Require(node != nullptr && node->graph == graph, CUDA_ERROR_INVALID_VALUE,
            "a dependency is no node of this graph");
  }
  *added = &machine.Check(graph)->nodes.emplace_back(
      CUgraphNode_st{graph, std::move(work), std::move(earlier)});
}

// Later nodes run first wherever the dependencies allow it.
auto Schedule(const CUgraph_st& graph) {
  decltype(CUgraphExec_st::work) order;
  std::set<const CUgraphNode_st*> done;
  std::function<void(const CUgraphNode_st*)> visit = [&](const CUgraphNode_st* node) {
    if (!done.insert(node).second) return;
    for (CUgraphNode dependency : node->dependencies) visit(dependency);
    order.emplace_back(node, node->work);
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) visit(&*node);
  return order;
}

// The node must still be in the graph that the executable was made from.
void ChangeNode(Machine& machine, CUgraphExec executable, CUgraphNode node, fake_cuda::Work work) {
  machine.Check(machine.Check(executable)->graph);
  auto found = std::ranges::find(executable->work, node, [](auto& entry) { return entry.first; });
  Require(found != executable->work.end(), CUDA_ERROR_INVALID_VALUE, "no node of this graph");
  found->second = std::move(work);
}

fake_cuda::Work PrepareRowCopy(Machine& machine, const CUDA_MEMCPY3D& copy, CUcontext context) {
  Require(context == machine.CurrentContext() && copy.srcMemoryType == CU_MEMORYTYPE_DEVICE &&
              copy.dstMemoryType == CU_MEMORYTYPE_DEVICE && copy.Height == 1 && copy.Depth == 1,
          CUDA_ERROR_NOT_SUPPORTED, "a copy that is not one row in device memory");
  return fake_cuda::PrepareCopy(copy.dstDevice, copy.srcDevice, copy.WidthInBytes);
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) { *graph = machine.Open(new CUgraph_st); });
}

// The version that drivers before CUDA 12 have, and later ones keep.
#undef cuGraphAddKernelNode
extern "C" CUresult cuGraphAddKernelNode(CUgraphNode* added, CUgraph graph,
                                         const CUgraphNode* dependencies, size_t count,
                                         const CUDA_KERNEL_NODE_PARAMS_v1* launch) {
  return Call(__func__, [&](Machine& machine) {
    AddNode(machine, added, graph, dependencies, count, PrepareLaunch(machine, *launch));
    (*added)->kernel = launch->func;
  });
}

// A programmatic edge orders nothing unless the later kernel waits.
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* edges, size_t count) {
  return Call(__func__, [&](Machine& machine) {
    machine.Check(graph);
    for (size_t i = 0; i < count; ++i) {
      bool is_early = edges != nullptr && edges[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
      Require(!is_early || (from[i]->kernel != nullptr && to[i]->kernel != nullptr),
              CUDA_ERROR_INVALID_VALUE, "a programmatic edge that does not join two launches");
      machine.counts["early launches"] += is_early;
      if (!is_early || fake_cuda::WaitsByItself(to[i]->kernel))
        to[i]->dependencies.push_back(from[i]);
    }
  });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies,
                              size_t count, const CUDA_MEMCPY3D* copy, CUcontext context) {
  return Call(__func__, [&](Machine& machine) {
    AddNode(machine, added, graph, dependencies, count, PrepareRowCopy(machine, *copy, context));
  });
}

#undef cuGraphExecKernelNodeSetParams
extern "C" CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                                   const CUDA_KERNEL_NODE_PARAMS_v1* launch) {
  return Call(__func__, [&](Machine& machine) {
    ChangeNode(machine, executable, node, PrepareLaunch(machine, *launch));
  });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D* copy, CUcontext context) {
  return Call(__func__, [&](Machine& machine) {
    ChangeNode(machine, executable, node, PrepareRowCopy(machine, *copy, context));
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call(__func__, [&](Machine& machine) { delete machine.Close(graph); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    *executable = machine.Open(
        new CUgraphExec_st{machine.CurrentContext(), graph, Schedule(*machine.Check(graph))});
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return Call(__func__, [&](Machine& machine) { delete machine.Close(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    Require(machine.Check(executable)->context == machine.CurrentContext(),
            CUDA_ERROR_INVALID_HANDLE, "a graph of another context");
    for (const auto& [node, work] : executable->work) machine.Enqueue(stream, work);
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return Call(__func__, [&](Machine& machine) {
    stream = machine.Resolve(stream);
    Require(stream != stream->context->default_stream && !stream->capture,
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this stream cannot start a capture");
    stream->capture = {mode, std::this_thread::get_id(), std::make_unique<CUgraph_st>()};
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return Call(__func__, [&](Machine& machine) {
    stream = machine.Resolve(stream);
    Require(stream->capture.has_value(), CUDA_ERROR_ILLEGAL_STATE, "no capture has begun");
    std::unique_ptr<CUgraph_st> captured = std::move(stream->capture->graph);
    stream->capture.reset();
    Require(captured != nullptr, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture was spoiled");
    *graph = machine.Open(captured.release());
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return Call(__func__, [&](Machine& machine) {
    const auto& capture = machine.Resolve(stream)->capture;
    *status = !capture         ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->graph ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                               : CU_STREAM_CAPTURE_STATUS_INVALIDATED;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return Call(__func__, [&](Machine& /*machine*/) { std::swap(*mode, Machine::CaptureMode()); });
}
