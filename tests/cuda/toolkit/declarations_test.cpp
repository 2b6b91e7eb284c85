// Holds our declarations of the Driver API, cuBLAS and cuDNN against the toolkit's.

#include <cuda.h>
#include <cudaTypedefs.h>
#include <gtest/gtest.h>

#include <type_traits>

#include "cuda/libraries/libraries.h"

#if __has_include(<cublas_api.h>) && __has_include(<cudnn.h>)
#include <cublas_v2.h>
#include <cudnn.h>
#endif

// Drivers before CUDA 12 have only the first versions of these two, and later ones keep those.
#undef cuGraphAddKernelNode
#undef cuGraphExecKernelNodeSetParams
std::remove_pointer_t<PFN_cuGraphAddKernelNode_v10000> cuGraphAddKernelNode;
std::remove_pointer_t<PFN_cuGraphExecKernelNodeSetParams_v10010> cuGraphExecKernelNodeSetParams;

namespace rushlight::core::cuda {
namespace {

/// The handles and enums have other names here, so what counts is how a value is passed and what it points
/// to.
template <class Ours, class Theirs>
constexpr bool are_passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Mine = std::remove_pointer_t<Ours>;
    using Other = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_class_v<Mine> || std::is_void_v<Mine>) {
      return std::is_class_v<Mine> == std::is_class_v<Other> &&
             std::is_const_v<Mine> == std::is_const_v<Other>;
    } else {
      return are_passed_alike<Mine, Other>();
    }
  } else {
    return std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs);
  }
}

template <class... Ours, class... Theirs>
constexpr bool agree(Result (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  return (are_passed_alike<Ours, Theirs>() && ...);
}

/// The libraries' handles are `void*` here, so only the size and kind of each parameter count.
template <class... Ours, class Status, class... Theirs>
constexpr bool takes_alike(int (* /*ours*/)(Ours...), Status (* /*theirs*/)(Theirs...)) {
  return ((std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>)&&...) &&
         ((sizeof(std::tuple<Ours>) == sizeof(std::tuple<Theirs>)) && ...);
}

#define AS_TEXT(symbol) #symbol
#define AS_THE_HEADER_HAS_IT(symbol) AS_TEXT(symbol)

TEST(Declarations, HaveTheToolkitsParametersAndVersionedNames) {
  const Driver ours;
#define CHECK(member, name, ...)                                           \
  EXPECT_TRUE(agree(ours.member.unchecked, decltype(&(name)){})) << #name; \
  EXPECT_STREQ(ours.member.symbol, #name);                                 \
  EXPECT_STREQ(#name, AS_THE_HEADER_HAS_IT(name));
  RUSHLIGHT_DRIVER_FUNCTIONS(CHECK)
}

TEST(Declarations, HaveTheToolkitsNumbers) {
  const auto same = [](auto ours, auto theirs) { return static_cast<int>(ours) == static_cast<int>(theirs); };
  EXPECT_TRUE(same(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
  EXPECT_TRUE(same(Result::StubLibrary, CUDA_ERROR_STUB_LIBRARY));
  EXPECT_TRUE(same(Result::NoDevice, CUDA_ERROR_NO_DEVICE));
  EXPECT_TRUE(same(DeviceAttribute::CapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  EXPECT_TRUE(same(DeviceAttribute::CapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  EXPECT_TRUE(same(PointerAttribute::MemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
  EXPECT_TRUE(same(PointerAttribute::DeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
  EXPECT_TRUE(same(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER));
  EXPECT_TRUE(same(JitOption::ErrorLogSize, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
  EXPECT_TRUE(same(CaptureMode::Relaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
  EXPECT_TRUE(same(CaptureStatus::None, CU_STREAM_CAPTURE_STATUS_NONE));
  EXPECT_EQ(sizeof(KernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
  EXPECT_EQ(offsetof(KernelNode, block), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, blockDimX));
  EXPECT_EQ(offsetof(KernelNode, parameters), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, kernelParams));
  EXPECT_TRUE(same(stream_non_blocking, CU_STREAM_NON_BLOCKING));
  EXPECT_TRUE(same(event_without_timing, CU_EVENT_DISABLE_TIMING));
  EXPECT_TRUE(same(memory_on_host, CU_MEMORYTYPE_HOST));
  EXPECT_EQ(as_stream(reinterpret_cast<uintptr_t>(CU_STREAM_LEGACY)), nullptr);
}

#if __has_include(<cublas_api.h>) && __has_include(<cudnn.h>)
TEST(Declarations, AgreeWithThoseOfCublasAndCudnn) {
  const BlasLibrary blas{};
  EXPECT_TRUE(takes_alike(blas.create, decltype(&cublasCreate_v2){}));
  EXPECT_TRUE(takes_alike(blas.set_workspace, decltype(&cublasSetWorkspace_v2){}));
  using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                  const void*, const void*, cudaDataType, int, long long, const void*,
                                  cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                  long long, int, cublasComputeType_t, cublasGemmAlgo_t);
  EXPECT_TRUE(takes_alike(blas.multiply, decltype(static_cast<Gemm>(&cublasGemmStridedBatchedEx)){}));
  const DnnLibrary dnn{};
  EXPECT_TRUE(takes_alike(dnn.set_stream, decltype(&cudnnSetStream){}));
  EXPECT_TRUE(takes_alike(dnn.set_tensor, decltype(&cudnnSetTensor4dDescriptorEx){}));
  EXPECT_TRUE(takes_alike(dnn.set_filter, decltype(&cudnnSetFilter4dDescriptor){}));
  EXPECT_TRUE(takes_alike(dnn.set_convolution, decltype(&cudnnSetConvolution2dDescriptor){}));
  EXPECT_TRUE(takes_alike(dnn.set_math, decltype(&cudnnSetConvolutionMathType){}));
  EXPECT_TRUE(takes_alike(dnn.get_workspace_size, decltype(&cudnnGetConvolutionForwardWorkspaceSize){}));
  EXPECT_TRUE(takes_alike(dnn.convolve, decltype(&cudnnConvolutionForward){}));
  using Numbers = std::vector<int>;
  EXPECT_EQ((Numbers{BlasLibrary::Float, BlasLibrary::Double, BlasLibrary::Half, BlasLibrary::BFloat16,
                     BlasLibrary::InFloat, BlasLibrary::InDouble, BlasLibrary::InTf32,
                     BlasLibrary::default_algorithm, 1}),
            (Numbers{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F,
                     CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT, CUBLAS_OP_T}));
  EXPECT_EQ((Numbers{DnnLibrary::float_data, DnnLibrary::nchw, DnnLibrary::cross_correlation,
                     DnnLibrary::AnyMath, DnnLibrary::FmaMath, DnnLibrary::implicit_product}),
            (Numbers{CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CUDNN_CROSS_CORRELATION, CUDNN_DEFAULT_MATH,
                     CUDNN_FMA_MATH, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM}));
}
#endif

}  // namespace
}  // namespace rushlight::core::cuda
