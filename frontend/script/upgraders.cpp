#include "frontend/script/upgraders.h"

namespace rushlight::core {
namespace {

struct Upgrader {
  std::string_view name;
  int changed_in;
  std::string_view old_meaning;
};

constexpr Upgrader upgraders[] = {{"div", 4, "rl::old_div"},
                                  {"div_", 4, "rl::old_div_"},
                                  {"full", 5, "rl::old_full"},
                                  {"linspace", 8, "rl::old_linspace"},
                                  {"logspace", 9, "rl::old_logspace"},
                                  // PyTorch 2.0 made errors of what these did, without a new version.
                                  {"stft", 10, "rl::old_stft"},
                                  {"istft", 10, "rl::old_istft"}};

}  // namespace

std::string_view find_upgrader(std::string_view name, int version, const Arguments& arguments) {
  for (const Upgrader& upgrader : upgraders) {
    if (upgrader.name != name || version >= upgrader.changed_in) continue;
    for (const Operator* op : find_operators(upgrader.old_meaning)) {
      // The overloads that take tensors for numbers came later, and do not raise a file's version.
      const std::optional<Match> match = match_schema(op->schema, arguments);
      if (match && match->cost < FromTensor) return upgrader.old_meaning;
    }
  }
  return {};
}

}  // namespace rushlight::core
