#pragma once

#include "cpu/kernels/schedule.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// The back end for "amx", "avx512", "avx2" or "neon", or for "auto" the best that this processor has, which
/// is null if it has none. Fails for another name, and for an instruction set that the processor lacks.
std::unique_ptr<Backend> make_cpu_backend(std::string_view isa);
/// For tests that model instructions which the processor lacks. From now on, the name "modelled" means this
/// unit.
void set_modelled_unit(cpu::VectorUnit unit);

/// The names that work on this processor, the best first.
std::vector<std::string> available_isas();

}  // namespace rushlight::core
