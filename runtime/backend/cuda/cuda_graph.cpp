// The driver can copy no graph that has a conditional node, so recordings never have one. They
// become child graphs, and the conditional nodes are made anew around them for each executable.

#include "runtime/backend/cuda/cuda_graph.hpp"

#include <array>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

CUgraph graph_of(const Recording& recording) {
  return static_cast<const CudaRecording&>(recording).graph.get();
}

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  std::size_t count = 0;
  KJIT_CUDA(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) KJIT_CUDA(cuGraphGetNodes, graph, nodes.data(), &count);
  return nodes;
}

/// The driver would say only that some value is invalid.
void check_fit_for_body(CUgraphNode node) {
  CUgraphNodeType type{};
  KJIT_CUDA(cuGraphNodeGetType, node, &type);
  if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    CUgraph child = nullptr;
    KJIT_CUDA(cuGraphChildGraphNodeGetGraph, node, &child);
    for (CUgraphNode each : nodes_of(child)) check_fit_for_body(each);
  } else if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_MEMCPY &&
             type != CU_GRAPH_NODE_TYPE_MEMSET && type != CU_GRAPH_NODE_TYPE_EMPTY) {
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
    for (const Piece& piece : pieces)
      piece.recording ? add_child(graph_of(*piece.recording)) : add_branch(piece);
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

  void add_test(CUgraphConditionalHandle handle, BranchFlag flag) {
    std::array<void*, 2> arguments = {&handle, &flag};
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_KERNEL};
    parameters.kernel = {device_->control_kernel("branch"), 1, 1, 1, 1, 1, 1, 0, arguments.data()};
    add_node(parameters);
  }

  void add_branch(const Piece& piece) {
    CUcontext context = device_->context().handle();
    CUgraphConditionalHandle handle = 0;
    KJIT_CUDA(cuGraphConditionalHandleCreate, &handle, graph_, context, 0, 0);
    add_test(handle, piece.flag);
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    parameters.conditional = {handle,
                              piece.repeats ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF, 1,
                              nullptr, context};
    add_node(parameters);
    Chain body(*device_, *parameters.conditional.phGraph_out, true);
    body.add(piece.body);
    if (piece.repeats) body.add_test(handle, piece.flag);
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

CudaExecutable::CudaExecutable(CudaDevice& device, const std::vector<Piece>& pieces,
                               CudaExecutable* replaced)
    : assembled_(device.context()) {
  const RelaxedScope scope(device.context());
  if (pieces.size() == 1) {
    graph_ = graph_of(*pieces.front().recording);
  } else {
    KJIT_CUDA(cuGraphCreate, assembled_.out(), 0);
    graph_ = assembled_.get();
    Chain(device, graph_, false).add(pieces);
  }
  if (replaced != nullptr && try_update(replaced->handle(), graph_)) {
    executable_ = replaced->executable_;
  } else {
    executable_ = std::make_shared<Handle>(device.context());
    KJIT_CUDA(cuGraphInstantiateWithFlags, executable_->out(), graph_, 0);
  }
}

void embed_in_capture(const CudaRecording& recording, CUstream stream) {
  if (nodes_of(recording.graph.get()).empty()) return;
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  const CUgraphNode* before = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  KJIT_CUDA(cuStreamGetCaptureInfo, stream, &status, nullptr, &graph, &before, &edges, &count);
  CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_GRAPH};
  parameters.graph.graph = recording.graph.get();
  CUgraphNode node = nullptr;
  KJIT_CUDA(cuGraphAddNode, &node, graph, before, nullptr, count, &parameters);
  KJIT_CUDA(cuStreamUpdateCaptureDependencies, stream, &node, nullptr, 1,
            CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

}  // namespace kjit::detail
