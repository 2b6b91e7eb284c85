#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace stand_in::ptx {

/// An index into a thread's frame, which holds its registers and the kernel's literals in 64 bits each.
/// The bits above a register's width mean nothing.
using Slot = uint32_t;
using Frame = uint64_t*;

/// The slots at the start of every frame. A special register has three: x, y and z.
enum FixedSlot : Slot { tid = 0, ntid = 3, ctaid = 6, nctaid = 9, laneid = 12, sink, fixed_slot_count };

struct Instruction;
struct Machine;

/// Executes an instruction and returns the next, or null if the thread has ended or must wait.
using Handler = const Instruction* (*)(const Instruction*, Frame, Machine&);

struct Instruction {
  Handler run = nullptr;
  /// In the order written, except that an address comes first.
  std::array<Slot, 6> operands{};
  /// The displacement of an address or of a branch.
  int32_t offset = 0;
  /// Numbers the kernel's memory accesses.
  uint32_t site = 0;
  uint32_t line = 0;
  /// The length of a vector operand.
  uint8_t count = 1;
  /// A choice that only the handler understands.
  uint8_t mode = 0;
  bool is_volatile = false;
};

/// A parameter or a shared array. Addresses are far apart, so that an overrun never lands in a neighbour.
struct Variable {
  uint32_t address;
  uint32_t size;
  /// Its place in the packed storage of its state space.
  uint32_t offset;
};

struct StateSpace {
  std::vector<Variable> variables;
  uint32_t size = 0;
};

struct Constant {
  Slot slot;
  uint64_t bits;
};

using Extent = std::array<uint32_t, 3>;
inline uint64_t volume(const Extent& extent) { return uint64_t{extent[0]} * extent[1] * extent[2]; }

/// The operands of an `mma` with 16 by 8 results, which are too many for an Instruction. Its `offset` numbers
/// them.
struct MatrixProduct {
  enum Element : uint8_t { F16, BF16, TF32, S8, U8 };

  Element left_type, right_type;
  std::vector<Slot> results, left, right, addends;
};

struct Kernel {
  std::string name;
  StateSpace parameters;
  StateSpace shared;
  uint64_t max_threads = 1024;

  std::vector<Instruction> code;
  std::vector<Constant> constants;
  std::vector<MatrixProduct> products;
  /// The registers that some path reads before it writes them.
  std::vector<Slot> maybe_unset;
  Slot slot_count = fixed_slot_count;
  uint32_t site_count = 0;
  /// Whether threads wait for each other, and so need a frame each.
  bool synchronizes = false;
};

constexpr uint32_t max_shared_bytes = 48 * 1024;
constexpr uint32_t warp_size = 32;

}  // namespace stand_in::ptx
