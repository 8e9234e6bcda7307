// The driver can copy no graph that has a conditional node, so recordings never have one. They
// become child graphs, and the conditional nodes are made anew around them for each executable.

#include "runtime/backend/cuda/cuda_graph.hpp"

#include <array>

#include "support/fail.hpp"
#include "support/function_ref.hpp"

namespace kjit::detail {
namespace {

const CudaRecording& recording_in(const Piece& piece) {
  return static_cast<const CudaRecording&>(*piece.recording);
}

/// Makes the nodes, or gives those that it has their new parameters.
void set_launches(AssembledGraph& assembled, const NotedLaunches& noted) {
  std::vector<CUgraphNode>& nodes = assembled.launches;
  std::size_t count = 0;
  noted.for_each([&](const CUDA_KERNEL_NODE_PARAMS& parameters) {
    if (count++ < nodes.size())
      return KJIT_CUDA(cuGraphKernelNodeSetParams, nodes[count - 1], &parameters);
    CUgraphNode node = nullptr;
    KJIT_CUDA(cuGraphAddKernelNode, &node, assembled.graph.get(),
              nodes.empty() ? nullptr : &nodes.back(), nodes.empty() ? 0 : 1, &parameters);
    nodes.push_back(node);
  });
}

/// Calls `use` with a graph of what was recorded.
void with_graph(const CudaRecording& recording, Context& context, FunctionRef<void(CUgraph)> use) {
  if (!recording.noted) return use(recording.graph.get());
  AssembledGraph assembled(context);
  set_launches(assembled, *recording.noted);
  use(assembled.graph.get());
}

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  std::size_t count = 0;
  KJIT_CUDA(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) KJIT_CUDA(cuGraphGetNodes, graph, nodes.data(), &count);
  return nodes;
}

bool is_pageable(CUmemorytype type, const void* host, CUdeviceptr unified) {
  if (type != CU_MEMORYTYPE_HOST && type != CU_MEMORYTYPE_UNIFIED) return false;
  return !is_known_to_driver(type == CU_MEMORYTYPE_HOST ? host : pointer(unified));
}

/// The driver would say only that some value is invalid.
void check_fit_for_body(CUgraphNode node) {
  CUgraphNodeType type{};
  KJIT_CUDA(cuGraphNodeGetType, node, &type);
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    CUgraph child = nullptr;
    KJIT_CUDA(cuGraphChildGraphNodeGetGraph, node, &child);
    for (CUgraphNode each : nodes_of(child)) check_fit_for_body(each);
  } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    CUDA_MEMCPY3D copy{};
    KJIT_CUDA(cuGraphMemcpyNodeGetParams, node, &copy);
    if (is_pageable(copy.srcMemoryType, copy.srcHost, copy.srcDevice) ||
        is_pageable(copy.dstMemoryType, copy.dstHost, copy.dstDevice)) {
      fail<UnsupportedError>(
          "on a GPU, the body of capture_while or capture_if cannot copy to or from pageable "
          "memory; use an array in pinned memory");
    }
  } else if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_MEMSET &&
             type != CU_GRAPH_NODE_TYPE_EMPTY) {
    fail<UnsupportedError>(
        "on a GPU, the body of capture_while or capture_if holds only kernels, copies and fills; "
        "move events, timers and work on the host out of it");
  }
}

/// Adds nodes to a graph, each after the last.
class Chain {
 public:
  Chain(CudaDevice& device, CUgraph graph, bool is_body)
      : device_(&device), graph_(graph), is_body_(is_body) {}

  void add(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      if (piece.recording) {
        with_graph(recording_in(piece), device_->context(),
                   [&](CUgraph child) { add_child(child); });
      } else {
        add_branch(piece);
      }
    }
  }

 private:
  void add_node(CUgraphNodeParams& parameters) {
    CUgraphNode before = last_;
    KJIT_CUDA(cuGraphAddNode, &last_, graph_, &before, nullptr, before != nullptr ? 1 : 0,
              &parameters);
  }

  void add_child(CUgraph child) {
    const std::vector<CUgraphNode> nodes = nodes_of(child);
    if (nodes.empty()) return;
    if (is_body_) std::ranges::for_each(nodes, check_fit_for_body);
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_GRAPH};
    parameters.graph.graph = child;
    add_node(parameters);
  }

  void add_test(std::string_view kernel, CUgraphConditionalHandle handle, BranchFlag flag) {
    std::array<void*, 2> arguments = {&handle, &flag};
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_KERNEL};
    parameters.kernel = {device_->control_kernel(kernel), 1, 1, 1, 1, 1, 1, 0, arguments.data()};
    add_node(parameters);
  }

  void add_branch(const Piece& piece) {
    CUcontext context = device_->context().handle();
    CUgraphConditionalHandle handle = 0;
    KJIT_CUDA(cuGraphConditionalHandleCreate, &handle, graph_, context, 0, 0);
    add_test("branch", handle, piece.flag);
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional = {handle,
                              piece.repeats ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF, 1,
                              nullptr, context};
    add_node(parameters);
    Chain body(*device_, *parameters.conditional.phGraph_out, true);
    body.add(piece.body);
    if (!piece.repeats) return;
    body.add_test("branch", handle, piece.flag);
    for (const BranchFlag& fault : piece.faults) body.add_test("break", handle, fault);
  }

  CudaDevice* device_;
  CUgraph graph_;
  bool is_body_;
  CUgraphNode last_ = nullptr;
};

bool try_update(CUgraphExec executable, CUgraph graph) {
  CUgraphExecUpdateResultInfo details{};
  const CUresult result = driver().cuGraphExecUpdate(executable, graph, &details);
  if (loses_context(result)) check(result, "cuGraphExecUpdate");
  return result == CUDA_SUCCESS;
}

}  // namespace

AssembledGraph::AssembledGraph(Context& context) : graph(context) {
  KJIT_CUDA(cuGraphCreate, graph.out(), 0);
}

CudaExecutable::CudaExecutable(CudaDevice& device, const std::vector<Piece>& pieces,
                               CudaExecutable* replaced) {
  const RelaxedScope scope(device.context());
  const CudaRecording& first = recording_in(pieces.front());
  if (pieces.size() > 1) {
    assembled_ = std::make_shared<AssembledGraph>(device.context());
    Chain(device, assembled_->graph.get(), false).add(pieces);
  } else if (first.noted) {
    const std::size_t count = first.noted->size();
    assembled_ = replaced != nullptr ? replaced->assembled_ : nullptr;
    if (!assembled_ || count == 0 || assembled_->launches.size() != count)
      assembled_ = std::make_shared<AssembledGraph>(device.context());
    set_launches(*assembled_, *first.noted);
  }
  graph_ = (assembled_ ? assembled_->graph : first.graph).get();
  if (replaced != nullptr && try_update(replaced->handle(), graph_)) {
    executable_ = replaced->executable_;
  } else {
    executable_ = std::make_shared<Handle>(device.context());
    KJIT_CUDA(cuGraphInstantiateWithFlags, executable_->out(), graph_, 0);
  }
}

void embed_in_capture(const CudaRecording& recording, CudaDevice& device, CUstream stream) {
  with_graph(recording, device.context(), [&](CUgraph child) {
    if (nodes_of(child).empty()) return;
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    const CUgraphNode* before = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    std::size_t count = 0;
    KJIT_CUDA(cuStreamGetCaptureInfo, stream, &status, nullptr, &graph, &before, &edges, &count);
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_GRAPH};
    parameters.graph.graph = child;
    CUgraphNode node = nullptr;
    KJIT_CUDA(cuGraphAddNode, &node, graph, before, nullptr, count, &parameters);
    KJIT_CUDA(cuStreamUpdateCaptureDependencies, stream, &node, nullptr, 1,
              CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  });
}

}  // namespace kjit::detail
