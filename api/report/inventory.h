#pragma once

// What a report needs to know about every region, copied out of the executors. A clone may retire and free a
// plan as soon as its executor's lock is released, so nothing here points into one.

#include "api/report/source_lines.h"
#include "profiler/engine.h"
#include "profiler/executor.h"

namespace rushlight::core {

struct KernelInfo {
  std::string label;
  /// The operator that takes most of its time: its reduction, or else each of its operators once.
  std::string main_operator;
  std::string extents;
  std::string source;
  uint64_t runs = 0;  ///< Only those that were timed.
  double seconds = 0;
};

/// Why work is left to the interpreter. The last two pass by themselves.
enum class Hindrance : uint8_t { TooManyVersions, NotSpecialized, Cut, NoKernel, NoVersionFits, NotHotYet };

/// A node that the interpreter runs although its region has a plan.
struct InterpretedNode {
  std::string name;
  Hindrance hindrance;
  std::string why;
  std::string source;
};

struct RegionInfo {
  const Executor* executor = nullptr;  ///< Only to be compared.
  std::string name;
  std::string outcome;  ///< That of its busiest plan.
  uint64_t versions = 0;
  uint64_t calls = 0;
  uint64_t misses = 0;
  uint64_t kernels = 0;
  double seconds = 0;
  /// Set if its latest call was profiled, for want of a plan.
  std::optional<Hindrance> waits{};
};

struct Inventory {
  std::vector<RegionInfo> regions;
  std::vector<KernelInfo> kernels;
  std::vector<InterpretedNode> interpreted;
  uint64_t versions = 0;
  uint64_t native_loops = 0;
  /// The time of all kernels in all their timed runs. Zero if none was timed.
  double seconds = 0;
};

/// Covers the regions that the methods' calls still use.
Inventory take_inventory(std::span<const Method* const> methods, SourceLines& lines);

std::vector<KernelInfo> kernels_in(const Plan& plan, SourceLines& lines);
std::vector<InterpretedNode> interpreted_in(const Plan& plan, SourceLines& lines);

/// The node's operator, or else its kind.
std::string operator_name(const Node& node);

}  // namespace rushlight::core
