#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/control.h"

#define EXPECT_OK(call) EXPECT_EQ(static_cast<int>(call), 0)

namespace stand_in {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr uint32_t poison_word = 0x7ff5a5a5;

/// A module whose kernel `k` has its parameter `data` in %q0 and its thread's x in %r0. `body` starts on
/// line 10.
std::string module_with(const std::string& body);

/// Gives each test a new context on device 0.
class StandIn : public ::testing::Test {
 protected:
  StandIn();
  ~StandIn() override;

  CUdeviceptr allocate(size_t bytes);
  uint32_t* pinned_word(uint32_t value);
  CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
  CUevent new_event();
  CUfunction load(const std::string& text);
  CUresult launch(CUfunction kernel, CUdeviceptr data, unsigned threads = 1, unsigned blocks = 1,
                  CUstream stream = nullptr);

  template <class T>
  CUdeviceptr upload(const std::vector<T>& values) {
    const CUdeviceptr address = allocate(values.size() * sizeof(T));
    EXPECT_OK(cuMemcpyHtoDAsync_v2(address, values.data(), values.size() * sizeof(T), nullptr));
    EXPECT_OK(cuStreamSynchronize(nullptr));
    return address;
  }

  template <class T = uint32_t>
  std::vector<T> download(CUdeviceptr address, size_t count, CUstream stream = nullptr) {
    std::vector<T> values(count);
    EXPECT_OK(cuMemcpyDtoHAsync_v2(values.data(), address, count * sizeof(T), stream));
    return values;
  }

  /// What each thread of one block leaves in %r1.
  std::vector<uint32_t> results_of(const std::string& body, unsigned threads);

  /// Launches `body` on `data` and expects a fault with this code and message, which it then clears.
  void expect_fault(const std::string& body, CUdeviceptr data, unsigned threads, CUresult code,
                    const char* message);

  CUcontext context_ = nullptr;
};

}  // namespace stand_in
