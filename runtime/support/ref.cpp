#include "runtime/support/ref.h"

#include <vector>

namespace rushlight::core {
namespace {

/// A loop can nest a million lists, and freeing them recursively would overrun the stack.
constexpr int deepest_recursion = 128;

struct Teardown {
  int depth = 0;
  std::vector<const Counted*>* put_off = nullptr;
};

thread_local Teardown teardown;

[[gnu::noinline]] void destroy_without_recursion(const Counted* first) {
  if (teardown.put_off != nullptr) return teardown.put_off->push_back(first);
  std::vector<const Counted*> put_off{first};
  teardown.put_off = &put_off;
  while (!put_off.empty()) {
    const Counted* next = put_off.back();
    put_off.pop_back();
    delete next;
  }
  teardown.put_off = nullptr;
}

}  // namespace

void Counted::destroy() const {
  int& depth = teardown.depth;
  if (depth == deepest_recursion) return destroy_without_recursion(this);
  ++depth;
  delete this;
  --depth;
}

}  // namespace rushlight::core
