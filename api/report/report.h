#pragma once

#include "api/instance/call_outcome.h"
#include "api/instance/instance.h"
#include "api/report/document.h"

namespace rushlight::core {

struct ReportRequest {
  std::string title{};           ///< If empty, the method's name.
  const Entry* entry = nullptr;  ///< Null for all methods.
  /// The latest call with each set of arguments, if that is known.
  std::vector<CallOutcome> calls{};
  /// Describes every region and version, and not only the busiest.
  bool in_full = false;
};

/// The report of `explain`: a verdict, totals, and then the regions. Waits for the compiler's thread.
Document make_report(const Instance& instance, const ReportRequest& request);

}  // namespace rushlight::core
