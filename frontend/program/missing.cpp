#include <set>
#include <unordered_set>

#include "frontend/program/program.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {
namespace {

class MissingFinder {
 public:
  std::vector<std::string> search(const Value& root) {
    add_modules_under(root);
    while (!unread_.empty()) {
      const Function* function = unread_.back();
      unread_.pop_back();
      read(*function);
    }
    return {names_.begin(), names_.end()};
  }

 private:
  void add(const Function* function) {
    if (function != nullptr && seen_.insert(function).second) unread_.push_back(function);
  }

  void add_modules_under(const Value& root) {
    for (std::vector<const Value*> pending{&root}; !pending.empty();) {
      const Value& value = *pending.back();
      pending.pop_back();
      if (!value.is(Value::Tag::Object) || !value.object().type()->is_module) continue;
      if (!seen_.insert(value.counted()).second) continue;
      for (const Function* method : value.object().type()->methods) add(method);
      for (const Value& slot : value.object().slots()) pending.push_back(&slot);
    }
  }

  void read(const Function& function) {
    try {
      for (const Node* node : function.graph().all_nodes()) {
        if (node->is(NodeKind::Missing)) names_.insert(node->attribute("name").string());
        add(node->op != nullptr ? node->op->body : node->callee);
      }
    } catch (const Error& error) {
      const std::string_view message = error.what();
      names_.insert(fmt::format("{}: {}", function.schema().name, message.substr(0, message.find('\n'))));
    }
  }

  std::set<std::string> names_;
  std::unordered_set<const void*> seen_;
  std::vector<const Function*> unread_;
};

}  // namespace

std::vector<std::string> find_missing(const Value& root) { return MissingFinder().search(root); }

}  // namespace rushlight::core
