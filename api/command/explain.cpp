#include "api/command/commands.h"
#include "api/report/report.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

CallOutcome observe_call(const Invocation& invocation, const CallArguments& arguments) {
  const AllStats before = invocation.instance->stats();
  const auto start = std::chrono::steady_clock::now();
  invocation.call(arguments);
  const auto time = std::chrono::steady_clock::now() - start;
  const AllStats after = invocation.instance->stats();
  return {.call = invocation.text_of_call(arguments),
          .is_optimized = after.optimized_calls != before.optimized_calls,
          .kernel_launches = after.kernel_launches - before.kernel_launches,
          .interpreted_ops = after.interpreted_ops - before.interpreted_ops,
          .time = time};
}

}  // namespace

void explain_command(const CallRequest& call, const ExplainRequest& request) {
  Invocation invocation(call, {.explains = true});
  std::vector<CallArguments> sets{invocation.arguments};
  for (const auto& texts : request.more_arguments) sets.push_back(invocation.parse(texts));

  // The sets take turns, as they would in a host whose sizes change from call to call.
  for (uint64_t round = 1; round < request.repeat; ++round) {
    for (const CallArguments& arguments : sets) invocation.call(arguments);
  }
  ReportRequest report{.title = call.model, .entry = invocation.entry, .in_full = request.in_full};
  for (const CallArguments& arguments : sets) report.calls.push_back(observe_call(invocation, arguments));
  invocation.finish();

  if (!request.html_path.empty()) {
    ReportRequest page = report;
    page.in_full = true;
    replace_file(request.html_path, make_report(*invocation.instance, page).to_html());
  }
  fmt::print("{}", make_report(*invocation.instance, report).to_text(request.in_full));
  if (!request.in_full)
    say("\nFor every row and region, each pass's changes and the kernels' code, add --all or --html FILE.");
}

}  // namespace rushlight::core
