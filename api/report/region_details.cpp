#include "api/report/region_details.h"

#include <algorithm>
#include <set>

#include "api/report/pass_changes.h"
#include "api/report/profile_table.h"
#include "api/report/totals.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::core {
namespace {

Document::Table guards_of(const Plan& plan, SourceLines& lines) {
  Document::Table table{{"value", "must be", "source"}};
  for (const Node* guard : plan.guards()) {
    if (guard->is(NodeKind::BindSizes)) {
      table.rows.push_back({"the sizes", guard->payload->summary(), lines.name(guard->location)});
      const std::string details = guard->payload->details();
      for (const std::string_view line : lines_of(details)) table.rows.push_back({"", std::string(line), ""});
      continue;
    }
    for (size_t index = 0; const Fact& fact : guard->payload_as<Guards>().facts) {
      const Var& var = *guard->input(index++);
      table.rows.push_back(
          {var.name.empty() && var.node() != nullptr ? "from " + operator_name(*var.node()) : var.name,
           to_string(fact), lines.name(fact.location)});
    }
  }
  return table;
}

void add_version(const Plan& plan, SourceLines& lines, Document& document) {
  document.heading(3, fmt::format("Version {}: {}{}", plan.number, plan.outcome(),
                                  plan.has_varying_sizes ? ", for sizes that vary" : ""));
  document.paragraph(fmt::format("Made in {}. It took {} calls, and its guards turned {} away.",
                                 duration_text(plan.compile_time), uint64_t{plan.calls},
                                 uint64_t{plan.misses}));
  if (!plan.reason.empty()) {
    document.paragraph(fmt::format("{}: {}{}", plan.is_guarded() ? "Its sizes are exact" : "Not specialized",
                                   plan.reason, plan.obstacle ? ", at " + lines.name(plan.obstacle) : ""));
  }
  for (const Replay* work : plan.replays()) {
    if (work->missing_library.empty()) continue;
    document.paragraph(
        fmt::format("{} could not be loaded, so large products run in Rushlight's own kernels. Put it on the "
                    "loader's path, or install NVIDIA's wheel of it.",
                    work->missing_library));
    break;
  }
  if (const std::optional<GuardFailure>& failure = plan.latest_failure)
    document.table("The latest guard to fail",
                   {{"value", "expected", "seen", "source"},
                    {{failure->value, failure->expected, failure->seen, lines.name(failure->location)}}});
  document.table("Guards", guards_of(plan, lines));
}

void add_contents(const Plan& plan, Backend* backend, SourceLines& lines, Document& document) {
  document.table("Kernels", kernel_table(kernels_in(plan, lines)));
  document.table("Left to the interpreter", interpreted_table(interpreted_in(plan, lines)));
  add_pass_changes(plan, document);
  if (plan.kind != Plan::Kind::Specialized) return;
  document.listing("The graph that runs", plan.text());
  std::string code;
  std::set<const CompiledKernel*> listed;
  for (const auto& [launch, location] : plan.launches()) {
    if (launch->code && listed.insert(launch->code.get()).second)
      code += fmt::format("# {}\n{}\n", launch->label, backend->listing(launch->kernel));
  }
  for (const Replay* work : plan.replays()) code += backend->replay_listing(*work);
  document.listing("The kernels' code", std::move(code));
}

}  // namespace

void add_region_details(const Executor& executor, const Toolchain& toolchain, bool in_full,
                        SourceLines& lines, Document& document) {
  document.heading(2, executor.position().name);
  const bool has_plan = executor.has_plan();
  if (!has_plan) document.paragraph("Interpreted: it has not run often enough to be compiled.");
  if (in_full || !has_plan)
    document.table("The latest profile", profile_table(executor.profiled_graph(), lines));

  // The most calls, and the number of the plan that took them.
  std::pair<uint64_t, uint64_t> busiest;
  executor.visit_plans([&](const Plan& plan) { busiest = std::max(busiest, {plan.calls, plan.number}); });
  executor.visit_plans([&](const Plan& plan) {
    if (in_full || plan.number == busiest.second) add_version(plan, lines, document);
    if (in_full) add_contents(plan, toolchain.backend.get(), lines, document);
  });
}

}  // namespace rushlight::core
