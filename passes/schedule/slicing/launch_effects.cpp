#include "passes/schedule/slicing/launch_effects.h"

#include <algorithm>

#include "runtime/kernel/kernel_watch.h"

namespace rushlight::core {

LaunchEffects::LaunchEffects(const Node& launch)
    : used_(launch.inputs()), may_stop_(may_stop(kernel_in(launch))), commits_(commits(launch)) {
  for_each_buffer(launch, [&](Var* buffer, bool writes) {
    if (writes) written_.push_back(buffer);
  });
}

bool LaunchEffects::conflicts_with(const LaunchEffects& other) const {
  const auto meet = [](const Vars& a, const Vars& b) { return std::ranges::find_first_of(a, b) != a.end(); };
  return (may_stop_ && other.commits_) || (commits_ && other.may_stop_) || meet(written_, other.used_) ||
         meet(used_, other.written_);
}

}  // namespace rushlight::core
