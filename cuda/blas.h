#pragma once

#include "cuda/memory.h"
#include "runtime/value/dtype.h"

namespace rushlight::core::cuda {

/// A batch of products in cuBLAS's column-major terms. The results lie one after another, without gaps.
struct Gemm {
  struct Matrix {
    bool is_transposed;
    int leading;
    int64_t batch_stride;
  };
  DType dtype;
  int m, n, k, batches;
  Matrix a, b;
};

/// A cuBLAS handle, for one thread at a time.
class Blas {
 public:
  static bool is_installed();

  explicit Blas(StreamMemory& memory);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  /// The device's context must be current.
  void multiply(const Gemm& gemm, Address a, Address b, Address results, Stream stream) const;

 private:
  Gpu& gpu_;
  std::shared_ptr<DeviceBuffer> workspace_;
  void* handle_ = nullptr;
};

}  // namespace rushlight::core::cuda
