#include "cuda/blas.h"

#include <optional>

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core::cuda {
namespace {

/// With a workspace of ours, cuBLAS allocates nothing while a graph is captured.
constexpr size_t workspace_bytes = size_t{32} << 20;

template <class T>
using BatchedGemm = int (*)(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                            const T* alpha, const T* a, int lda, long long stride_a, const T* b, int ldb,
                            long long stride_b, const T* beta, T* c, int ldc, long long stride_c,
                            int batches);

struct Library {
  int (*create)(void** handle);
  int (*destroy)(void* handle);
  int (*set_stream)(void* handle, Stream stream);
  int (*set_workspace)(void* handle, void* memory, size_t bytes);
  BatchedGemm<float> multiply_f32;
  BatchedGemm<double> multiply_f64;
};

std::optional<Library> load_library() {
  for (const char* name : {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"}) {
    const SharedLibrary file(name);
    Library found{};
    if (file && file.find("cublasCreate_v2", found.create) && file.find("cublasDestroy_v2", found.destroy) &&
        file.find("cublasSetStream_v2", found.set_stream) &&
        file.find("cublasSetWorkspace_v2", found.set_workspace) &&
        file.find("cublasSgemmStridedBatched", found.multiply_f32) &&
        file.find("cublasDgemmStridedBatched", found.multiply_f64)) {
      // A library that is newer than the driver loads, and only fails here.
      void* handle = nullptr;
      if (found.create(&handle) == 0 && found.destroy(handle) == 0) return found;
    }
  }
  return std::nullopt;
}

const std::optional<Library>& library() {
  static const std::optional<Library> loaded = load_library();
  return loaded;
}

void check_status(int status, const char* action) {
  if (status != 0) throw DeviceError(fmt::format("cuBLAS could not {}: its status is {}", action, status));
}

template <class T>
int call(BatchedGemm<T> function, void* handle, const Gemm& gemm, Address a, Address b, Address results) {
  const T one = 1;
  const T zero = 0;
  return function(handle, gemm.a.is_transposed ? 1 : 0, gemm.b.is_transposed ? 1 : 0, gemm.m, gemm.n, gemm.k,
                  &one, reinterpret_cast<const T*>(a), gemm.a.leading, gemm.a.batch_stride,
                  reinterpret_cast<const T*>(b), gemm.b.leading, gemm.b.batch_stride, &zero,
                  reinterpret_cast<T*>(results), gemm.m, int64_t{gemm.m} * gemm.n, gemm.batches);
}

}  // namespace

bool Blas::is_installed() { return library().has_value(); }

Blas::Blas(StreamMemory& memory) : gpu_(memory.gpu()), workspace_(memory.allocate(workspace_bytes)) {
  const Current current(gpu_);
  check_status(library()->create(&handle_), "start");
}

Blas::~Blas() {
  clean_up(gpu_, [&] { check_status(library()->destroy(handle_), "stop"); });
}

void Blas::multiply(const Gemm& gemm, Address a, Address b, Address results, Stream stream) const {
  // Setting the stream resets the workspace.
  check_status(library()->set_stream(handle_, stream), "take a stream");
  check_status(
      library()->set_workspace(handle_, reinterpret_cast<void*>(workspace_->address()), workspace_bytes),
      "take a workspace");
  check_status(gemm.dtype == DType::F32 ? call(library()->multiply_f32, handle_, gemm, a, b, results)
                                        : call(library()->multiply_f64, handle_, gemm, a, b, results),
               "multiply");
}

}  // namespace rushlight::core::cuda
