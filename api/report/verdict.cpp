#include "api/report/verdict.h"

#include <algorithm>

namespace rushlight::core {
namespace {

constexpr size_t most_causes = 3;
/// No name is added to a list of this many characters.
constexpr size_t longest_list = 32;

/// One reason for which calls are not compiled, and what it affects.
struct Cause {
  Hindrance hindrance;
  std::string why;
  std::string source;  ///< Of the first node that it affects.
  std::vector<std::string> names{};
  size_t count = 0;
};

std::string_view advice_for(Hindrance hindrance) {
  switch (hindrance) {
    case Hindrance::NotHotYet:
    case Hindrance::NoVersionFits: return "make more calls, or call prepare with each kind of argument";
    case Hindrance::TooManyVersions:
      return "pass fewer kinds of sizes, strides and dtypes, or raise the threshold max_versions";
    case Hindrance::NotSpecialized: return "change what the reason names, if that part of the model is slow";
    case Hindrance::Cut:
      return "where tensors are small, avoid what the graph is cut at, as with torch.where in place of a "
             "branch";
    case Hindrance::NoKernel: return "if those operators are slow, write them with others that have kernels";
  }
  return "";
}

/// In the order of Hindrance, which puts first what more calls will not mend.
std::vector<Cause> causes_in(const Inventory& inventory) {
  std::vector<Cause> causes;
  const auto note = [&](const Cause& like, const std::string& name) {
    auto cause = std::ranges::find(causes, like.why, &Cause::why);
    if (cause == causes.end()) cause = causes.insert(cause, like);
    if (std::ranges::count(cause->names, name) == 0) cause->names.push_back(name);
    ++cause->count;
  };
  for (const RegionInfo& region : inventory.regions) {
    if (!region.waits) continue;
    note({*region.waits,
          region.waits == Hindrance::NotHotYet ? "it has not run often enough to be compiled"
                                               : "a recent call passed the guards of no version",
          ""},
         region.name);
  }
  for (const InterpretedNode& node : inventory.interpreted)
    note({node.hindrance, node.why, node.source}, node.name);
  std::ranges::stable_sort(causes, {}, &Cause::hindrance);
  return causes;
}

std::string cause_text(const Cause& cause) {
  std::string names;
  size_t listed = 0;
  for (; listed < cause.names.size() && names.size() < longest_list; ++listed)
    names += (listed == 0 ? "" : ", ") + cause.names[listed];
  if (listed < cause.names.size()) names += fmt::format(" and {} more", cause.names.size() - listed);
  const std::string place = cause.source.empty() ? ""
                            : cause.count == 1
                                ? fmt::format(" (at {})", cause.source)
                                : fmt::format(" ({} places, such as {})", cause.count, cause.source);
  return fmt::format("Why: {}: {}{}.", names, cause.why, place);
}

void add_causes(std::span<const Cause> causes, Document& document) {
  causes = causes.first(std::min(causes.size(), most_causes));
  std::string advice;
  for (const Cause& cause : causes) {
    document.paragraph(cause_text(cause));
    if (const std::string_view next = advice_for(cause.hindrance); !advice.ends_with(next))
      advice.append(advice.empty() ? "" : "; ").append(next);
  }
  document.paragraph(fmt::format("What to do: {}.", advice));
}

std::string judge_calls(std::span<const CallOutcome> calls) {
  const CallOutcome& worst = *std::ranges::max_element(calls, {}, [](const CallOutcome& call) {
    return std::pair(!call.is_compiled(), call.interpreted_ops);
  });
  if (worst.is_compiled() && calls.size() > 1)
    return fmt::format("Compiled: no operator was interpreted for any of the {} sets of arguments.",
                       calls.size());
  return fmt::format("{}: the latest {} launched {} and interpreted {}, in {}.",
                     worst.is_compiled()                                      ? "Compiled"
                     : std::ranges::any_of(calls, &CallOutcome::is_optimized) ? "Partly compiled"
                                                                              : "Not compiled",
                     worst.call, counted(worst.kernel_launches, "kernel"),
                     counted(worst.interpreted_ops, "operator"), duration_text(worst.time));
}

std::string judge_plans(bool has_code, bool has_causes) {
  if (!has_code) return "Not compiled: calls are interpreted.";
  return has_causes ? "Partly compiled: some operators are left to the interpreter."
                    : "Compiled: no operator is left to the interpreter.";
}

}  // namespace

void add_verdict(const Inventory& inventory, std::span<const CallOutcome> calls, const AllStats& stats,
                 const EngineOptions& options, Document& document) {
  const std::vector<Cause> causes = causes_in(inventory);
  const bool has_code = inventory.versions + inventory.native_loops > 0;
  document.paragraph(calls.empty() ? judge_plans(has_code, !causes.empty()) : judge_calls(calls));
  const auto say_why = [&](std::string_view why, std::string_view advice) {
    document.paragraph(fmt::format("Why: {}.", why));
    document.paragraph(fmt::format("What to do: {}.", advice));
  };
  if (calls.empty() ? has_code && causes.empty() : std::ranges::all_of(calls, &CallOutcome::is_compiled)) {
    document.paragraph("What to do: nothing.");
  } else if (!options.optimize) {
    say_why("the tier is 'interpreter'", "load the model with the tier 'auto'");
  } else if (!causes.empty()) {
    add_causes(causes, document);
  } else if (inventory.regions.empty()) {
    say_why("no call has finished yet", advice_for(Hindrance::NotHotYet));
  } else if (!has_code && std::ranges::all_of(inventory.regions,
                                              [](const RegionInfo& region) { return region.calls > 0; })) {
    say_why("it does not compute on tensors", "nothing");
  } else {
    say_why("the latest call came before a version was ready, or failed its guards",
            advice_for(Hindrance::NoVersionFits));
  }
  // Preparing counts no calls, and "0 of 0" would read like a failure.
  const std::string so_far =
      stats.calls == 0
          ? ""
          : fmt::format("So far {} of {} ran compiled. ", stats.compiled_calls, counted(stats.calls, "call"));
  document.paragraph(
      fmt::format("{}The code has {} in {} of {}.", so_far, counted(inventory.kernels.size(), "kernel"),
                  counted(inventory.versions, "version"), counted(inventory.regions.size(), "region")));
}

}  // namespace rushlight::core
