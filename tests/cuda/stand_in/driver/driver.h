#pragma once

#include <mutex>
#include <string_view>
#include <unordered_map>

#include "tests/cuda/stand_in/driver/context.h"
#include "tests/cuda/stand_in/memory.h"
#include "tests/cuda/stand_in/ptx/kernel.h"

namespace stand_in {

constexpr ptx::Extent max_block{1024, 1024, 64};
constexpr ptx::Extent max_grid{0x7fff'ffff, 65535, 65535};

/// A number that has never been a handle of any kind.
uintptr_t fresh_handle();

/// The live objects of one kind. Handles are numbers, so a stale or foreign one is always noticed.
template <class Handle, class Object>
struct Handles {
  Handle add(Object object) {
    const auto handle = reinterpret_cast<Handle>(fresh_handle());
    live.emplace(handle, std::move(object));
    return handle;
  }

  Object& at(Handle handle) {
    const auto found = live.find(handle);
    require(found != live.end(), CUDA_ERROR_INVALID_HANDLE,
            "the handle was never valid, or has been destroyed");
    return found->second;
  }

  std::unordered_map<Handle, Object> live;
};

struct Event {
  CUcontext context = nullptr;
  Marker marker;
  int queries = 0;
  /// Set if it was last recorded in a capturing stream.
  std::shared_ptr<Capture> capture;
  Progress progress;
};

struct Function {
  CUcontext context;
  CUmodule module;
  std::shared_ptr<const ptx::Kernel> kernel;
};

struct Module {
  CUcontext context = nullptr;
  std::map<std::string, CUfunction> functions;
};

struct GraphNode {
  CUgraph graph;
  size_t position;
  bool is_kernel;
};

struct ExecutableGraph {
  CUgraph source;
  /// Queued launches share it, so an update copies it first.
  std::shared_ptr<Graph> graph;
  Marker last_launch;
};

struct EntryPoint {
  size_t calls = 0;
  /// Errors to return, by the number of the call.
  std::map<size_t, int> failures;
};

/// All the state of the stand-in. Whoever touches it holds `mutex`, even while a kernel runs.
struct Driver {
  Driver();

  void check_device(CUdevice device) const;
  /// Major times 10, plus minor. The first device's is STAND_IN_CAPABILITY, or else 90. The others have 75.
  int capability_of(CUdevice device) const { return device == 0 ? first_capability : 75; }
  Context& create_context(CUdevice device, bool is_primary);
  /// Finishes the context's work and frees all that it owns.
  void destroy(Context& context);

  /// The calling thread's context, which must be alive and have had no fault.
  Context& current();
  /// As `current`, which must also be `owner`.
  Context& current(CUcontext owner);
  /// A stream of the current context, which may be one of its default streams.
  Stream& stream(CUstream handle);
  /// Refuses a call that may allocate or wait, if the mode of some capture forbids this thread to make one.
  void check_captures_allow_unsafe_call();

  std::mutex mutex;
  int device_count;
  int version;
  int first_capability;
  size_t memory_size;
  bool is_initialized = false;
  std::map<std::string, EntryPoint, std::less<>> entry_points;

  AddressSpace memory;
  /// Destroyed contexts stay, since threads may still have them on their stacks.
  Handles<CUcontext, std::unique_ptr<Context>> contexts;
  std::map<CUdevice, Context*> primary_contexts;
  std::unordered_map<uint64_t, std::vector<Context*>> context_stacks;
  Handles<CUstream, std::shared_ptr<Stream>> streams;
  Handles<CUevent, Event> events;
  Handles<CUmodule, Module> modules;
  Handles<CUfunction, Function> functions;
  Handles<CUgraph, Graph> graphs;
  Handles<CUgraphNode, GraphNode> graph_nodes;
  Handles<CUgraphExec, ExecutableGraph> executables;
  std::vector<std::shared_ptr<Capture>> captures;
  std::unordered_map<uint64_t, CUstreamCaptureMode> capture_modes;  // By thread.
};

/// Checks a launch, and copies its parameters.
Work prepare_launch(Driver& driver, const CUDA_KERNEL_NODE_PARAMS& given);

/// It is never destroyed, so that the destructors of a program's statics may still call it.
Driver& the_driver();

using Body = std::function<void(Driver&)>;

struct Outcome {
  int code;
  bool is_injected;
};

/// Counts a call of the entry point `name` and runs its body under the lock, unless it is meant to fail.
Outcome dispatch(const char* name, const Body& body);

/// Dispatches an entry point that needs cuInit to have succeeded.
CUresult enter(const char* name, const Body& body);
CUresult enter_uninitialized(const char* name, const Body& body);

}  // namespace stand_in
