// libcublas.so.13. It queues its work in the streams of the stand-in driver.

#include <algorithm>
#include <cmath>

#include "tests/cuda/stand_in/blas/api.h"
#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

constexpr size_t workspace_alignment = 256;

struct Session {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  uint64_t workspace = 0;
  size_t workspace_size = 0;
};

Handles<cublasHandle_t, Session>& sessions() {
  static auto& all = *new Handles<cublasHandle_t, Session>;
  return all;
}

Session& session_of(Driver& driver, cublasHandle_t handle) {
  Session& session = sessions().at(handle);
  driver.current(session.context);
  return session;
}

cublasStatus_t enter_blas(const char* name, const Body& body) {
  const Outcome outcome = dispatch(name, body);
  if (outcome.is_injected) return static_cast<cublasStatus_t>(outcome.code);
  switch (outcome.code) {
    case CUDA_SUCCESS: return CUBLAS_STATUS_SUCCESS;
    case CUDA_ERROR_INVALID_VALUE: return CUBLAS_STATUS_INVALID_VALUE;
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CONTEXT: return CUBLAS_STATUS_NOT_INITIALIZED;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

/// A batch of column-major matrices, as a product sees them: `rows` and `columns` are after transposition.
template <class T>
struct Matrices {
  Matrices(const T* first, cublasOperation_t operation, int rows, int columns, int leading, int64_t stride)
      : address(reinterpret_cast<uint64_t>(first)),
        rows(rows),
        columns(columns),
        row_step(operation == CUBLAS_OP_N ? 1 : leading),
        column_step(operation == CUBLAS_OP_N ? leading : 1),
        stride(stride) {
    require(operation >= CUBLAS_OP_N && operation <= CUBLAS_OP_C, CUDA_ERROR_INVALID_VALUE,
            "an unknown operation");
    require(rows >= 0 && columns >= 0, CUDA_ERROR_INVALID_VALUE, "a size is negative");
    require(leading >= std::max(1, operation == CUBLAS_OP_N ? rows : columns), CUDA_ERROR_INVALID_VALUE,
            "a leading dimension is too small");
  }

  T* locate(int batch, CUcontext context) const {
    const uint64_t start = address + uint64_t(stride) * batch * sizeof(T);
    const uint64_t span = (rows - 1) * row_step + (columns - 1) * column_step + 1;
    require(start % sizeof(T) == 0, CUDA_ERROR_MISALIGNED_ADDRESS, "cuBLAS: a matrix is misaligned");
    return reinterpret_cast<T*>(
        the_driver().memory.reach(start, span * sizeof(T), context, CUDA_ERROR_ILLEGAL_ADDRESS).at(start));
  }

  uint64_t address;
  int64_t rows, columns, row_step, column_step, stride;
};

template <class T>
struct Product {
  Session session;
  Matrices<T> a, b, c;
  T alpha, beta;
  int batches;

  void operator()() const {
    if (session.workspace_size > 0) {
      // Spoiling a little is enough to show a workspace that something else is using.
      const Allocation& allocation = the_driver().memory.reach(session.workspace, session.workspace_size,
                                                               session.context, CUDA_ERROR_ILLEGAL_ADDRESS);
      fill_with_poison(allocation.at(session.workspace),
                       std::min(session.workspace_size, workspace_alignment));
    }
    for (int batch = 0; batch < batches; ++batch) multiply(batch);
  }

  // As in BLAS, a factor of zero means that its operands are not read at all.
  void multiply(int batch) const {
    const int64_t depth = alpha == 0 ? 0 : a.columns;
    const T* left = depth > 0 ? a.locate(batch, session.context) : nullptr;
    const T* right = depth > 0 ? b.locate(batch, session.context) : nullptr;
    T* result = c.locate(batch, session.context);
    for (int64_t column = 0; column < c.columns; ++column) {
      for (int64_t row = 0; row < c.rows; ++row) {
        T sum = 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += left[row * a.row_step + k * a.column_step] * right[k * b.row_step + column * b.column_step];
        T& element = result[row + column * c.column_step];
        element = beta == 0 ? alpha * sum : alpha * sum + beta * element;
      }
    }
  }
};

template <class T>
cublasStatus_t gemm(const char* name, cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                    int m, int n, int k, const T* alpha, const T* a, int lda, long long stride_a, const T* b,
                    int ldb, long long stride_b, const T* beta, T* c, int ldc, long long stride_c,
                    int batches) {
  return enter_blas(name, [&](Driver& driver) {
    const Session& session = session_of(driver, handle);
    Stream& stream = driver.stream(session.stream);
    require(batches >= 0, CUDA_ERROR_INVALID_VALUE, "the batch count is negative");
    const Product<T> product{session,
                             {a, op_a, m, k, lda, stride_a},
                             {b, op_b, k, n, ldb, stride_b},
                             {c, CUBLAS_OP_N, m, n, ldc, stride_c},
                             pointee(alpha),
                             pointee(beta),
                             batches};
    if (m == 0 || n == 0 || batches == 0) return;
    require(batches == 1 || std::abs(stride_c) >= m, CUDA_ERROR_INVALID_VALUE,
            "the results of the batch overlap");
    stream.submit(product);
  });
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return enter_blas(__func__, [&](Driver& driver) {
    const CUcontext context = driver.current().handle;
    driver.check_captures_allow_unsafe_call();
    cublasHandle_t& result = pointee(handle);
    result = sessions().add({.context = context});
  });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return enter_blas(__func__, [&](Driver& driver) {
    session_of(driver, handle);
    driver.check_captures_allow_unsafe_call();
    driver.current().finish();
    sessions().live.erase(handle);
  });
}

// As documented, this also makes the handle forget its workspace.
cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, CUstream stream) {
  return enter_blas(__func__, [&](Driver& driver) {
    Session& session = session_of(driver, handle);
    driver.stream(stream);
    session = {.context = session.context, .stream = stream};
  });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t bytes) {
  return enter_blas(__func__, [&](Driver& driver) {
    Session& session = session_of(driver, handle);
    const auto address = reinterpret_cast<uint64_t>(workspace);
    require(address % workspace_alignment == 0, CUDA_ERROR_INVALID_VALUE,
            "the workspace is not aligned to 256 bytes");
    session.workspace = address;
    session.workspace_size = workspace ? bytes : 0;
  });
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k, const float* alpha,
                                         const float* a, int lda, long long stride_a, const float* b, int ldb,
                                         long long stride_b, const float* beta, float* c, int ldc,
                                         long long stride_c, int batches) {
  return gemm(__func__, handle, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,
              stride_c, batches);
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k, const double* alpha,
                                         const double* a, int lda, long long stride_a, const double* b,
                                         int ldb, long long stride_b, const double* beta, double* c, int ldc,
                                         long long stride_c, int batches) {
  return gemm(__func__, handle, op_a, op_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,
              stride_c, batches);
}
