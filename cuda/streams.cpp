#include "cuda/streams.h"

#include <algorithm>

namespace rushlight::core::cuda {

bool is_being_captured(const Gpu& gpu, Stream stream) {
  if (stream == nullptr) return false;
  const Current current(gpu);
  CaptureStatus status = CaptureStatus::None;
  driver().get_capture_status(stream, &status);
  return status != CaptureStatus::None;
}

void order_streams(const Gpu& gpu, Stream earlier, Stream later) {
  const Current current(gpu);
  Event event = nullptr;
  driver().create_event(&event, event_without_timing);
  Result result = driver().record_event.unchecked(event, earlier);
  if (result == Result::Success) result = driver().wait_for_event.unchecked(later, event, 0);
  driver().destroy_event(event);
  check(result, driver().wait_for_event.symbol);
}

KnownStreams& KnownStreams::of(Gpu& gpu) {
  static std::mutex mutex;
  // Never destroyed, like the devices.
  static auto* all = new std::map<int, KnownStreams*>;
  const std::lock_guard lock(mutex);
  KnownStreams*& streams = (*all)[gpu.index()];
  if (streams == nullptr) streams = new KnownStreams(gpu);
  return *streams;
}

void KnownStreams::set(const void* owner, Stream stream) {
  const std::lock_guard lock(mutex_);
  streams_[owner] = stream;
}

void KnownStreams::remove(const void* owner) {
  const std::lock_guard lock(mutex_);
  streams_.erase(owner);
}

bool KnownStreams::contains(Stream stream) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(streams_, [&](const auto& entry) { return entry.second == stream; });
}

/// The lock keeps each owner, and so its stream, alive meanwhile.
bool KnownStreams::wait() const {
  const std::lock_guard lock(mutex_);
  if (std::ranges::any_of(streams_, [&](const auto& entry) { return is_being_captured(gpu_, entry.second); }))
    return false;
  for (const auto& [owner, stream] : streams_) driver().synchronize(stream);
  return true;
}

void KnownStreams::release_when_idle(std::shared_ptr<const void> used) {
  std::unique_lock lock(mutex_);
  auto released = std::exchange(waiting_, {});
  lock.unlock();
  released.push_back(std::move(used));
  if (wait()) return;
  lock.lock();
  waiting_.insert(waiting_.end(), released.begin(), released.end());
}

}  // namespace rushlight::core::cuda
