#pragma once

#include "profiler/saved/signature.h"
#include "profiler/saved/state_paths.h"
#include "runtime/facts/record.h"

namespace rushlight::core {

/// One kind of call that an executor has met.
struct SavedVersion {
  uint64_t calls = 0;
  uint64_t profiled_runs = 0;
  bool has_varying_sizes = false;
  InputSignature call;
  std::map<std::string, Observations> sites;
  /// The versions of each region that it was cut into.
  std::vector<std::vector<SavedVersion>> regions;
};
using SavedVersions = std::vector<SavedVersion>;

struct SavedProfile {
  std::string model;  ///< The hash of its code.
  Thaws thaws;
  /// By the names of their executors.
  std::map<std::string, SavedVersions> methods;

  /// Fails, naming the file, if it is damaged, or no profile, or of a later format.
  static SavedProfile parse(std::string_view text, std::string_view file_name);
  static SavedProfile read(const std::string& path);
  /// Replaces the file atomically.
  void write(const std::string& path) const;

  /// Adds the counts of another for the same model, times `weight`.
  void merge(const SavedProfile& other, double weight);
  /// A readable summary, for `rushlight profile show`.
  std::string show(bool with_sites) const;
  /// Empty if they are the same.
  std::string diff(const SavedProfile& other) const;
};

/// The counts of distinct values in Observations, with their keys in a file.
inline constexpr std::pair<const char*, Variety Observations::*> varieties_by_name[] = {
    {"dtypes", &Observations::dtypes},   {"sizes", &Observations::sizes},
    {"strides", &Observations::strides}, {"storages", &Observations::identities},
    {"values", &Observations::values},   {"lengths", &Observations::lengths}};

inline constexpr std::pair<const char*, uint64_t Observations::*> counts_by_name[] = {
    {"runs", &Observations::runs},
    {"none", &Observations::nones},
    {"undefined", &Observations::undefined},
    {"true", &Observations::trues}};

}  // namespace rushlight::core
