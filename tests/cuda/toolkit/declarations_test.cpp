// Holds our declarations of the Driver API against the toolkit's.

#include <cuda.h>
#include <gtest/gtest.h>

#include <type_traits>

#include "cuda/driver.h"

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
  EXPECT_TRUE(same(stream_non_blocking, CU_STREAM_NON_BLOCKING));
  EXPECT_TRUE(same(event_without_timing, CU_EVENT_DISABLE_TIMING));
  EXPECT_TRUE(same(memory_on_host, CU_MEMORYTYPE_HOST));
  EXPECT_EQ(as_stream(reinterpret_cast<uintptr_t>(CU_STREAM_LEGACY)), nullptr);
}

}  // namespace
}  // namespace rushlight::core::cuda
