#pragma once

#include "runtime/backend/cuda/cuda_device.hpp"
#include "runtime/backend/cuda/noted_launches.hpp"

namespace kjit::detail {

/// It has a graph, or else launches.
struct CudaRecording : Recording {
  explicit CudaRecording(Context& context) : graph(context) {}

  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
  std::unique_ptr<const NotedLaunches> noted;
};

/// A graph that kjit puts together.
struct AssembledGraph {
  explicit AssembledGraph(Context& context);

  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
  /// Its nodes, if it is made of noted launches alone.
  std::vector<CUgraphNode> launches;
};

class CudaExecutable : public Executable {
 public:
  /// Takes over the CUgraphExec of `replaced`, if there is one and the driver can update it.
  CudaExecutable(CudaDevice& device, const std::vector<Piece>& pieces, CudaExecutable* replaced);

  CUgraphExec handle() const { return executable_->get(); }
  void* native_handle() override { return graph_; }
  void* native_executable() override { return handle(); }

 private:
  using Handle = Owned<CUgraphExec, &Driver::cuGraphExecDestroy>;

  /// Null where a recording's own graph serves.
  std::shared_ptr<AssembledGraph> assembled_;
  CUgraph graph_ = nullptr;
  std::shared_ptr<Handle> executable_;
};

/// Adds a copy of a recording to the capture that `stream` is in. The context must be current.
void embed_in_capture(const CudaRecording& recording, CudaDevice& device, CUstream stream);

}  // namespace kjit::detail
