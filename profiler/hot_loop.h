#pragma once

#include "profiler/toolchain.h"

namespace rushlight::core {

class Executor;

/// Gives a loop's body an executor of its own once one profiled run has taken many trips.
class TieredLoop final : public HotLoop {
 public:
  TieredLoop(const Block& body, const Toolchain& toolchain, Position position);
  ~TieredLoop() override;

  /// Each run's first trips are profiled for the graph around the loop.
  void start_run() { trips_.store(0, std::memory_order_relaxed); }
  bool is_hot() override;
  void call(std::span<Value> inputs, std::span<Value> outputs, Context& context) override;
  std::string summary() const override;

  /// Null until it has been hot.
  const Executor* executor() const { return published_.load(); }

 private:
  std::unique_ptr<Graph> body_as_graph() const;

  const Block& body_;
  const Toolchain& toolchain_;
  const Position position_;
  std::atomic<int64_t> trips_{0};
  std::mutex mutex_;
  std::unique_ptr<Executor> executor_;
  std::atomic<Executor*> published_{nullptr};
};

}  // namespace rushlight::core
