#include <cmath>

#include "api/command/arguments.h"
#include "api/command/commands.h"
#include "profiler/saved/saved_profile.h"

namespace rushlight::core {

void show_profile(const ProfileRequest& request) {
  fmt::print("{}", printable(SavedProfile::read(request.paths[0]).show(request.with_sites)));
}

void merge_profiles(const ProfileRequest& request) {
  if (!request.weights.empty() && request.weights.size() != request.paths.size())
    throw UsageError(
        fmt::format("there are {} profiles but {} weights", request.paths.size(), request.weights.size()));
  SavedProfile merged;
  for (size_t index = 0; const std::string& path : request.paths) {
    const double weight = request.weights.empty() ? 1 : request.weights[index];
    if (!std::isfinite(weight) || weight < 0) throw UsageError(fmt::format("a weight cannot be {}", weight));
    const SavedProfile profile = SavedProfile::read(path);
    if (index++ == 0) merged.model = profile.model;
    if (profile.model != merged.model)
      fail("{} is a profile of another model than {}", path, request.paths[0]);
    merged.merge(profile, weight);
  }
  merged.write(request.output_path);
}

void diff_profiles(const ProfileRequest& request) {
  const std::string text = SavedProfile::read(request.paths[0]).diff(SavedProfile::read(request.paths[1]));
  fmt::print("{}", text.empty() ? "The profiles are the same.\n" : printable(text));
}

}  // namespace rushlight::core
