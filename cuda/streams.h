#pragma once

#include <map>
#include <vector>

#include "cuda/device.h"

namespace rushlight::core::cuda {

bool is_being_captured(const Gpu& gpu, Stream stream);

/// Makes `later` wait for all that is queued on `earlier` so far.
void order_streams(const Gpu& gpu, Stream earlier, Stream later);

/// The streams on which one device's instances work, with the default one. Waiting for these takes the place
/// of waiting for the whole device, which would spoil any graph that the host is capturing.
class KnownStreams {
 public:
  static KnownStreams& of(Gpu& gpu);

  /// An owner's work on its former stream must precede that on the new one.
  void set(const void* owner, Stream stream);
  /// The owner's work must have finished.
  void remove(const void* owner);
  bool contains(Stream stream) const;

  /// Returns false at once if one is being captured. The device's context must be current, here and below.
  bool wait() const;
  /// Destroys `used` once their work so far has finished. During a capture that is left to a later call.
  void release_when_idle(std::shared_ptr<const void> used);

 private:
  explicit KnownStreams(Gpu& gpu) : gpu_(gpu) {}

  Gpu& gpu_;
  mutable std::mutex mutex_;
  std::map<const void*, Stream> streams_{{nullptr, nullptr}};
  std::vector<std::shared_ptr<const void>> waiting_;
};

}  // namespace rushlight::core::cuda
