#include "frontend/script/environment.h"

#include <unordered_set>

namespace rushlight::core {

const Binding& Environment::find(std::string_view name) const {
  static const Binding unbound;
  const auto found = bindings_.find(name);
  return found != bindings_.end() ? found->second : unbound;
}

void Environment::set(std::string_view name, Binding binding) {
  log_.emplace_back(name, std::exchange(bindings_[name], std::move(binding)));
}

Environment::Changes Environment::roll_back(Mark mark) {
  Changes changes;
  std::unordered_set<std::string_view> seen;
  for (auto& [name, replaced] : std::span(log_).subspan(mark)) {
    if (seen.insert(name).second)
      changes.emplace_back(name, std::exchange(bindings_[name], std::move(replaced)));
  }
  log_.resize(mark);
  return changes;
}

}  // namespace rushlight::core
