#pragma once

#include "runtime/backend/cuda/cuda_device.hpp"

namespace kjit::detail {

struct CudaRecording : Recording {
  explicit CudaRecording(Context& context) : graph(context) {}

  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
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

  /// Empty where there is only one piece, whose own graph serves.
  Owned<CUgraph, &Driver::cuGraphDestroy> assembled_;
  CUgraph graph_ = nullptr;
  std::shared_ptr<Handle> executable_;
};

/// Adds a copy of a recording to the capture that `stream` is in. The context must be current.
void embed_in_capture(const CudaRecording& recording, CUstream stream);

}  // namespace kjit::detail
