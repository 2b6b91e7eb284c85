#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "tests/cuda/stand_in/refusal.h"

namespace stand_in {

struct Context;
struct Stream;

/// Identifies the calling thread, and no later one.
uint64_t this_thread();

/// What a device does for one call. It throws a Refusal to fault.
using Work = std::function<void()>;

/// The point in a stream after its first `position` pieces of work.
struct Marker {
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;

  bool is_reached() const;
  /// Runs the work before it, and whatever that waits for, and nothing else.
  void reach() const;
};

/// Its nodes run in order, so only chains are simulated.
struct Graph {
  CUcontext context = nullptr;
  std::vector<Work> nodes;
};

/// For each stream in a capture, how many of its nodes some point comes after.
using Progress = std::map<const Stream*, size_t>;

struct Capture {
  const Stream* origin = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  uint64_t thread = 0;
  Graph graph;
  Progress recorded;
  bool is_invalidated = false;
  bool has_ended = false;

  void check_is_valid() const;
  /// Refuses a call, which also spoils the capture.
  [[noreturn]] void refuse(CUresult code, const char* why);
};

/// Queues work and runs none of it until something has to wait for it.
struct Stream : std::enable_shared_from_this<Stream> {
  Stream(Context& owner, bool is_blocking) : context(owner), is_blocking(is_blocking) {}

  /// Queues `work` (which may be empty) behind `after`, or records it if the stream is capturing.
  void submit(Work work, const Marker& after = {});
  Marker end() { return {shared_from_this(), finished + queue.size()}; }
  void synchronize();
  void check_is_not_capturing(const char* why) const;

  struct Queued {
    std::vector<Marker> after;
    Work work;
  };

  /// Valid as long as the stream has a handle or queued work.
  Context& context;
  /// Whether it is ordered against the legacy stream.
  const bool is_blocking;
  std::deque<Queued> queue;
  uint64_t finished = 0;

  std::shared_ptr<Capture> capture;
  Progress progress;
};

struct Context {
  CUcontext handle = nullptr;
  CUdevice device = 0;
  bool is_primary = false;
  /// A context with none is destroyed. A primary one comes back when it is retained again.
  int references = 0;
  CUresult sticky_error = CUDA_SUCCESS;

  const std::shared_ptr<Stream> legacy = std::make_shared<Stream>(*this, false);
  std::map<uint64_t, std::shared_ptr<Stream>> per_thread;
  /// Every stream that has queued work or is capturing, and perhaps idle ones; the latest used comes last.
  std::vector<std::shared_ptr<Stream>> busy;

  void note_busy(Stream& stream);
  void check_is_healthy() const;
  /// Runs all queued work, the latest first where nothing orders it.
  void finish();
};

}  // namespace stand_in
