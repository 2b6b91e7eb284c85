#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace rushlight::core {

/// Names the state of everything that is frozen in one instance. Instances with equal numbers hold
/// the same constants, so one comparison guards all that a specialized graph has folded.
class Epoch {
 public:
  Epoch() { advance(); }
  /// A clone starts in its parent's epoch.
  Epoch(const Epoch& parent);
  Epoch& operator=(const Epoch&) = delete;

  uint64_t number() const { return number_.load(std::memory_order_relaxed); }
  /// Moves to a number that no instance has had.
  void advance();
  /// Moves to the next epoch because a frozen value, or one slot of it, is being written. Clones that thaw
  /// the same things in the same order hold the same constants afterwards, so they get the same number and go
  /// on sharing versions.
  void thaw(uint64_t identity, size_t slot = 0);
  /// Expires once no instance is in the present epoch any more.
  std::weak_ptr<const void> lifetime() const;

 private:
  struct Lineage;

  std::atomic<uint64_t> number_{0};
  mutable std::mutex mutex_;
  std::shared_ptr<const void> token_;
  std::shared_ptr<Lineage> lineage_;
};

/// Marks a storage, list, dict or object as unchanged since it was loaded.
struct Freeze {
  std::shared_ptr<Epoch> epoch;
  uint64_t identity = 0;  ///< Unique, except that a clone keeps its parent's. Zero unless frozen.

  /// Makes a mark with a new identity, and advances the epoch.
  static Freeze in(std::shared_ptr<Epoch> epoch);
  explicit operator bool() const { return identity != 0; }
  void thaw() {
    if (identity == 0) return;
    epoch->thaw(identity);
    *this = {};
  }
};

}  // namespace rushlight::core
