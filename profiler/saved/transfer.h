// Between running executors and saved profiles.
#pragma once

#include "profiler/saved/saved_profile.h"

namespace rushlight::core {

class Executor;

SavedVersions save_versions(const Executor& executor, const StatePaths& paths);

/// The instance for which a profile is loaded. What the profile thaws has been thawed in it.
struct ProfileTarget {
  const Value& root;
  std::function<TypePtr(std::string_view)> find_class;
  Context& context;
  bool redraws_masks;
};

/// Compiles the versions, and one for the state as it was loaded. Those that do not fit are passed over.
void restore_versions(Executor& executor, const SavedVersions& versions, const ProfileTarget& target);

}  // namespace rushlight::core
