#include "cuda/driver.h"

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core::cuda {
namespace {

constexpr int oldest_version = 11040;
constexpr const char* use_the_cpu = "or load the model with the device 'cpu'";

Driver load_driver() {
#ifdef _WIN32
  const SharedLibrary library("nvcuda.dll");
#else
  const SharedLibrary library("libcuda.so.1");
#endif
  if (!library) refuse("there is no NVIDIA driver ({}); install one, {}", library.error(), use_the_cpu);
  Driver loaded;
  const auto find = [&](auto& function) {
    if (library.find(function.symbol, function.unchecked)) return;
    refuse("the NVIDIA driver is too old: it lacks {}, and CUDA 11.4 is needed; update it, {}",
           function.symbol, use_the_cpu);
  };
#define RUSHLIGHT_FIND(member, ...) find(loaded.member);
  RUSHLIGHT_DRIVER_FUNCTIONS(RUSHLIGHT_FIND)
#undef RUSHLIGHT_FIND
  return loaded;
}

}  // namespace

const Driver& driver() {
  static const Driver loaded = load_driver();
  return loaded;
}

void check(Result result, const char* symbol) {
  if (result == Result::Success) return;
  const auto words = [&](const auto& function) {
    const char* text = nullptr;
    return function.unchecked(result, &text) == Result::Success ? text : "unknown error";
  };
  throw DeviceError(fmt::format("the GPU call {} failed with {} ({}): {}", symbol,
                                words(driver().get_error_name), static_cast<unsigned>(result),
                                words(driver().get_error_text)));
}

int count_devices() {
  const Result started = driver().init.unchecked(0);
  if (started == Result::StubLibrary)
    refuse("there is no NVIDIA driver, only the toolkit's stub of it; install one, {}", use_the_cpu);
  int count = 0;
  if (started != Result::NoDevice) {
    check(started, driver().init.symbol);
    driver().count_devices(&count);
  }
  if (count == 0) refuse("the NVIDIA driver finds no device; check CUDA_VISIBLE_DEVICES, {}", use_the_cpu);
  int version = 0;
  driver().get_version(&version);
  if (version < oldest_version) {
    refuse("the NVIDIA driver is too old: it has CUDA {}.{}, and 11.4 is needed; update it, {}",
           version / 1000, version % 1000 / 10, use_the_cpu);
  }
  return count;
}

}  // namespace rushlight::core::cuda
