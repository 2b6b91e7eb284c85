#include "profiler/saved/transfer.h"

#include <algorithm>

#include "passes/call_sample.h"
#include "profiler/executor.h"
#include "runtime/ir/hints.h"

namespace rushlight::core {
namespace {

/// Names sites by the calls and lines that lead to them, so that no change elsewhere renames one.
class SiteNamer {
 public:
  std::string name(const Node& site) {
    const Var* var = site.inputs().empty() ? nullptr : site.input();
    const Block& block = *site.owner();
    const Node* origin = var != nullptr && var->node() != nullptr ? var->node() : block.owner();
    std::string what = "entry";
    if (var != nullptr) {
      what = var->node() == nullptr  ? "%" + var->name
             : origin->op != nullptr ? origin->op->schema.name
                                     : std::string(name_of(origin->kind));
    } else if (origin != nullptr) {
      what = origin->is(NodeKind::Loop) ? "trip" : &origin->block() == &block ? "then" : "else";
    }
    std::string text =
        origin != nullptr && origin->location ? place_of(*origin->location) + " " + what : what;
    if (const Value label = origin != nullptr ? find_hint(*origin, "name") : Value();
        label.is(Value::Tag::String))
      text += " in " + label.string();
    const int count = ++counts_[text];
    return count == 1 ? text : fmt::format("{} #{}", text, count);
  }

 private:
  const std::string& place_of(const Location& location) {
    std::string& place = places_[&location];
    if (!place.empty()) return place;
    const auto [ends, is_new] = line_ends_.try_emplace(location.source.get());
    for (size_t at = 0; is_new && (at = location.source->text.find('\n', at)) != std::string::npos;)
      ends->second.push_back(at++);
    const int64_t line = std::ranges::lower_bound(ends->second, location.offset) - ends->second.begin() + 1;
    return place = fmt::format("{}{}:{}", location.caller ? place_of(*location.caller) + "/" : "",
                               location.function ? *location.function : "", line);
  }

  std::map<const Location*, std::string> places_;
  std::map<const Source*, std::vector<size_t>> line_ends_;
  std::unordered_map<std::string, int> counts_;
};

std::vector<std::string> site_names(const Executor& executor) {
  SiteNamer namer;
  std::vector<std::string> names;
  for (const Node* site : profile_nodes_of(executor.profiled_graph())) names.push_back(namer.name(*site));
  return names;
}

std::vector<Value> assumed_values(const Plan& plan) {
  std::vector<Value> values;
  for (const Node* guard : plan.guards()) {
    if (guard->is(NodeKind::BindSizes)) continue;
    for (const Fact& fact : guard->payload_as<Guards>().facts) {
      if (!fact.constant) continue;
      values.push_back(*fact.constant);
      values.insert(values.end(), children_of(*fact.constant).begin(), children_of(*fact.constant).end());
    }
  }
  return values;
}

/// If a value differed in every profiled run, assumes that it differed in the compiled call too, so that the
/// restored version does not specialize on it.
Observations as_when_compiled(Observations seen) {
  for (const auto& [name, variety] : varieties_by_name) {
    if ((seen.*variety).varies() && (seen.*variety).count() >= seen.runs)
      seen.*variety = Variety::closed_at(Variety::limit);
  }
  return seen;
}

const Plan* restore(Executor& executor, const SavedVersion& version, const std::vector<std::string>& names,
                    const ProfileTarget& target) {
  if (version.call.inputs.size() != executor.profiled_graph().parameters().size()) return nullptr;
  Evidence evidence{version.profiled_runs, version.call, {}};
  for (size_t index = 0; index < names.size(); ++index) {
    if (const auto found = version.sites.find(names[index]); found != version.sites.end())
      evidence.sites.emplace_back(index, as_when_compiled(found->second));
  }
  try {
    const CallSample call =
        version.call.sample(target.root, target.find_class, target.context, target.redraws_masks);
    return executor.plan_ahead(std::move(evidence), call, version.has_varying_sizes, target.context);
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

SavedVersions save_versions(const Executor& executor, const StatePaths& paths) {
  const std::vector<std::string> names = site_names(executor);
  SavedVersions versions;
  const auto save = [&](const Evidence& evidence, std::span<const Value> assumed) -> SavedVersion& {
    SavedVersion& version = versions.emplace_back();
    version.calls = version.profiled_runs = evidence.runs;
    version.call = evidence.call.for_saving(paths, assumed);
    for (const auto& [index, seen] : evidence.sites) version.sites[names[index]] = seen;
    return version;
  };
  executor.visit_plans([&](const Plan& plan) {
    if (plan.kind == Plan::Kind::Plain || plan.is_stale()) return;
    SavedVersion& version = save(plan.evidence, assumed_values(plan));
    version.calls += plan.calls;
    version.has_varying_sizes = plan.has_varying_sizes || plan.is_cut_for_sizes;
    for (const auto& region : plan.regions) version.regions.push_back(save_versions(*region, paths));
  });
  if (const std::optional<Evidence> pending = executor.pending_evidence()) save(*pending, {});
  return versions;
}

void restore_versions(Executor& executor, const SavedVersions& versions, const ProfileTarget& target) {
  const std::vector<std::string> names = site_names(executor);
  for (const SavedVersion& version : versions) {
    const Plan* plan = restore(executor, version, names, target);
    for (size_t index = 0; plan != nullptr && index < std::min(plan->regions.size(), version.regions.size());
         ++index)
      restore_versions(*plan->regions[index], version.regions[index], target);
  }
  if (executor.position().nesting > 0 || versions.empty()) return;
  // The first call sees the state as it was loaded, which may differ from what every saved version saw.
  SavedVersion opening = versions[0];
  if (opening.call.inputs.empty() || opening.call.inputs[0].items.empty()) return;
  opening.call.inputs[0] = {.tag = Value::Tag::Object, .path = ""};
  restore(executor, opening, names, target);
}

}  // namespace rushlight::core
