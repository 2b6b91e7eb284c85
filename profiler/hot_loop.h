#pragma once

#include "profiler/toolchain.h"

namespace rushlight::core {

class Executor;

/// Speeds up a loop in the middle of a profiled run, once the run has taken many trips of it. A loop over
/// plain numbers is compiled whole. For any other trip, the body gets an executor of its own.
class TieredLoop final : public HotLoop {
 public:
  TieredLoop(const Block& body, const Toolchain& toolchain, Position position);
  ~TieredLoop() override;

  /// Each run's first trips are profiled for the graph around the loop.
  void start_run() { trips_.store(0, std::memory_order_relaxed); }
  bool is_hot() override;
  const NativeLoop* as_native(Context& context) override;
  void call(std::span<Value> inputs, std::span<Value> outputs, Context& context) override;
  std::string summary() const override;

  /// The body's executor. Null until the loop has been hot.
  const Executor* executor() const { return published_.load(); }
  /// The whole loop as native code. Null until the loop has been hot, and if it could not be lowered.
  const NativeLoop* native() const { return published_native_.load(); }

 private:
  std::unique_ptr<Graph> body_as_graph() const;
  void start_native(const Context& context);

  const Block& body_;
  const Toolchain& toolchain_;
  const Position position_;
  std::atomic<int64_t> trips_{0};
  std::mutex mutex_;
  std::unique_ptr<Executor> executor_;
  std::atomic<Executor*> published_{nullptr};
  std::atomic<bool> has_tried_native_{false};
  std::shared_ptr<NativeLoop> native_;
  std::atomic<const NativeLoop*> published_native_{nullptr};
};

/// Reports that the loop has been compiled, if it has.
void announce(const NativeLoop& loop, const std::string& region, const std::string& source, Monitor& monitor);

}  // namespace rushlight::core
