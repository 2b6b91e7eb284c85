#pragma once

#include "passes/launches.h"

namespace rushlight::core {

/// What keeps a launch from changing places with another.
class LaunchEffects {
 public:
  explicit LaunchEffects(const Node& launch);

  bool conflicts_with(const LaunchEffects& other) const;

 private:
  Vars used_;
  Vars written_;
  bool may_stop_;
  bool commits_;
};

}  // namespace rushlight::core
