#include "tests/cuda/stand_in/driver/context.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

namespace stand_in {
namespace {

/// A real queue is finite too: when it is full, the caller waits for the oldest work.
constexpr size_t queue_capacity = 4096;

void run_oldest(Stream& stream) {
  const Stream::Queued next = std::move(stream.queue.front());
  stream.queue.pop_front();
  for (const Marker& marker : next.after) marker.reach();
  try {
    if (next.work && stream.context.sticky_error == CUDA_SUCCESS) next.work();
  } catch (const Refusal& fault) {
    std::fprintf(stderr, "CUDA stand-in: %s\n", fault.why.c_str());
    stream.context.sticky_error = fault.code;
  }
  ++stream.finished;
}

/// The legacy stream waits for all blocking streams, and each of them for it.
std::vector<Marker> implicit_waits(Stream& stream) {
  Context& context = stream.context;
  std::vector<Marker> waits;
  if (stream.is_blocking && !context.legacy->queue.empty()) waits.push_back(context.legacy->end());
  if (&stream != context.legacy.get()) return waits;
  for (const std::shared_ptr<Stream>& other : context.busy) {
    if (!other->is_blocking) continue;
    if (other->capture)
      other->capture->refuse(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                             "the legacy stream is used while a blocking stream captures");
    waits.push_back(other->end());
  }
  return waits;
}

}  // namespace

uint64_t this_thread() {
  static std::atomic<uint64_t> count;
  thread_local const uint64_t number = ++count;
  return number;
}

bool Marker::is_reached() const { return !stream || stream->finished >= position; }

void Marker::reach() const {
  while (!is_reached()) run_oldest(*stream);
}

void Capture::check_is_valid() const {
  require(!is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture");
}

void Capture::refuse(CUresult code, const char* why) {
  is_invalidated = true;
  throw Refusal{code, why};
}

void Stream::submit(Work work, const Marker& after) {
  if (capture) {
    capture->check_is_valid();
    capture->graph.nodes.push_back(std::move(work));
    progress[this] = ++capture->recorded[this];
    return;
  }
  std::vector<Marker> waits = implicit_waits(*this);
  if (!after.is_reached()) waits.push_back(after);
  if (!work && waits.empty()) return;
  queue.push_back({std::move(waits), std::move(work)});
  context.note_busy(*this);
  if (queue.size() > queue_capacity) run_oldest(*this);
}

void Stream::check_is_not_capturing(const char* why) const {
  if (capture) capture->refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, why);
}

void Stream::synchronize() {
  check_is_not_capturing("a capturing stream cannot be waited for");
  if (this == context.legacy.get()) submit({});
  end().reach();
  context.check_is_healthy();
}

void Context::note_busy(Stream& stream) {
  std::erase_if(busy, [&](const auto& other) {
    return other.get() == &stream || (other->queue.empty() && !other->capture);
  });
  busy.push_back(stream.shared_from_this());
}

void Context::check_is_healthy() const { require(sticky_error == CUDA_SUCCESS, sticky_error, ""); }

void Context::finish() {
  std::for_each(busy.rbegin(), busy.rend(), [](const auto& stream) { stream->end().reach(); });
}

}  // namespace stand_in
