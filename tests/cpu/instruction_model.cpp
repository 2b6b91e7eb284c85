#include "tests/cpu/instruction_model.h"

#ifdef RUSHLIGHT_MODELS_INSTRUCTIONS

#include <cpuid.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "cpu/backend.h"

namespace rushlight::core {
namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "The modelled processor faults: it needs %s\n", what);
  std::abort();
}

/// The fields of an instruction of the map 0F38 with W = 0, after a three-byte VEX prefix or an EVEX prefix.
struct Decoded {
  enum Prefix : uint8_t { None, P66, PF3, PF2 };

  Decoded(const uint8_t* code, const mcontext_t& machine) {
    constexpr int names[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                             REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    is_evex = code[0] == 0x62;
    require((is_evex || code[0] == 0xc4) && (code[1] & 0xf) == 2 && code[2] < 0x80, "a known instruction");
    require(!is_evex || ((code[1] & 0x50) == 0x50 && code[3] == 0x28), "ymm0 to ymm15, without a mask");
    is_256_bits = is_evex || (code[2] & 4) != 0;
    prefix = static_cast<Prefix>(code[2] & 3);
    source = ~code[2] >> 3 & 15;
    next = code + (is_evex ? 4 : 3);
    opcode = *next++;
    const int mode = *next >> 6;
    target = (*next >> 3 & 7) | (~code[1] >> 4 & 8);
    last = *next++ & 7;
    is_memory = mode != 3;
    has_index = is_memory && last == 4;
    if (has_index) {
      const int index = (*next >> 3 & 7) | (~code[1] >> 3 & 8);
      stride = index == 4 ? 0 : machine.gregs[names[index]] * (1 << (*next >> 6));
      last = *next++ & 7;
    }
    require(mode != 0 || last != 5, "a base register");
    last |= ~code[1] >> 2 & 8;
    if (!is_memory) return;
    int32_t displacement = mode == 1 ? std::bit_cast<int8_t>(*next) : 0;
    if (mode == 2) std::memcpy(&displacement, next, 4);
    next += mode * mode;
    base = std::bit_cast<uint8_t*>(machine.gregs[names[last]] + displacement);
  }

  bool is_evex, is_256_bits, is_memory, has_index;
  Prefix prefix;
  int opcode, target, source, last;
  uint8_t* base = nullptr;
  int64_t stride = 0;
  const uint8_t* next;
};

/// Adds the products of two 32-bit groups to a total.
using GroupProduct = void (*)(uint8_t* total, const uint8_t* first, const uint8_t* second);

template <class A, class B>
void add_integers(uint8_t* total, const uint8_t* first, const uint8_t* second) {
  A a[4 / sizeof(A)];
  B b[4 / sizeof(B)];
  uint32_t sum = 0;
  std::memcpy(a, first, 4);
  std::memcpy(b, second, 4);
  std::memcpy(&sum, total, 4);
  for (size_t index = 0; index < 4 / sizeof(A); ++index) sum += a[index] * b[index];
  std::memcpy(total, &sum, 4);
}

void add_bfloat16(uint8_t* total, const uint8_t* first, const uint8_t* second) {
  const auto flushed = [](float number) {
    return std::fpclassify(number) == FP_SUBNORMAL ? std::copysign(0.0F, number) : number;
  };
  const auto widened = [&](const uint8_t* bytes) {
    return flushed(std::bit_cast<float>(uint32_t{bytes[1]} << 24 | uint32_t{bytes[0]} << 16));
  };
  float sum = 0;
  std::memcpy(&sum, total, 4);
  for (const int byte : {2, 0})
    sum = flushed(std::fma(widened(first + byte), widened(second + byte), flushed(sum)));
  std::memcpy(total, &sum, 4);
}

/// The 32-bit lane of a ymm register in a signal's context, which has the layout of XSAVE.
uint8_t* saved_lane(mcontext_t& machine, int number, int lane) {
  constexpr int lower_halves = 160;
  constexpr int present_parts = 512;
  constexpr int upper_halves = 576;
  constexpr int half = 16;
  auto* const area = reinterpret_cast<uint8_t*>(machine.fpregs);
  const int start = lane < 4 ? lower_halves : upper_halves;
  if (const int part = lane < 4 ? 2 : 4; (area[present_parts] & part) == 0) {
    std::memset(area + start, 0, size_t{16} * half);
    area[present_parts] |= part;
  }
  return area + start + static_cast<ptrdiff_t>(number * half + lane % 4 * 4);
}

void run_vector_product(const Decoded& code, mcontext_t& machine) {
  GroupProduct add = nullptr;
  if (!code.is_evex && code.prefix == Decoded::P66 && code.opcode == 0x50)
    add = add_integers<uint8_t, int8_t>;
  if (!code.is_evex && code.prefix == Decoded::P66 && code.opcode == 0x52)
    add = add_integers<int16_t, int16_t>;
  if (code.is_evex && code.prefix == Decoded::PF3 && code.opcode == 0x52) add = add_bfloat16;
  require(add != nullptr && !code.is_memory, "a dot product of three registers");
  for (int lane = 0; lane < 8; ++lane) {
    add(saved_lane(machine, code.target, lane), saved_lane(machine, code.source, lane),
        saved_lane(machine, code.last, lane));
  }
}

class MatrixUnit {
 public:
  void run(const Decoded& code) {
    if (code.opcode == 0x49 && code.prefix == Decoded::None)
      return code.is_memory ? configure(code.base + code.stride) : release();
    Matrix& target = matrix(code.target);
    if (code.opcode == 0x49 && code.prefix == Decoded::PF2) {
      std::memset(target.data, 0, sizeof target.data);
    } else if (code.opcode == 0x4b && code.has_index && code.prefix == Decoded::PF2) {
      for (int row = 0; row < target.rows; ++row)
        std::memcpy(target.data[row], code.base + row * code.stride, target.bytes);
    } else if (code.opcode == 0x4b && code.has_index && code.prefix == Decoded::PF3) {
      for (int row = 0; row < target.rows; ++row)
        std::memcpy(code.base + row * code.stride, target.data[row], target.bytes);
    } else {
      GroupProduct add = nullptr;
      if (code.opcode == 0x5c && code.prefix == Decoded::PF3) add = add_bfloat16;
      if (code.opcode == 0x5e && code.prefix == Decoded::PF2) add = add_integers<int8_t, int8_t>;
      if (code.opcode == 0x5e && code.prefix == Decoded::P66) add = add_integers<uint8_t, int8_t>;
      require(add != nullptr && !code.is_memory, "a known matrix instruction");
      multiply(add, target, matrix(code.last), matrix(code.source));
    }
  }

  void release() { std::memset(matrices_, 0, sizeof matrices_); }
  bool has_shape() const { return matrices_[0].rows > 0; }

  int64_t products = 0;

 private:
  struct Matrix {
    int rows, bytes;
    uint8_t data[16][64];
  };

  Matrix& matrix(int number) {
    require(number < 8 && matrices_[number].rows > 0 && matrices_[number].bytes % 4 == 0,
            "a configured register");
    return matrices_[number];
  }

  void configure(const uint8_t* shape) {
    require(shape[0] == 1 && std::count(shape + 1, shape + 16, 0) == 15, "palette 1");
    release();
    for (int number = 0; number < 16; ++number) {
      const int bytes = shape[16 + 2 * number] | shape[17 + 2 * number] << 8, rows = shape[48 + number];
      require(bytes <= 64 && rows <= (number < 8 ? 16 : 0) && (bytes == 0) == (rows == 0), "a valid shape");
      if (number < 8) matrices_[number] = {rows, bytes, {}};
    }
  }

  void multiply(GroupProduct add, Matrix& sums, const Matrix& a, const Matrix& b) {
    require(&sums != &a && &sums != &b && &a != &b, "three different registers");
    require(sums.rows == a.rows && sums.bytes == b.bytes && a.bytes == 4 * b.rows,
            "shapes that have a product");
    ++products;
    for (int row = 0; row < a.rows; ++row) {
      for (int term = 0; term < a.bytes; term += 4) {
        for (int column = 0; column < b.bytes; column += 4)
          add(&sums.data[row][column], &a.data[row][term], &b.data[term / 4][column]);
      }
    }
  }

  Matrix matrices_[8]{};
};

MatrixUnit matrix_unit;
struct sigaction earlier_handler;

void carry_out(int /*signal*/, siginfo_t* info, void* context) {
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  const auto* next = static_cast<const uint8_t*>(info->si_addr);
  // A trap is slow, so it also takes the vector products that follow.
  do {
    const Decoded code(next, machine);
    code.is_256_bits ? run_vector_product(code, machine) : matrix_unit.run(code);
    next = code.next;
  } while ((next[0] == 0xc4 || next[0] == 0x62) && (next[1] & 0xf) == 2 &&
           (next[next[0] == 0x62 ? 4 : 3] | 2) == 0x52);
  machine.gregs[REG_RIP] = reinterpret_cast<greg_t>(next);
}

}  // namespace

InstructionModel::InstructionModel() {
  struct sigaction handler {};
  handler.sa_sigaction = carry_out;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &handler, &earlier_handler);
}

InstructionModel::~InstructionModel() { sigaction(SIGILL, &earlier_handler, nullptr); }

cpu::VectorUnit InstructionModel::unit(bool has_matrices) {
  cpu::VectorUnit unit{.bytes = 32, .registers = 16, .multiplies_pairs = true};
  unit.has_dot_products = unit.has_bfloat16_products = true;
  if (has_matrices) unit.claim_matrix_unit = [] { return true; };
  return unit;
}

bool InstructionModel::can_model_matrices() {
  constexpr unsigned amx_tile = 1 << 24;
  unsigned a = 0, b = 0, c = 0, d = 0;
  return !available_isas().empty() && __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (d & amx_tile) == 0;
}

int64_t InstructionModel::matrix_products() { return matrix_unit.products; }
bool InstructionModel::has_matrix_shape() { return matrix_unit.has_shape(); }
void InstructionModel::release_matrices() { matrix_unit.release(); }

}  // namespace rushlight::core

#endif
