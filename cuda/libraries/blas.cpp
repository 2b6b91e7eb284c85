#include "cuda/libraries/blas.h"

#include <algorithm>
#include <optional>

#include "runtime/support/error.h"

namespace rushlight::core::cuda {
namespace {

HandlePool& blas_handles() {
  static auto* pool = new HandlePool;
  return *pool;
}

std::optional<BlasLibrary> load_blas(const Gpu& gpu) {
  BlasLibrary found{};
  const auto works = [&](const SharedLibrary& file) {
    return file.find("cublasCreate_v2", found.create) && file.find("cublasSetStream_v2", found.set_stream) &&
           file.find("cublasSetWorkspace_v2", found.set_workspace) &&
           file.find("cublasGemmStridedBatchedEx", found.multiply) &&
           blas_handles().can_start(gpu, found.create);
  };
  return find_library("cublas", {13, 12, 11}, works) ? std::optional(found) : std::nullopt;
}

const std::optional<BlasLibrary>& blas_library(const Gpu& gpu) {
  static const std::optional<BlasLibrary> loaded = load_blas(gpu);
  return loaded;
}

void check_blas(int status, const char* action) {
  if (status != 0) throw DeviceError(fmt::format("cuBLAS could not {}: its status is {}", action, status));
}

BlasLibrary::DataType blas_type_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::F16 ? BlasLibrary::Half : BlasLibrary::BFloat16;
  return dtype == DType::F32 ? BlasLibrary::Float : BlasLibrary::Double;
}

int as_int(uint64_t number) {
  if (number > INT32_MAX)
    throw DeviceError(
        fmt::format("a product has a size or stride of {}, which is too much for cuBLAS", number));
  return static_cast<int>(number);
}

}  // namespace

bool Blas::is_installed(const Gpu& gpu) { return blas_library(gpu).has_value(); }

Blas::Blas(Gpu& gpu, Address workspace)
    : gpu_(gpu), library_(blas_library(gpu).value()), workspace_(workspace) {
  handle_ = blas_handles().take(gpu, library_.create);
  if (handle_ == nullptr) throw DeviceError("cuBLAS could not start");
}

Blas::~Blas() { blas_handles().give_back(gpu_, handle_); }

void Blas::multiply(const Gemm<uint64_t>& gemm, DType operands, bool allows_tf32, Stream stream) const {
  // Setting the stream resets the workspace.
  check_blas(library_.set_stream(handle_, stream), "take a stream");
  check_blas(library_.set_workspace(handle_, reinterpret_cast<void*>(workspace_), workspace_bytes),
             "take a workspace");
  const auto call = [&](auto one, BlasLibrary::ComputeType compute_type) {
    const decltype(one) zero = 0;
    const auto& [m, n, k, batches, a, b, results] = gemm;
    return library_.multiply(
        handle_, as_int(a.is_transposed), as_int(b.is_transposed), as_int(m), as_int(n), as_int(k), &one,
        reinterpret_cast<void*>(a.address), blas_type_of(operands), as_int(a.leading),
        static_cast<int64_t>(a.batch_stride), reinterpret_cast<void*>(b.address), blas_type_of(operands),
        as_int(b.leading), static_cast<int64_t>(b.batch_stride), &zero, reinterpret_cast<void*>(results),
        blas_type_of(operands == DType::F64 ? operands : DType::F32), as_int(m), static_cast<int64_t>(m * n),
        as_int(batches), compute_type, BlasLibrary::default_algorithm);
  };
  check_blas(
      operands == DType::F64
          ? call(1.0, BlasLibrary::InDouble)
          : call(1.0f, allows_tf32 && operands == DType::F32 ? BlasLibrary::InTf32 : BlasLibrary::InFloat),
      "multiply");
}

}  // namespace rushlight::core::cuda
