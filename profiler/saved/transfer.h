// Converts an executor's plans to saved versions, and back.
#pragma once

#include "profiler/saved/saved_profile.h"

namespace rushlight::core {

class Executor;

SavedVersions save_versions(const Executor& executor, const StatePaths& paths);

/// The instance for which a profile is loaded. The profile's thaws must have been applied to it.
struct ProfileTarget {
  const Value& root;
  std::function<TypePtr(std::string_view)> find_class;
  Context& context;
  bool redraws_masks;
};

/// Compiles the saved versions, and one more for the module's state as it was loaded. Skips those that do not
/// fit the model.
void restore_versions(Executor& executor, const SavedVersions& versions, const ProfileTarget& target);

}  // namespace rushlight::core
