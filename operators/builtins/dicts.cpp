#include "operators/families.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

const Value* look_up(const Args& args) { return args[0].dict().find(args[1]); }

Value get_item(const Args& args) {
  const Value* found = look_up(args);
  if (found == nullptr)
    fail("KeyError: {} is not among {}", describe(args[1]), describe(make_list(args[0].dict().keys())));
  return *found;
}

Value get_or_default(const Args& args) {
  if (const Value* found = look_up(args)) return *found;
  return args.values.size() > 2 ? args[2] : Value();
}

template <Operator::Run get>
Value pop(const Args& args) {
  Value value = get(args);
  args[0].dict().erase(args[1]);
  return value;
}

Value pair_at(const Dict& dict, size_t position) {
  return make_tuple_value({dict.keys()[position], dict.values()[position]});
}

Value items(const Args& args) {
  Values pairs;
  for (size_t position = 0; position < args[0].dict().keys().size(); ++position)
    pairs.push_back(pair_at(args[0].dict(), position));
  return make_list(std::move(pairs));
}

// TorchScript takes the oldest item, where Python takes the newest.
Value pop_item(const Args& args) {
  Dict& dict = args[0].dict();
  if (dict.keys().empty()) fail("KeyError: popitem() on an empty dict");
  Value pair = pair_at(dict, 0);
  dict.erase(pair.tuple().items()[0]);
  return pair;
}

void merge(Dict& into, const Dict& from) {
  for (size_t position = 0; position < from.keys().size(); ++position)
    into.set(from.keys()[position], from.values()[position]);
}

Value copy_dict(const Args& args) {
  Ref<Dict> copy = Ref<Dict>::make();
  merge(*copy, args[0].dict());
  return copy;
}

Value from_pairs(const Args& args) {
  Ref<Dict> dict = Ref<Dict>::make();
  for (const Value& pair : args[0].list().items()) {
    const Values& parts = pair.tuple().items();
    if (parts.size() != 2) fail("a dict is made from pairs, but got {}", describe(pair));
    dict->set(parts[0], parts[1]);
  }
  return dict;
}

}  // namespace

void declare_dicts(Declarations& declarations) {
  const auto add = [&](std::string_view schema, Operator::Run run) {
    declarations.add(schema, Role::Container, run);
  };
  add("dict() -> Dict(str, Tensor)", [](const Args&) -> Value { return Ref<Dict>::make(); });
  add("dict(Dict(k, v) self) -> Dict(k, v)", copy_dict);
  add("copy(Dict(k, v) self) -> Dict(k, v)", copy_dict);
  declarations.add("dict((k, v)[] inputs) -> Dict(k, v)", Role::Pure, from_pairs);

  add("len(Dict(k, v) self) -> int", [](const Args& args) -> Value { return args[0].dict().keys().size(); });
  add("keys(Dict(k, v) self) -> k[]", [](const Args& args) { return make_list(args[0].dict().keys()); });
  add("values(Dict(k, v) self) -> v[]", [](const Args& args) { return make_list(args[0].dict().values()); });
  add("items(Dict(k, v) self) -> ((k, v)[])", items);
  add("__contains__(Dict(k, v) dict, k key) -> bool",
      [](const Args& args) -> Value { return look_up(args) != nullptr; });
  add("__getitem__(Dict(k, v) self, k key) -> v", get_item);
  add("get(Dict(k, v) self, k key) -> v?", get_or_default);
  add("get(Dict(k, v) self, k key, v default_value) -> v", get_or_default);

  add("pop(Dict(k, v)(a!) self, k key) -> v", pop<get_item>);
  add("pop(Dict(k, v)(a!) self, k key, v default_value) -> v", pop<get_or_default>);
  add("popitem(Dict(k, v)(a!) self) -> ((k, v))", pop_item);
  add("Delete(Dict(k, v)(a!) self, k key) -> ()", [](const Args& args) {
    pop<get_item>(args);
    return Value();
  });
  add("_set_item(Dict(k, v)(a!) l, k idx, v value) -> ()", [](const Args& args) {
    args[0].dict().set(args[1], args[2]);
    return Value();
  });
  add("setdefault(Dict(k, v)(a!) self, k key, v default_value) -> v", [](const Args& args) {
    if (look_up(args) == nullptr) args[0].dict().set(args[1], args[2]);
    return get_item(args);
  });
  add("update(Dict(k, v)(a!) self, Dict(k, v) to_add) -> ()", [](const Args& args) {
    merge(args[0].dict(), args[1].dict());
    return Value();
  });
  add("clear(Dict(k, v)(a!) self) -> ()", [](const Args& args) {
    args[0].dict().clear();
    return Value();
  });
}

}  // namespace rushlight::core
