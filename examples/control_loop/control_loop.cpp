// Balances twelve simulated pendulums at 1 kHz, and prints the worst latency of the policy.
//
//   control_loop policy.py

#include <algorithm>
#include <array>
#include <chrono>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <rushlight/rushlight.hpp>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr int64_t joints = 12;
constexpr int ticks = 1000;
constexpr std::chrono::milliseconds period{1};

/// Stands in for the sensors and motors.
struct Robot {
  std::array<float, 2 * joints> state{};  // Each joint's angle and speed.
  std::array<float, joints> torque{};

  Robot() {
    for (int joint = 0; joint < joints; ++joint) state[2 * joint] = 0.05F * static_cast<float>(joint - 6);
  }

  void advance() {
    constexpr float seconds = std::chrono::duration<float>(period).count();
    for (int joint = 0; joint < joints; ++joint) {
      float& angle = state[2 * joint];
      float& speed = state[2 * joint + 1];
      speed += (9.81F * std::sin(angle) + torque[joint]) * seconds;
      angle += speed * seconds;
    }
  }

  float worst_angle() const {
    float worst = 0;
    for (int joint = 0; joint < joints; ++joint) worst = std::max(worst, std::abs(state[2 * joint]));
    return worst;
  }
};

void control(const char* path) {
  Robot robot;
  const rushlight::Module module = rushlight::Module::load(path);
  const rushlight::Method policy = module.method("forward");
  const rushlight::Tensor state = rushlight::Tensor::borrow(robot.state.data(), {joints, 2});
  const rushlight::Tensor torque = rushlight::Tensor::borrow(robot.torque.data(), {joints});

  // Everything that allocates or compiles happens here. A policy with a memory would be reset afterwards.
  policy.prepare({state});
  for (int call = 0; call < 2; ++call) policy.call_into({state}, {torque});
  const rushlight::Stats before = module.stats();

  std::array<Microseconds, ticks> latencies;
  Microseconds latest_start{0};
  Clock::time_point due = Clock::now();
  for (Microseconds& latency : latencies) {
    std::this_thread::sleep_until(due += period);
    const Clock::time_point start = Clock::now();
    policy.call_into({state}, {torque});
    latency = Clock::now() - start;
    latest_start = std::max<Microseconds>(latest_start, start - due);
    robot.advance();
  }

  const rushlight::Stats after = module.stats();
  std::sort(latencies.begin(), latencies.end());
  std::printf("%" PRIu64 " of %d calls optimized, %" PRIu64 " allocations\n",
              after.optimized_calls - before.optimized_calls, ticks, after.allocations - before.allocations);
  std::printf("latency: median %.1f us, worst %.1f us\n", latencies[ticks / 2].count(),
              latencies.back().count());
  std::printf("the system woke the loop up to %.0f us late\n", latest_start.count());
  std::printf("worst angle: from %.3f to %.3f\n", Robot().worst_angle(), robot.worst_angle());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fprintf(stderr, "usage: control_loop POLICY\n");
    return 2;
  }
  control(argv[1]);
} catch (const rushlight::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
