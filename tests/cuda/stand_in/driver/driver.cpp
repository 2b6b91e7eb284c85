#include "tests/cuda/stand_in/driver/driver.h"

#include <cstdio>
#include <cstdlib>

namespace stand_in {
namespace {

uint64_t setting(const char* variable, uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text && *text ? std::strtoull(text, nullptr, 10) : otherwise;
}

}  // namespace

uintptr_t fresh_handle() {
  static uintptr_t last = 0x1000;
  return last += 16;
}

Driver::Driver()
    : device_count(static_cast<int>(setting("STAND_IN_DEVICES", 2))),
      version(static_cast<int>(setting("STAND_IN_DRIVER_VERSION", 13000))),
      first_capability(static_cast<int>(setting("STAND_IN_CAPABILITY", 90))),
      memory_size(setting("STAND_IN_MEMORY", uint64_t{4} << 30)) {}

void Driver::check_device(CUdevice device) const {
  require(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE, "");
}

Context& Driver::create_context(CUdevice device, bool is_primary) {
  const CUcontext handle = contexts.add(std::make_unique<Context>());
  Context& context = *contexts.at(handle);
  context.handle = handle;
  context.device = device;
  context.is_primary = is_primary;
  return context;
}

void Driver::destroy(Context& context) {
  context.finish();
  for (const std::shared_ptr<Stream>& stream : context.busy) stream->capture.reset();
  context.busy.clear();
  context.per_thread.clear();
  context.references = 0;
  context.sticky_error = CUDA_SUCCESS;
  memory.free_all_of(context.handle);
  const auto is_owned = [&](const auto& entry) { return entry.second.context == context.handle; };
  std::erase_if(events.live, is_owned);
  std::erase_if(modules.live, is_owned);
  std::erase_if(functions.live, is_owned);
  std::erase_if(streams.live, [&](const auto& entry) { return &entry.second->context == &context; });
  std::erase_if(executables.live,
                [&](const auto& entry) { return entry.second.graph->context == context.handle; });
  std::erase_if(captures, [&](const auto& capture) { return capture->graph.context == context.handle; });
}

Context& Driver::current() {
  const std::vector<Context*>& stack = context_stacks[this_thread()];
  require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  Context& context = *stack.back();
  require(context.references > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the current context has been destroyed");
  context.check_is_healthy();
  return context;
}

Context& Driver::current(CUcontext owner) {
  Context& context = current();
  require(context.handle == owner, CUDA_ERROR_INVALID_CONTEXT,
          "an argument belongs to another context than the current one");
  return context;
}

Stream& Driver::stream(CUstream handle) {
  Context& context = current();
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return *context.legacy;
  if (handle == CU_STREAM_PER_THREAD) {
    std::shared_ptr<Stream>& own = context.per_thread[this_thread()];
    if (!own) own = std::make_shared<Stream>(context, true);
    return *own;
  }
  Stream& created = *streams.at(handle);
  current(created.context.handle);
  return created;
}

void Driver::check_captures_allow_unsafe_call() {
  if (capture_modes[this_thread()] == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const std::shared_ptr<Capture>& capture : captures) {
    const bool forbids =
        capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
        (capture->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && capture->thread == this_thread());
    if (forbids)
      capture->refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                      "the mode of a capture in progress forbids this call");
  }
}

Driver& the_driver() {
  static Driver& driver = *new Driver;
  return driver;
}

Outcome dispatch(const char* name, const Body& body) {
  Driver& driver = the_driver();
  const std::lock_guard lock(driver.mutex);
  auto found = driver.entry_points.find(std::string_view(name));
  if (found == driver.entry_points.end()) found = driver.entry_points.try_emplace(name).first;
  EntryPoint& entry_point = found->second;
  if (const auto failure = entry_point.failures.extract(++entry_point.calls)) return {failure.mapped(), true};
  try {
    body(driver);
    return {CUDA_SUCCESS, false};
  } catch (const Refusal& refusal) {
    if (!refusal.why.empty()) std::fprintf(stderr, "CUDA stand-in: %s: %s\n", name, refusal.why.c_str());
    return {refusal.code, false};
  }
}

CUresult enter_uninitialized(const char* name, const Body& body) {
  return static_cast<CUresult>(dispatch(name, body).code);
}

CUresult enter(const char* name, const Body& body) {
  return enter_uninitialized(name, [&](Driver& driver) {
    require(driver.is_initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    body(driver);
  });
}

}  // namespace stand_in
