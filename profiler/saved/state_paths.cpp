#include "profiler/saved/state_paths.h"

#include "runtime/ir/type.h"
#include "runtime/support/stack.h"
#include "runtime/value/state.h"

namespace rushlight::core {

void StatePaths::visit(const Value& value, const std::string& path, int depth) {
  constexpr int deepest = 512;
  if (value.counted() == nullptr || depth > deepest) return;
  check_stack_at(depth);
  values_.emplace(path, value);
  if (!seen_.insert(value.counted()).second) return;
  if (const Freeze* freeze = freeze_of(value)) {
    if (!*freeze) return void(thaws_.written.insert(path));
    paths_.emplace(freeze->identity, path);
  }
  const bool is_object = value.is(Value::Tag::Object);
  for (size_t index = 0; index < children_of(value).size(); ++index) {
    const std::string inner = (path.empty() ? "" : path + ".") +
                              (is_object ? value.object().type()->fields[index].name : std::to_string(index));
    if (is_object) slots_.try_emplace(inner, &value.object(), index);
    if (is_object && !value.object().is_frozen(index)) {
      thaws_.assigned.insert(inner);
    } else {
      visit(children_of(value)[index], inner, depth + 1);
    }
  }
}

Value StatePaths::find(const std::string& path) const {
  const auto found = values_.find(path);
  return found != values_.end() ? found->second : Value();
}

std::optional<std::string> StatePaths::path_of(uint64_t identity) const {
  const auto found = paths_.find(identity);
  return found != paths_.end() ? std::optional(found->second) : std::nullopt;
}

void StatePaths::thaw(const Thaws& thaws) const {
  for (const std::string& path : thaws.assigned) {
    if (const auto found = slots_.find(path); found != slots_.end())
      found->second.first->expect_assignment(found->second.second);
  }
  for (const std::string& path : thaws.written) {
    const Value value = find(path);
    if (value.is_tensor() && value.tensor().storage().freeze()) value.tensor().storage().own(0);
    if (value.is(Value::Tag::List)) value.list().freeze.thaw();
    if (value.is(Value::Tag::Dict)) value.dict().freeze.thaw();
  }
}

}  // namespace rushlight::core
