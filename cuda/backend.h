#pragma once

#include "runtime/kernel/accelerator.h"

namespace rushlight::core {

// Each of these fails, naming the cause, unless the driver and the device can be used.

/// Compiles for one device. Its kernels run through any accelerator of that device.
std::unique_ptr<Backend> make_cuda_backend(int device);

/// It starts on the default stream.
std::shared_ptr<Accelerator> make_cuda_accelerator(int device);

/// The host's memory, on whichever device it lies; an empty tensor may lie at 0. Copies use the default
/// stream.
std::shared_ptr<DeviceBuffer> borrow_cuda_memory(uint64_t address);

}  // namespace rushlight::core
