#include <algorithm>
#include <cctype>
#include <set>

#include "api/command/commands.h"
#include "api/command/document.h"
#include "profiler/executor.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

using Table = Document::Table;

std::string time_of(Clock::duration time) { return duration_text(microseconds_in(time) / 1e6); }

/// The location without its folders. It refers to the author's own source, if that is known.
std::string brief(const LocationPtr& location) {
  if (!location) return "";
  const Source& source = *location->source;
  const std::string original = source.find_original ? source.find_original(location->offset) : "";
  const std::string place =
      !original.empty() ? original
                        : fmt::format("{}:{}", source.name,
                                      std::ranges::count(source.text.substr(0, location->offset), '\n') + 1);
  return (source.find_original && original.empty() ? "saved " : "") + place.substr(place.rfind('/') + 1) +
         (location->function ? " in " + *location->function : "");
}

std::string kind_of(const Node& node) {
  return node.op != nullptr ? node.op->schema.name : std::string(name_of(node.kind));
}

/// Whether the node computes on tensors, or is control flow around nodes that do.
bool is_worth_a_row(const Node& node) {
  const auto is_tensor = [](const Var* var) { return var->type->is(TypeKind::Tensor); };
  if (!node.is(NodeKind::Operator) || node.op->role == Role::Raise)
    return !node.blocks().empty() || node.callee != nullptr;
  return std::ranges::any_of(node.outputs(), is_tensor) || node.op->role == Role::Host ||
         node.op->role == Role::ReadsData;
}

std::string facts_of(const Vars& vars) {
  std::string text;
  for (const Var* var : vars) {
    const Observations seen = observations_of(*var);
    std::string facts = seen.layout             ? to_string(*seen.layout)
                        : seen.latest.is_none() ? ""
                                                : describe(seen.latest);
    if (seen.sizes.varies() || seen.values.varies() || seen.dtypes.varies()) facts += " varies";
    if (seen.nones > 0) facts += fmt::format(" None {} times", seen.nones);
    if (seen.undefined > 0) facts += fmt::format(" undefined {} times", seen.undefined);
    if (!facts.empty())
      text += (text.empty() ? "" : "; ") + (var->name.empty() ? "" : var->name + ": ") + facts;
  }
  return text;
}

/// Says whether it has added anything.
bool add_counts(const Block& block, size_t depth, Table& table) {
  const uint64_t runs = runs_of(block).value_or(0);
  const size_t rows = table.rows.size();
  for (const Node* node : block.nodes()) {
    if (runs == 0 || !is_worth_a_row(*node)) continue;
    std::string what = std::string(2 * depth, ' ') + kind_of(*node);
    const auto runs_in = [&](size_t index) { return runs_of(node->block(index)).value_or(0); };
    if (node->is(NodeKind::If)) what += fmt::format(" (then {}, else {})", runs_in(0), runs_in(1));
    if (node->is(NodeKind::Loop)) what += fmt::format(" ({} trips)", runs_in(0));
    table.rows.push_back({std::to_string(runs), what, facts_of(node->outputs()), brief(node->location)});
    bool holds_work = node->blocks().empty() || node->is(NodeKind::Loop);
    for (const auto& inner : node->blocks()) holds_work |= add_counts(*inner, depth + 1, table);
    // Checks of arguments would crowd out the rest.
    if (!holds_work && (runs_in(0) == 0 || runs_in(1) == 0)) table.rows.pop_back();
  }
  return table.rows.size() > rows;
}

Table guards_of(const Plan& plan) {
  Table table{{"value", "must be", "source"}};
  for (const Node* guard : plan.guards()) {
    if (guard->is(NodeKind::BindSizes)) {
      table.rows.push_back({"the sizes", guard->payload->summary(), brief(guard->location)});
      continue;
    }
    for (size_t index = 0; const Fact& fact : guard->payload_as<Guards>().facts) {
      const Var& var = *guard->input(index++);
      table.rows.push_back(
          {var.name.empty() && var.node() != nullptr ? "from " + kind_of(*var.node()) : var.name,
           to_string(fact), brief(fact.location)});
    }
  }
  return table;
}

Table kernels_of(const Plan& plan) {
  auto launches = plan.launches();
  const auto time = [](const auto& launch) { return static_cast<double>(launch.first->nanoseconds); };
  std::ranges::stable_sort(launches, std::greater(), time);
  double total = 1;
  for (const auto& launch : launches) total += time(launch);
  Table table{{">each", ">share", ">runs", "operators", "extents", "source"}};
  for (const auto& entry : launches) {
    const auto& [launch, location] = entry;
    const uint64_t runs = launch->runs;
    table.shares.push_back(time(entry) / total);
    table.rows.push_back(
        {runs == 0 ? "-" : duration_text(time(entry) / 1e9 / static_cast<double>(runs)),
         fmt::format("{:.0f}%", 100 * table.shares.back()), std::to_string(runs), launch->label,
         launch->kernel.varying.slots.empty() ? to_string(launch->kernel.extents) : "vary", brief(location)});
  }
  return table;
}

/// Strips the values' names. They are renumbered in each printing, which would make every line differ.
std::string without_names(std::string_view line) {
  std::string text;
  for (bool is_in_name = false;
       const char next : line.substr(std::min(line.find_first_not_of(' '), line.size()))) {
    is_in_name =
        next == '%' ||
        (is_in_name && (std::isalnum(static_cast<uint8_t>(next)) != 0 || next == '.' || next == '_'));
    if (!is_in_name) text += next;
  }
  return text;
}

/// Adds the lines of `text` that `other` lacks, and returns how many.
size_t add_unmatched(std::string_view text, std::string_view other, char mark, std::string& changes) {
  std::unordered_map<std::string, int64_t> counts;
  for (const std::string_view line : lines_of(other)) ++counts[without_names(line)];
  size_t added = 0;
  for (const std::string_view line : lines_of(text)) {
    if (--counts[without_names(line)] >= 0) continue;
    changes += fmt::format("{}{}\n", mark, line);
    ++added;
  }
  return added;
}

void add_passes(const Plan& plan, Document& document) {
  Table table{{"pass", ">time", ">lines", ">removed", ">added"}};
  std::vector<std::string> changes;
  for (std::string_view before; const PassRecord& pass : plan.passes) {
    const size_t removed = add_unmatched(before, pass.text, '-', changes.emplace_back());
    const size_t added = add_unmatched(pass.text, before, '+', changes.back());
    table.rows.push_back({pass.name, time_of(pass.time), std::to_string(lines_of(pass.text).size()),
                          std::to_string(removed), std::to_string(added)});
    table.shares.push_back(microseconds_in(pass.time) / microseconds_in(plan.compile_time));
    before = pass.text;
  }
  document.table("Passes", std::move(table));
  for (size_t index = 0; index < changes.size(); ++index)
    document.listing("What " + plan.passes[index].name + " changed", changes[index]);
}

void add_plan(const Plan& plan, Backend* backend, Document& document) {
  document.heading(3, fmt::format("Version {}: {}{}", plan.number, plan.outcome(),
                                  plan.has_varying_sizes ? ", for sizes that vary" : ""));
  document.paragraph(fmt::format("Made in {}. It took {} calls, and its guards turned {} away.",
                                 time_of(plan.compile_time), uint64_t{plan.calls}, uint64_t{plan.misses}));
  if (!plan.reason.empty()) {
    document.paragraph(fmt::format("{}: {}{}", plan.is_guarded() ? "Its sizes are exact" : "Not specialized",
                                   plan.reason, plan.obstacle ? ", at " + brief(plan.obstacle) : ""));
  }
  if (const std::optional<GuardFailure>& failure = plan.latest_failure)
    document.table("The latest guard to fail",
                   {{"value", "expected", "seen", "source"},
                    {{failure->value, failure->expected, failure->seen, brief(failure->location)}}});
  document.table("Guards", guards_of(plan));
  document.table("Kernels", kernels_of(plan));
  Table interpreted{{"operator", "why", "source"}};
  for (const Node* node : plan.declined())
    interpreted.rows.push_back({kind_of(*node), node->attribute("declined").string(), brief(node->location)});
  for (const Node* node : plan.graph->all_nodes()) {
    if (plan.kind == Plan::Kind::Cut && node->is(NodeKind::Operator) && is_worth_a_row(*node) &&
        runs_of(*node->owner()) != 0)
      interpreted.rows.push_back({kind_of(*node), "it lies between regions", brief(node->location)});
  }
  document.table("Left to the interpreter", std::move(interpreted));
  add_passes(plan, document);
  if (plan.kind != Plan::Kind::Specialized) return;
  document.listing("The graph that runs", plan.text());
  std::string code;
  std::set<const CompiledKernel*> listed;
  for (const auto& [launch, location] : plan.launches()) {
    if (listed.insert(launch->code.get()).second)
      code += fmt::format("# {}\n{}\n", launch->label, backend->listing(launch->kernel));
  }
  document.listing("The kernels' code", std::move(code));
}

void add_executor(const Executor& executor, Backend* backend, Document& document) {
  const Graph& graph = executor.profiled_graph();
  document.heading(2, executor.position().name);
  Table counts{{">runs", "node", "gives", "source"}};
  if (const std::string facts = facts_of(graph.parameters()); !facts.empty())
    counts.rows.push_back({std::to_string(runs_of(graph).value_or(0)), "inputs", facts, ""});
  add_counts(graph, 0, counts);
  if (!executor.has_plan()) document.paragraph("Interpreted: it has not run often enough to be compiled.");
  document.table("The latest profile", std::move(counts));
  executor.visit_plans([&](const Plan& plan) { add_plan(plan, backend, document); });
}

}  // namespace

void explain_command(const CallRequest& call, const ExplainRequest& request) {
  const Invocation invocation(call, {.explains = true});
  for (uint64_t done = 0; done < request.repeat; ++done) invocation.call();
  invocation.finish();

  Document document;
  document.heading(1, call.model);
  std::string arguments;
  for (const Value& argument : invocation.arguments.positional)
    arguments += (arguments.empty() ? "" : ", ") + describe(argument);
  for (const auto& [name, argument] : invocation.arguments.keywords)
    arguments += fmt::format("{}{}={}", arguments.empty() ? "" : ", ", name, describe(argument));
  document.paragraph(fmt::format("{} calls of {}({})", request.repeat, invocation.entry->name(), arguments));
  if (!invocation.instance->toolchain().options.optimize)
    document.paragraph("Interpreted: the tier is 'interpreter'.");
  Table counters{{"counter", ">total"}};
  const Stats stats = invocation.instance->stats();
  for (const auto& [name, counter] : stats_by_name)
    counters.rows.push_back({name, std::to_string(stats.*counter)});
  document.table("Counters", std::move(counters));
  Backend* backend = invocation.instance->toolchain().backend.get();
  invocation.entry->method().visit_executors(
      [&](const Executor& executor) { add_executor(executor, backend, document); });

  if (!request.html_path.empty()) replace_file(request.html_path, document.to_html());
  fmt::print("{}", document.to_text(request.in_full));
  if (!request.in_full)
    say("\nFor every row, each pass's changes and the kernels' code, add --all or --html FILE.");
}

}  // namespace rushlight::core
