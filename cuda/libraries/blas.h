#pragma once

#include "cuda/device.h"
#include "cuda/libraries/loading.h"
#include "runtime/value/dtype.h"

namespace rushlight::core::cuda {

/// A batch of products in cuBLAS's column-major terms. The results lie one after another, without gaps.
template <class N>
struct Gemm {
  struct Matrix {
    N address, is_transposed, leading, batch_stride;
  };
  N m, n, k, batches;
  Matrix a, b;
  N results;
};

/// The functions of cuBLAS that are used, with the constants that they are given.
struct BlasLibrary {
  enum DataType : int { Float = 0, Double = 1, Half = 2, BFloat16 = 14 };
  enum ComputeType : int { InFloat = 68, InDouble = 70, InTf32 = 77 };
  static constexpr int default_algorithm = -1;

  int (*create)(void** handle);
  int (*set_stream)(void* handle, Stream stream);
  int (*set_workspace)(void* handle, void* memory, size_t bytes);
  int (*multiply)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                  const void* a, DataType type_a, int lda, long long stride_a, const void* b, DataType type_b,
                  int ldb, long long stride_b, const void* beta, void* c, DataType type_c, int ldc,
                  long long stride_c, int batches, ComputeType compute_type, int algorithm);
};

/// A cuBLAS handle, for one thread at a time.
class Blas {
 public:
  static bool is_installed(const Gpu& gpu);

  Blas(Gpu& gpu, Address workspace);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  /// The results are float32 unless the operands are float64. The device's context must be current.
  void multiply(const Gemm<uint64_t>& gemm, DType operands, bool allows_tf32, Stream stream) const;

 private:
  Gpu& gpu_;
  const BlasLibrary& library_;
  Address workspace_;
  void* handle_ = nullptr;
};

}  // namespace rushlight::core::cuda
