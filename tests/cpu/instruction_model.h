#pragma once

#include "cpu/kernels/schedule.h"

#if defined(__x86_64__) && defined(__linux__)
#define RUSHLIGHT_MODELS_INSTRUCTIONS
#endif

namespace rushlight::core {

/// While one lives, generated code may use AMX, and the 256-bit forms of vpdpbusd, vpdpwssd and vdpbf16ps, on
/// any processor with AVX2. Those that the processor lacks trap, and scalar code decodes and carries them
/// out. It aborts wherever a processor would fault. Only one thread may run such code.
class InstructionModel {
 public:
  InstructionModel();
  InstructionModel(const InstructionModel&) = delete;
  InstructionModel& operator=(const InstructionModel&) = delete;
  ~InstructionModel();

  /// AVX2 with the modelled instructions.
  static cpu::VectorUnit unit(bool has_matrices);
  /// A processor that has AMX would carry out some of its instructions itself.
  static bool can_model_matrices();

  /// How many products of matrix registers it has carried out.
  static int64_t matrix_products();
  static bool has_matrix_shape();
  /// As other code that uses AMX would.
  static void release_matrices();
};

}  // namespace rushlight::core
