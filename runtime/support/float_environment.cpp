#include "runtime/support/float_environment.h"

#include <utility>

namespace rushlight::core {
namespace {

/// Null while the host's code runs.
thread_local FloatEnvironment* saved_for_host = nullptr;

}  // namespace

#if defined(__x86_64__)

// The x87 unit matters because the C library reads the rounding mode there, and raises some exceptions there.

namespace {

constexpr uint32_t sse_trap_masks = 0x1f80;
constexpr uint32_t sse_rounding = 0x6000;
constexpr uint32_t x87_flags = 0x3f;
constexpr uint32_t x87_default_control = 0x37f;
constexpr int x87_flags_shift = 16;

void install_x87(uint64_t wanted, uint64_t present) {
  const auto control = static_cast<uint16_t>(wanted);
  const uint64_t flags = wanted >> x87_flags_shift;
  // FLDCW would take a trap that is pending.
  if (flags == present >> x87_flags_shift && (flags & ~present) == 0) {
    asm volatile("fldcw %0" : : "m"(control));
    return;
  }
  struct {
    uint32_t control, status, rest[5];
  } image{};
  asm volatile("fnstenv %0" : "=m"(image));
  image.control = control;
  image.status = (image.status & ~x87_flags) | flags;
  asm volatile("fldenv %0" : : "m"(image));
}

}  // namespace

FloatEnvironment FloatEnvironment::current() {
  uint32_t sse = 0;
  uint16_t control = 0;
  uint16_t status = 0;
  asm volatile("stmxcsr %0; fnstcw %1; fnstsw %2" : "=m"(sse), "=m"(control), "=a"(status) : : "memory");
  return {sse, control | (status & x87_flags) << x87_flags_shift};
}

void FloatEnvironment::install() const {
  const FloatEnvironment present = current();
  const auto sse = static_cast<uint32_t>(control);
  if (control != present.control) asm volatile("ldmxcsr %0" : : "m"(sse) : "memory");
  if (other != present.other) install_x87(other, present.other);
}

FloatEnvironment FloatEnvironment::without_traps_or_directed_rounding() const {
  return {(control | sse_trap_masks) & ~sse_rounding,
          (other & x87_flags << x87_flags_shift) | x87_default_control};
}

#elif defined(__aarch64__)

FloatEnvironment FloatEnvironment::current() {
  FloatEnvironment present{};
  asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(present.control), "=r"(present.other) : : "memory");
  return present;
}

void FloatEnvironment::install() const {
  const FloatEnvironment present = current();
  if (control != present.control) asm volatile("msr fpcr, %0" : : "r"(control) : "memory");
  if (other != present.other) asm volatile("msr fpsr, %0" : : "r"(other) : "memory");
}

FloatEnvironment FloatEnvironment::without_traps_or_directed_rounding() const {
  constexpr uint64_t traps = 0x9f00;
  constexpr uint64_t rounding = 0xc00000;
  return {control & ~(traps | rounding), other};
}

#else
#error "Rushlight runs on x86-64 and AArch64"
#endif

LibraryFloatScope::LibraryFloatScope() : saved_(saved_for_host == nullptr ? &saved_for_host : nullptr) {
  if (saved_ == nullptr) return;
  *saved_ = &of_host_;
  of_host_ = FloatEnvironment::current();
  const FloatEnvironment ours = of_host_.without_traps_or_directed_rounding();
  if (ours.control != of_host_.control || ours.other != of_host_.other) ours.install();
}

LibraryFloatScope::~LibraryFloatScope() {
  if (saved_ == nullptr) return;
  *saved_ = nullptr;
  of_host_.install();
}

HostFloatScope::HostFloatScope() : of_host_(std::exchange(saved_for_host, nullptr)) {
  if (of_host_ == nullptr) return;
  ours_ = FloatEnvironment::current();
  of_host_->install();
}

HostFloatScope::~HostFloatScope() {
  if (of_host_ == nullptr) return;
  saved_for_host = of_host_;
  *of_host_ = FloatEnvironment::current();
  ours_.install();
}

}  // namespace rushlight::core
