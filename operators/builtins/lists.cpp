// The list operators that only move items. Those that look at items are in list_contents.cpp.

#include <algorithm>

#include "operators/builtins/sequences.h"
#include "operators/families.h"

namespace rushlight::core {
namespace {

const Values& items_of(const Value& list) { return list.list().items(); }

/// The position in the list (argument 0) that the index (argument 1) names.
int64_t position_in(const Args& args) { return wrap_index(args[1].integer(), std::ssize(items_of(args[0]))); }

Values joined(const Values& first, const Values& second) {
  Values items = first;
  items.insert(items.end(), second.begin(), second.end());
  return items;
}

Values repeated(const Values& items, int64_t count) {
  Values copies(repeated_length(std::ssize(items), count));
  for (size_t index = 0; index < copies.size(); ++index) copies[index] = items[index % items.size()];
  return copies;
}

Value copy_list(const Args& args) { return make_list(items_of(args[0])); }

Value slice_list(const Args& args) {
  const Values& items = items_of(args[0]);
  const Slice slice = slice_of(std::ssize(items), args[1], args[2], args[3].integer());
  Values picked;
  for (int64_t index = 0; index < slice.count; ++index) picked.push_back(items[slice[index]]);
  return make_list(std::move(picked));
}

Value set_item(const Args& args) {
  const int64_t position = position_in(args);
  args[0].list().edit()[position] = args[2];
  return args[0];
}

Value append(const Args& args) {
  args[0].list().edit().push_back(args[1]);
  return args[0];
}

Value extend(const Args& args) {
  // Copied first, since a list may be extended by itself.
  const Values added = items_of(args[1]);
  Values& items = args[0].list().edit();
  items.insert(items.end(), added.begin(), added.end());
  return args[0];
}

Value insert(const Args& args) {
  Values& items = args[0].list().edit();
  items.insert(items.nth(clip_bound(args[1].integer(), std::ssize(items))), args[2]);
  return {};
}

Value pop(const Args& args) {
  const int64_t position = position_in(args);
  Values& items = args[0].list().edit();
  Value item = std::move(items[position]);
  items.erase(items.nth(position));
  return item;
}

template <Operator::Run run>
Value without_result(const Args& args) {
  run(args);
  return {};
}

}  // namespace

void declare_lists(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Container, run);
  };
  add("len(t[] a) -> int", [](const Args& args) -> Value { return items_of(args[0]).size(); });
  add("__getitem__(t[] list, int idx) -> t",
      [](const Args& args) { return items_of(args[0])[position_in(args)]; });
  add("select(t[] list, int idx) -> t",
      [](const Args& args) { return items_of(args[0])[position_in(args)]; });
  add("slice(t[] l, int? start=None, int? end=None, int step=1) -> t[]", slice_list);
  add("list(t[] l) -> t[]", copy_list);
  add("copy(t[] self) -> t[]", copy_list);
  add("add(t[] a, t[] b) -> t[]",
      [](const Args& args) { return make_list(joined(items_of(args[0]), items_of(args[1]))); });
  add("mul(t[] l, int n) -> t[]",
      [](const Args& args) { return make_list(repeated(items_of(args[0]), args[1].integer())); });
  add("mul(int n, t[] l) -> t[]",
      [](const Args& args) { return make_list(repeated(items_of(args[1]), args[0].integer())); });

  add("_set_item(t[](a!) l, int idx, t el) -> t[](a!)", set_item);
  add("append(t[](a!) self, t el) -> t[](a!)", append);
  add("extend(t[](a!) self, t[] other) -> ()", without_result<extend>);
  add("add_(t[](a!) self, t[] b) -> t[](a!)", extend);
  add("insert(t[](a!) self, int idx, t el) -> ()", insert);
  add("pop(t[](a!) self, int idx=-1) -> t", pop);
  add("Delete(t[](a!) self, int idx) -> ()", without_result<pop>);
  add("mul_(t[](a!) l, int n) -> t[](a!)", [](const Args& args) {
    args[0].list().edit() = repeated(items_of(args[0]), args[1].integer());
    return args[0];
  });
  add("clear(t[](a!) self) -> ()", [](const Args& args) {
    args[0].list().edit().clear();
    return Value();
  });
  add("reverse(t[](a!) self) -> ()", [](const Args& args) {
    std::ranges::reverse(args[0].list().edit());
    return Value();
  });
}

}  // namespace rushlight::core
