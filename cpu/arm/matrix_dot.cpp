#include "cpu/kernels/matrix_dot.h"

namespace rushlight::core::cpu {

bool emit_matrix_dot(const KernelFunction& /*function*/, const Kernel& /*kernel*/,
                     BodyEmitter& /*epilogue*/) {
  return false;
}

}  // namespace rushlight::core::cpu
