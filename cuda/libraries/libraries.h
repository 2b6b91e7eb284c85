#pragma once

#include "cuda/libraries/blas.h"
#include "cuda/libraries/dnn.h"
#include "cuda/memory.h"

namespace rushlight::core::cuda {

/// One instance's handles for NVIDIA's libraries.
struct Libraries {
  struct Needs {
    bool blas = false;
    bool dnn = false;

    bool any() const { return blas || dnn; }
  };

  /// Starts those that are needed and have not started, which must not happen during a capture.
  void prepare(Needs needs, StreamMemory& memory) {
    if ((!needs.blas || blas) && (!needs.dnn || dnn)) return;
    memory.check_is_not_captured("is not hot yet");
    if (!workspace) workspace = memory.allocate(workspace_bytes);
    if (needs.blas && !blas) blas = std::make_unique<Blas>(memory.gpu(), workspace->address());
    if (needs.dnn && !dnn) dnn = std::make_unique<Dnn>(memory.gpu(), workspace->address());
  }

  std::shared_ptr<DeviceBuffer> workspace;
  std::unique_ptr<Blas> blas;
  std::unique_ptr<Dnn> dnn;
};

}  // namespace rushlight::core::cuda
