// libcublas.so.13. It queues its work in the streams of the stand-in driver.

#include <algorithm>
#include <cmath>

#include "tests/cuda/stand_in/blas/api.h"
#include "tests/cuda/stand_in/driver/driver.h"
#include "tests/cuda/stand_in/ptx/machine.h"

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
  Matrices(const void* first, cublasOperation_t operation, int rows, int columns, int leading, int64_t stride)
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

// The operands' elements, as they are stored.
template <class T>
struct Plain {
  T stored;
  T value() const { return stored; }
};
struct Float16 {
  ptx::Half stored;
  float value() const { return value_of(stored); }
};
struct BFloat16 {
  uint16_t stored;
  float value() const { return std::bit_cast<float>(uint32_t{stored} << 16); }
};
struct Tf32 {
  uint32_t stored;
  float value() const { return std::bit_cast<float>(stored & ~0x1fffu); }
};

template <class Element, class T = decltype(Element().value())>
struct Product {
  Session session;
  Matrices<Element> a, b;
  Matrices<T> c;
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
    const Element* left = depth > 0 ? a.locate(batch, session.context) : nullptr;
    const Element* right = depth > 0 ? b.locate(batch, session.context) : nullptr;
    T* result = c.locate(batch, session.context);
    for (int64_t column = 0; column < c.columns; ++column) {
      for (int64_t row = 0; row < c.rows; ++row) {
        T sum = 0;
        for (int64_t k = 0; k < depth; ++k)
          sum += left[row * a.row_step + k * a.column_step].value() *
                 right[k * b.row_step + column * b.column_step].value();
        T& element = result[row + column * c.column_step];
        element = beta == 0 ? alpha * sum : alpha * sum + beta * element;
      }
    }
  }
};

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

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k, const void* alpha,
                                          const void* a, cudaDataType type_a, int lda, long long stride_a,
                                          const void* b, cudaDataType type_b, int ldb, long long stride_b,
                                          const void* beta, void* c, cudaDataType type_c, int ldc,
                                          long long stride_c, int batches, cublasComputeType_t compute_type,
                                          int algorithm) {
  return enter_blas(__func__, [&](Driver& driver) {
    const Session& session = session_of(driver, handle);
    Stream& stream = driver.stream(session.stream);
    const bool is_double = type_a == CUDA_R_64F;
    const bool is_tf32 = type_a == CUDA_R_32F && compute_type == CUBLAS_COMPUTE_32F_FAST_TF32;
    require(type_a == type_b && type_c == (is_double ? CUDA_R_64F : CUDA_R_32F) && algorithm == -1 &&
                (is_tf32 || compute_type == (is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F)),
            CUDA_ERROR_INVALID_VALUE, "these types are not simulated");
    require(type_a != CUDA_R_16BF || driver.capability_of(driver.current().device) >= 80,
            CUDA_ERROR_INVALID_VALUE, "the device has no bfloat16");
    require(batches >= 0, CUDA_ERROR_INVALID_VALUE, "the batch count is negative");
    require(batches <= 1 || std::abs(stride_c) >= m, CUDA_ERROR_INVALID_VALUE,
            "the results of the batch overlap");
    const auto submit = [&]<class Element>(Element) {
      using T = decltype(Element().value());
      const Product<Element> product{session,
                                     {a, op_a, m, k, lda, stride_a},
                                     {b, op_b, k, n, ldb, stride_b},
                                     {c, CUBLAS_OP_N, m, n, ldc, stride_c},
                                     pointee(static_cast<const T*>(alpha)),
                                     pointee(static_cast<const T*>(beta)),
                                     batches};
      if (m > 0 && n > 0 && batches > 0) stream.submit(product);
    };
    switch (type_a) {
      case CUDA_R_16F: return submit(Float16());
      case CUDA_R_16BF: return submit(BFloat16());
      case CUDA_R_64F: return submit(Plain<double>());
      default: return is_tf32 ? submit(Tf32()) : submit(Plain<float>());
    }
  });
}
