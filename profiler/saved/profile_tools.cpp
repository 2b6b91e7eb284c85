#include <algorithm>
#include <cmath>

#include "profiler/saved/saved_profile.h"

// Merging, showing and comparing saved profiles.

namespace rushlight::core {
namespace {

std::string title_of(const SavedVersion& version) {
  return to_string(version.call) + (version.has_varying_sizes ? " with varying sizes" : "");
}

template <class Versions>
auto* find_alike(Versions& versions, const SavedVersion& version) {
  const auto found = std::ranges::find(versions, title_of(version), title_of);
  return found != versions.end() ? &*found : nullptr;
}

/// Adds a weighted count. A count above zero never rounds to zero, so a path that has run stays known.
void add_weighted(uint64_t& total, uint64_t count, double weight) {
  const double sum =
      static_cast<double>(total) + std::max(std::round(static_cast<double>(count) * weight), 1.0);
  if (count > 0) total = static_cast<uint64_t>(std::min(sum, 0x1p53));
}

void merge(Observations& seen, const Observations& more, double weight) {
  for (const auto& [name, count] : counts_by_name) add_weighted(seen.*count, more.*count, weight);
  for (const auto& [name, variety] : varieties_by_name) {
    if ((more.*variety).count() > (seen.*variety).count()) seen.*variety = more.*variety;
  }
  if (!seen.layout) seen.layout = more.layout;
  Shape changed;
  std::ranges::set_union(seen.history.changed, more.history.changed, std::back_inserter(changed));
  seen.history.changed = std::move(changed);
}

void merge(SavedVersions& versions, const SavedVersions& others, double weight) {
  for (const SavedVersion& other : others) {
    SavedVersion* version = find_alike(versions, other);
    if (version == nullptr)
      version = &versions.emplace_back(SavedVersion{0, 0, other.has_varying_sizes, other.call, {}, {}});
    add_weighted(version->calls, other.calls, weight);
    add_weighted(version->profiled_runs, other.profiled_runs, weight);
    for (const auto& [name, seen] : other.sites) merge(version->sites[name], seen, weight);
    version->regions.resize(std::max(version->regions.size(), other.regions.size()));
    for (size_t index = 0; index < other.regions.size(); ++index)
      merge(version->regions[index], other.regions[index], weight);
  }
  std::ranges::stable_sort(versions, std::greater(), &SavedVersion::calls);
}

std::string facts_of(const Observations& seen) {
  std::string text;
  for (const auto& [name, count] : counts_by_name) {
    if (seen.*count > 0) text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, seen.*count);
  }
  if (seen.layout) text += ", " + to_string(*seen.layout);
  for (const auto& [name, variety] : varieties_by_name) {
    if ((seen.*variety).varies()) text += fmt::format(", {} vary", name);
  }
  return text.empty() ? "not reached" : text;
}

std::string region_name(const std::string& outer, size_t index) {
  return fmt::format("{}/region {}", outer, index + 1);
}

void show(const std::string& name, const SavedVersions& versions, bool with_sites, std::string& text) {
  for (const SavedVersion& version : versions) {
    text += fmt::format("{}{}: {} calls, {} profiled, {} sites\n", name, title_of(version), version.calls,
                        version.profiled_runs, version.sites.size());
    for (const auto& [site, seen] : version.sites) {
      if (with_sites) text += fmt::format("  {}: {}\n", site, facts_of(seen));
    }
    for (size_t index = 0; index < version.regions.size(); ++index)
      show(region_name(name, index), version.regions[index], with_sites, text);
  }
}

/// Visits each key of either map, with an empty value for the side that lacks it.
template <class T, class Visit>
void visit_both(const std::map<std::string, T>& before, const std::map<std::string, T>& after,
                const Visit& visit) {
  std::map<std::string, std::pair<T, T>> both;
  for (const auto& [key, value] : before) both[key].first = value;
  for (const auto& [key, value] : after) both[key].second = value;
  for (const auto& [key, values] : both) visit(key, values.first, values.second);
}

void diff(const std::string& name, const SavedVersions& before, const SavedVersions& after,
          std::string& text) {
  for (const SavedVersion& old : before) {
    const SavedVersion* now = find_alike(after, old);
    if (now == nullptr) {
      text += fmt::format("- {}{}: {} calls\n", name, title_of(old), old.calls);
      continue;
    }
    std::string sites;
    visit_both(old.sites, now->sites,
               [&](const std::string& site, const Observations& first, const Observations& second) {
                 if (facts_of(first) != facts_of(second))
                   sites += fmt::format("    {}: {} -> {}\n", site, facts_of(first), facts_of(second));
               });
    if (old.calls != now->calls || !sites.empty())
      text += fmt::format("~ {}{}: {} -> {} calls\n{}", name, title_of(old), old.calls, now->calls, sites);
    for (size_t index = 0; index < std::max(old.regions.size(), now->regions.size()); ++index) {
      const auto region_of = [&](const SavedVersion& version) {
        return index < version.regions.size() ? version.regions[index] : SavedVersions();
      };
      diff(region_name(name, index), region_of(old), region_of(*now), text);
    }
  }
  for (const SavedVersion& now : after) {
    if (find_alike(before, now) == nullptr)
      text += fmt::format("+ {}{}: {} calls\n", name, title_of(now), now.calls);
  }
}

std::string listed(const Thaws& thaws) {
  std::set<std::string> paths = thaws.assigned;
  paths.insert(thaws.written.begin(), thaws.written.end());
  std::string text;
  for (const std::string& path : paths) text += (text.empty() ? "" : ", ") + path;
  return text.empty() ? "none" : text;
}

}  // namespace

void SavedProfile::merge(const SavedProfile& other, double weight) {
  if (weight == 0) return;
  thaws.assigned.insert(other.thaws.assigned.begin(), other.thaws.assigned.end());
  thaws.written.insert(other.thaws.written.begin(), other.thaws.written.end());
  for (const auto& [name, versions] : other.methods) core::merge(methods[name], versions, weight);
}

std::string SavedProfile::show(bool with_sites) const {
  std::string text = fmt::format("model: {}\nstate that changes: {}\n", model, listed(thaws));
  for (const auto& [name, versions] : methods) core::show(name, versions, with_sites, text);
  return text;
}

std::string SavedProfile::diff(const SavedProfile& other) const {
  std::string text;
  if (model != other.model)
    text += fmt::format("~ they are for different models: {} -> {}\n", model, other.model);
  if (thaws != other.thaws)
    text += fmt::format("~ state that changes: {} -> {}\n", listed(thaws), listed(other.thaws));
  visit_both(methods, other.methods,
             [&](const std::string& name, const SavedVersions& before, const SavedVersions& after) {
               core::diff(name, before, after, text);
             });
  return text;
}

}  // namespace rushlight::core
