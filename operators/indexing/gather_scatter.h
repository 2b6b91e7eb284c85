#pragma once

// Writing by index, for the interpreter and the compiler.

#include "runtime/ir/operator.h"
#include "runtime/kernel/kernel.h"

namespace rushlight::core {

/// The dimension that a scatter indexes, and how it combines a value with the element that is there.
struct Scattering {
  int64_t dim;
  Reduction combination;
};

/// A scatter kernel's buffer numbers.
struct ScatterBuffers {
  int target, source, index;
};

/// Whether an operator with Role::Write is `rl::scatter_into(self, src, index, dim, reduce)`, and not
/// `copy_`.
inline bool writes_by_index(const Operator& op) { return op.schema.name == "rl::scatter_into"; }

/// For "copy", "sum", "prod", "amax", "amin" and their synonyms. Fails for any other name.
Reduction combination_named(std::string_view name);

/// Writes in place, as if `source` and `index` were read whole first. A bad index fails before any write.
void scatter_elements(const Tensor& target, const Tensor& source, const Tensor& index, Scattering how);

/// The same as a kernel, whose target must not overlap the others. It may have written something when it
/// fails.
Kernel scatter_kernel(const SymbolicLayout& target, const SymbolicLayout& source, const SymbolicLayout& index,
                      Scattering how, ScatterBuffers buffers);

}  // namespace rushlight::core
