#include "tests/cuda/stand_in/blas/api.h"
#include "tests/cuda/stand_in/tests/fixture.h"

namespace stand_in {
namespace {

template <class T>
T* as(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);
}

class Blas : public StandIn {
 protected:
  Blas() { EXPECT_OK(cublasCreate_v2(&handle_)); }
  ~Blas() override { EXPECT_OK(cublasDestroy_v2(handle_)); }

  /// Multiplies a 2 by 3 matrix by a 3 by 1 matrix.
  cublasStatus_t multiply(int lda = 2) {
    const float one = 1, zero = 0;
    return cublasGemmStridedBatchedEx(handle_, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 3, &one, as<float>(matrix_),
                                      CUDA_R_32F, lda, 0, as<float>(vector_), CUDA_R_32F, 3, 0, &zero,
                                      as<float>(result_), CUDA_R_32F, 2, 0, 1, CUBLAS_COMPUTE_32F, -1);
  }

  cublasHandle_t handle_ = nullptr;
  const CUdeviceptr matrix_ = upload<float>({1, 2, 3, 4, 5, 6}), vector_ = upload<float>({1, 10, 100});
  const CUdeviceptr result_ = allocate(8);
};

TEST_F(Blas, IsColumnMajorAndStreamOrdered) {
  const CUstream stream = new_stream();
  EXPECT_OK(cublasSetStream_v2(handle_, stream));
  EXPECT_OK(multiply());
  EXPECT_THAT(download(result_, 2), ElementsAre(poison_word, poison_word));
  EXPECT_THAT(download<float>(result_, 2, stream), ElementsAre(531, 642));
}

TEST_F(Blas, TransposesScalesAndBatches) {
  const CUdeviceptr a = upload<double>({1, 2, 3, 4}), b = upload<double>({1, -9, 10, 100, -9, 1000}),
                    c = upload<double>({1, 2, 3, 4, 5});
  const double alpha = 2, beta = -1;
  EXPECT_OK(cublasGemmStridedBatchedEx(handle_, CUBLAS_OP_T, CUBLAS_OP_T, 2, 1, 2, &alpha, as<double>(a),
                                       CUDA_R_64F, 2, 0, as<double>(b), CUDA_R_64F, 2, 3, &beta,
                                       as<double>(c), CUDA_R_64F, 2, 3, 2, CUBLAS_COMPUTE_64F, -1));
  EXPECT_THAT(download<double>(c, 5), ElementsAre(41, 84, 3, 4196, 8595));
}

TEST_F(Blas, ChecksArgumentsAndBounds) {
  EXPECT_EQ(multiply(1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasSetWorkspace_v2(handle_, as<void>(matrix_ + 16), 8), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasSetStream_v2(nullptr, nullptr), CUBLAS_STATUS_NOT_INITIALIZED);
  stand_in_fail("cublasGemmStridedBatchedEx", 1, CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_EQ(multiply(), CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_OK(multiply(3));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  stand_in_clear_error();
}

TEST_F(Blas, IsCapturedWithItsWorkspace) {
  const CUstream stream = new_stream();
  const CUdeviceptr workspace = upload<uint32_t>({0});
  EXPECT_OK(cublasSetStream_v2(handle_, stream));
  EXPECT_OK(cublasSetWorkspace_v2(handle_, as<void>(workspace), 4));
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  EXPECT_OK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_OK(multiply());
  EXPECT_OK(cuStreamEndCapture(stream, &graph));
  EXPECT_OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  EXPECT_THAT(download(workspace, 1, stream), ElementsAre(0));
  EXPECT_OK(cuGraphLaunch(executable, nullptr));
  EXPECT_THAT(download<float>(result_, 2), ElementsAre(531, 642));
  EXPECT_THAT(download(workspace, 1), ElementsAre(poison_word));
}

}  // namespace
}  // namespace stand_in
