#include "operators/added_operators.h"

#include <deque>
#include <map>
#include <mutex>

namespace rushlight::core {
namespace {

using Overloads = std::vector<const Operator*>;

struct Added {
  struct Name {
    std::map<std::string, const Operator*> by_overload;
    std::deque<Overloads> published;  // Other threads may still be reading all but the last.
  };

  static Added& instance() {
    // Never destroyed: a host's threads may still run models while the process exits.
    static auto* added = new Added;
    return *added;
  }

  std::mutex mutex;
  std::map<std::string, Name, std::less<>> names;
};

}  // namespace

void add_operator(const Operator& op, const std::string& overload) {
  Added& added = Added::instance();
  const std::lock_guard lock(added.mutex);
  Added::Name& name = added.names[op.schema.name];
  name.by_overload[overload] = &op;
  Overloads& overloads = name.published.emplace_back();
  for (const auto& [key, one] : name.by_overload) overloads.push_back(one);
}

const Overloads& find_added_operators(std::string_view name) {
  static const Overloads none;
  Added& added = Added::instance();
  const std::lock_guard lock(added.mutex);
  const auto found = added.names.find(name);
  return found != added.names.end() ? found->second.published.back() : none;
}

}  // namespace rushlight::core
