#pragma once

#include "runtime/kernel/accelerator.h"

namespace rushlight::core {

/// Zero if there is no driver, or it cannot be used.
int count_cuda_devices();

/// cuBLAS and cuDNN are looked for in these folders too, after those of the system's loader.
void set_cuda_library_folders(std::vector<std::string> folders);

// Each of these fails, naming the cause, unless the driver and the device can be used.

/// Compiles for one device. Its kernels run through any accelerator of that device.
std::unique_ptr<Backend> make_cuda_backend(int device, bool allows_tf32);

/// A new accelerator uses the default stream.
std::shared_ptr<Accelerator> make_cuda_accelerator(int device);

/// Wraps GPU memory that the embedding program owns, on whichever device it lies. An empty tensor may have
/// the address 0. Copies use the default stream.
std::shared_ptr<DeviceBuffer> borrow_cuda_memory(uint64_t address);

}  // namespace rushlight::core
