#include "api/library/bridge.h"

#include "runtime/support/interruption.h"
#include "runtime/support/per_thread.h"
#include "runtime/support/stack.h"

namespace rushlight {
namespace {

thread_local bool thread_is_ending = false;

struct ThreadPool : core::Pool {
  ~ThreadPool() { thread_is_ending = true; }
};

}  // namespace

core::Tensor& Bridge::inside(const Tensor& tensor) {
  if (!tensor.defined()) throw Error("the tensor is undefined");
  return *static_cast<core::Tensor*>(tensor.impl_);
}

void rethrow_in_public() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const core::Unsupported& error) {
    throw Unsupported(error.what());
  } catch (const core::StackExhausted& error) {
    throw Unsupported(error.what());
  } catch (const core::Interrupted& error) {
    throw Interrupted(error.what());
  } catch (const std::exception& error) {
    throw Error(error.what());
  }
}

core::Pool* thread_pool() {
  if (thread_is_ending) return nullptr;
  return &core::per_thread<ThreadPool>();
}

}  // namespace rushlight
