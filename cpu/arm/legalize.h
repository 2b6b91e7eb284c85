#pragma once

#include "cpu/arm/target.h"

namespace rushlight::core::cpu {

/// asmjit has no PRFM, so this load into the zero register stands for it.
inline constexpr asmjit::InstId prefetch_stand_in = a64::Inst::kIdLdtr;

/// Rewrites what AArch64 cannot encode: far displacements, an index with a displacement, and calls of an
/// address. Run it after register allocation, whose spills may be far too. It overwrites x29, so the function
/// must have kept that from the allocator, as its frame pointer.
void legalize(Compiler& compiler);

}  // namespace rushlight::core::cpu
