#include "cpu/x86/amx.h"

#if defined(__linux__) && defined(__x86_64__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace rushlight::core::cpu {
namespace {

// The configuration has a palette, then 16 bits for each register's bytes in a row, then 8 for its rows.
constexpr int shape_bytes = 64;
constexpr int64_t widths_in_shape = 16;
constexpr int64_t heights_in_shape = 48;

x86::Tmm sum_register(int64_t part, int64_t half) { return x86::tmm(2 * part + half); }
x86::Tmm factor_register(int64_t part) { return x86::tmm(4 + part); }
x86::Tmm weight_register(int64_t half) { return x86::tmm(6 + half); }

// Each has a 1 in the heights of the registers that it names.
constexpr int64_t upper_registers = 0x0000'0001'0000'0101;
constexpr int64_t lower_registers = 0x0000'0100'0101'0000;
constexpr int64_t weight_registers = 0x0101'0000'0000'0000;

Address strided(const MatrixRegisters::Rows& rows) { return sized(indexed(rows.first, rows.stride), 0); }

}  // namespace

bool claim_amx() {
#if defined(__linux__) && defined(__x86_64__)
  constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int tile_data = 18;
  static const bool is_granted = syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
  return is_granted;
#else
  return false;
#endif
}

MatrixRegisters::MatrixRegisters(Emitter& emitter, DType factor, int64_t groups)
    : emitter_(emitter),
      cc_(emitter.compiler()),
      multiply_(factor == DType::BF16 ? x86::Inst::kIdTdpbf16ps
                : factor == DType::U8 ? x86::Inst::kIdTdpbusd
                                      : x86::Inst::kIdTdpbssd),
      groups_(groups),
      shape_(emitter.stack(shape_bytes, shape_bytes)) {
  constexpr int64_t word = sizeof(int64_t);
  constexpr int64_t whole_rows = 0x0040'0040;
  std::array<int64_t, shape_bytes / word> words{1};
  words[widths_in_shape / word] = whole_rows << 32 | whole_rows;
  words[widths_in_shape / word + 1] = whole_rows << 32 | 4 * groups * 0x0001'0001;
  for (int64_t index = 0; index < std::ssize(words); ++index)
    emitter.store(displaced(shape_, index * word), words[index]);
}

void MatrixRegisters::begin(const Block& block) {
  const bool has_lower = block.lower_rows > 0;
  const Word heights =
      emitter_.product(block.upper_rows, upper_registers + (has_lower ? 0 : lower_registers));
  emitter_.add(heights, block.lower_rows * lower_registers + groups_ * weight_registers);
  // Loading a shape takes as long as several steps.
  const Label is_in_force = emitter_.label();
  emitter_.jump_if(heights, Condition::Equal, displaced(shape_, heights_in_shape), is_in_force);
  emitter_.store(displaced(shape_, heights_in_shape), heights);
  cc_.ldtilecfg(at(emitter_.address_of(shape_)));
  emitter_.bind(is_in_force);
  for (int64_t part = 0; part <= int64_t{has_lower}; ++part) {
    for (int64_t half = 0; half < block.halves; ++half) cc_.tilezero(sum_register(part, half));
  }
}

void MatrixRegisters::load_weights(int64_t half, const Rows& weights) {
  cc_.tileloadd(weight_register(half), strided(weights));
}

void MatrixRegisters::load_factors(int64_t part, const Rows& factors) {
  cc_.tileloadd(factor_register(part), strided(factors));
}

void MatrixRegisters::accumulate(int64_t part, int64_t half) {
  cc_.emit(multiply_, sum_register(part, half), factor_register(part), weight_register(half));
}

void MatrixRegisters::store(int64_t part, int64_t half, const Rows& sums) {
  cc_.tilestored(strided(sums), sum_register(part, half));
}

void MatrixRegisters::forget_shape() { emitter_.store(displaced(shape_, heights_in_shape), 0); }

void MatrixRegisters::release() { cc_.tilerelease(); }

}  // namespace rushlight::core::cpu
