#pragma once

#include <functional>

#include "cpu/emitter.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core::cpu {

struct MachineCode final : CompiledKernel {
  template <class Function>
  Function as() const {
    return asmjit::ptr_as_func<Function>(asmjit::func_as_ptr(entry));
  }

  std::shared_ptr<std::byte> pages;
  /// Other code that it calls.
  std::vector<std::shared_ptr<const void>> callees;
};

/// Puts the function that `emit` writes into executable pages of its own.
std::shared_ptr<MachineCode> assemble(VectorUnit unit, const std::function<void(Emitter&)>& emit,
                                      asmjit::Logger* logger = nullptr);

/// What `generate` tells its logger.
std::string listing_of(const std::function<void(asmjit::Logger*)>& generate);

}  // namespace rushlight::core::cpu
