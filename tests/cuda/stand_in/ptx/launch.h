#pragma once

#include <memory>

#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in::ptx {

struct Launch {
  std::shared_ptr<const Kernel> kernel;
  Extent grid;
  Extent block;
  std::vector<std::byte> parameters;
};

/// Runs every thread, and throws a Refusal at the first fault. Only one launch may run at a time.
/// Blocks and threads go from last to first, so that code which counts on the natural order goes wrong.
void execute(Launch& launch, const AddressSpace& memory, CUcontext context);

}  // namespace stand_in::ptx
