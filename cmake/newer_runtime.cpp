// For scripts/release: what a new GCC's code expects of libstdc++, where the member of libstdc++.a that has
// it would bring a second copy of the runtime's state, or much else.

#include <cstdlib>
#include <ios>
#include <stdexcept>

namespace {

[[gnu::init_priority(101)]] const std::ios_base::Init streams;

}  // namespace

// Since GCC 13, <iostream> leaves it to the runtime to construct the standard streams, and refers to this
// symbol as proof that it does.
void streams_are_started() asm("_ZSt21ios_base_library_initv");
void streams_are_started() {}

// NOLINTBEGIN(bugprone-reserved-identifier)
namespace __cxxabiv1 {

[[noreturn]] void __terminate(void (*handler)()) noexcept {
  handler();
  std::abort();
}

}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier)

// A copy only shares the message.
std::runtime_error::runtime_error(runtime_error&& other) noexcept : runtime_error(other) {}
