#include "tests/cuda/stand_in/ptx/accesses.h"

#include <algorithm>

#include "tests/cuda/stand_in/ptx/machine.h"
#include "tests/cuda/stand_in/refusal.h"

namespace stand_in::ptx {
namespace {

[[gnu::cold]] Window find_window(Space space, uint64_t address, uint64_t bytes, const Machine& machine) {
  if (space == Space::Global)
    return machine.memory.reach(address, bytes, machine.context, CUDA_ERROR_ILLEGAL_ADDRESS);
  const bool is_shared = space == Space::Shared;
  for (const Variable& variable : (is_shared ? machine.kernel.shared : machine.kernel.parameters).variables) {
    const Window window{variable.address, variable.size,
                        (is_shared ? machine.shared : machine.parameters) + variable.offset};
    if (window.holds(address, bytes)) return window;
  }
  throw Refusal{CUDA_ERROR_ILLEGAL_ADDRESS, "the " + std::to_string(bytes) + " bytes at " + hex(address) +
                                                " are in no " +
                                                (is_shared ? "shared variable" : "parameter")};
}

[[noreturn]] void refuse_misaligned(uint64_t address, uint64_t bytes) {
  throw Refusal{CUDA_ERROR_MISALIGNED_ADDRESS,
                hex(address) + " is not aligned to " + std::to_string(bytes) + " bytes"};
}

[[noreturn]] void refuse_race() {
  throw Refusal{CUDA_ERROR_LAUNCH_FAILED,
                "a race: another thread has used this shared memory since the last barrier"};
}

template <Space In>
[[gnu::always_inline]] inline std::byte* locate(const Instruction* at, Frame frame, Machine& machine,
                                                uint64_t bytes) {
  uint64_t address = frame[at->operands[0]] + at->offset;
  if (In != Space::Global) address = static_cast<uint32_t>(address);
  if ((address & (bytes - 1)) != 0) refuse_misaligned(address, bytes);
  Window& window = machine.windows[at->site];
  if (!window.holds(address, bytes)) window = find_window(In, address, bytes, machine);
  return window.at(address);
}

template <Space In, class T>
const Instruction* load(const Instruction* at, Frame frame, Machine& machine) {
  const std::byte* data = locate<In>(at, frame, machine, at->count * sizeof(T));
  for (unsigned place = 1; place <= at->count; ++place, data += sizeof(T)) {
    if (In == Space::Shared && !at->is_volatile && machine.races.read_races(data - machine.shared))
      refuse_race();
    T value;
    std::memcpy(&value, data, sizeof value);
    frame[at->operands[place]] = to_slot(value);
  }
  return at + 1;
}

template <Space In, class T>
const Instruction* store(const Instruction* at, Frame frame, Machine& machine) {
  std::byte* data = locate<In>(at, frame, machine, at->count * sizeof(T));
  for (unsigned place = 1; place <= at->count; ++place, data += sizeof(T)) {
    const T value = from_slot<T>(frame[at->operands[place]]);
    if (In == Space::Shared && !at->is_volatile &&
        machine.races.write_races(data - machine.shared, std::memcmp(data, &value, sizeof value) != 0))
      refuse_race();
    std::memcpy(data, &value, sizeof value);
  }
  return at + 1;
}

template <Space In>
Handler load_in(Type type) {
  const bool is_signed = type.kind == Type::Signed;
  switch (type.bits) {
    case 8: return is_signed ? load<In, int8_t> : load<In, uint8_t>;
    case 16: return is_signed ? load<In, int16_t> : load<In, uint16_t>;
    case 32: return is_signed ? load<In, int32_t> : load<In, uint32_t>;
    default: return load<In, uint64_t>;
  }
}

template <Space In>
Handler store_in(Type type) {
  switch (type.bits) {
    case 8: return store<In, uint8_t>;
    case 16: return store<In, uint16_t>;
    case 32: return store<In, uint32_t>;
    default: return store<In, uint64_t>;
  }
}

enum class Atomic { Add, Min, Max, And, Or, Xor, Exchange, CompareAndSwap };

float flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0f, value) : value;
}

template <Atomic Operation, class T>
T updated(T old, T value, T replacement) {
  // This one flushes subnormals on global memory although it has no .ftz.
  if constexpr (std::is_same_v<T, float>)
    return flushed(flushed(old) + flushed(value));
  else if constexpr (Operation == Atomic::Add)
    return old + value;
  else if constexpr (Operation == Atomic::Min)
    return std::min(old, value);
  else if constexpr (Operation == Atomic::Max)
    return std::max(old, value);
  else if constexpr (Operation == Atomic::And)
    return old & value;
  else if constexpr (Operation == Atomic::Or)
    return old | value;
  else if constexpr (Operation == Atomic::Xor)
    return old ^ value;
  else if constexpr (Operation == Atomic::Exchange)
    return value;
  else
    return old == value ? replacement : old;
}

template <Atomic Operation, class T>
const Instruction* atomic(const Instruction* at, Frame frame, Machine& machine) {
  std::byte* data = locate<Space::Global>(at, frame, machine, sizeof(T));
  uint64_t old = 0;
  std::memcpy(&old, data, sizeof(T));
  const uint64_t result = to_slot(updated<Operation>(from_slot<T>(old), from_slot<T>(frame[at->operands[2]]),
                                                     from_slot<T>(frame[at->operands[3]])));
  std::memcpy(data, &result, sizeof(T));
  frame[at->operands[1]] = old;
  return at + 1;
}

using enum Atomic;
constexpr std::pair<std::string_view, Handler> atomics[] = {
    {".add.u32", atomic<Add, uint32_t>},
    {".add.s32", atomic<Add, uint32_t>},
    {".add.u64", atomic<Add, uint64_t>},
    {".add.f32", atomic<Add, float>},
    {".add.f64", atomic<Add, double>},
    {".min.u32", atomic<Min, uint32_t>},
    {".min.s32", atomic<Min, int32_t>},
    {".min.u64", atomic<Min, uint64_t>},
    {".min.s64", atomic<Min, int64_t>},
    {".max.u32", atomic<Max, uint32_t>},
    {".max.s32", atomic<Max, int32_t>},
    {".max.u64", atomic<Max, uint64_t>},
    {".max.s64", atomic<Max, int64_t>},
    {".and.b32", atomic<And, uint32_t>},
    {".and.b64", atomic<And, uint64_t>},
    {".or.b32", atomic<Or, uint32_t>},
    {".or.b64", atomic<Or, uint64_t>},
    {".xor.b32", atomic<Xor, uint32_t>},
    {".xor.b64", atomic<Xor, uint64_t>},
    {".exch.b32", atomic<Exchange, uint32_t>},
    {".exch.b64", atomic<Exchange, uint64_t>},
    {".cas.b16", atomic<CompareAndSwap, uint16_t>},
    {".cas.b32", atomic<CompareAndSwap, uint32_t>},
    {".cas.b64", atomic<CompareAndSwap, uint64_t>},
};

}  // namespace

Handler load_handler(Space space, Type type) {
  if (space == Space::Global) return load_in<Space::Global>(type);
  return space == Space::Shared ? load_in<Space::Shared>(type) : load_in<Space::Parameter>(type);
}

Handler store_handler(Space space, Type type) {
  return space == Space::Global ? store_in<Space::Global>(type) : store_in<Space::Shared>(type);
}

Handler atomic_handler(std::string_view operation, Type type) {
  const std::string wanted = std::string(operation) + type.name();
  for (const auto& [name, handler] : atomics) {
    if (name == wanted) return handler;
  }
  return nullptr;
}

}  // namespace stand_in::ptx
