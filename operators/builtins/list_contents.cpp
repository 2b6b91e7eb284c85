// The list operators that compare, search, order or add up items.

#include <algorithm>
#include <cmath>

#include "operators/builtins/conversions.h"
#include "operators/builtins/numbers.h"
#include "operators/families.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

bool either_varies(const Value& a, const Value& b) { return a.is(Tag::Size) || b.is(Tag::Size); }

/// Tensors compare as in Python, where the outcome must be a single truth value.
bool equal(const Value& a, const Value& b) {
  if (a.is_tensor() && b.is_tensor()) return equal(item_of(a.tensor()), item_of(b.tensor()));
  if (either_varies(a, b)) return decide(a.size() == b.size());
  if (a.is_number() && b.is_number()) {
    return a.is(Tag::Float) || b.is(Tag::Float) ? a.real() == b.real() : a.integer() == b.integer();
  }
  if (a.is_scalar() && b.is_scalar())
    return a.complex().real == b.complex().real && a.complex().imag == b.complex().imag;
  if (a.tag() != b.tag() || !(a.is(Tag::Tuple) || a.is(Tag::List) || a.is(Tag::Dict))) return identical(a, b);
  const Nesting nesting;
  if (!a.is(Tag::Dict)) return std::ranges::equal(children_of(a), children_of(b), equal);
  const auto is_matched = [&](const Value& key) {
    const Value* theirs = b.dict().find(key);
    return theirs != nullptr && equal(*a.dict().find(key), *theirs);
  };
  return a.dict().keys().size() == b.dict().keys().size() && std::ranges::all_of(a.dict().keys(), is_matched);
}

/// A strict order, as sorting needs: NaN comes last.
bool less(const Value& a, const Value& b) {
  if (either_varies(a, b)) return decide(a.size() < b.size());
  switch (a.tag()) {
    case Tag::Tensor: return less(item_of(a.tensor()), item_of(b.tensor()));
    case Tag::String: return a.string() < b.string();
    case Tag::Tuple: return std::ranges::lexicographical_compare(children_of(a), children_of(b), less);
    case Tag::Object: refuse("sorting tuples that hold objects is not supported");
    default:
      if (!a.is(Tag::Float) && !b.is(Tag::Float)) return a.integer() < b.integer();
      return !std::isnan(a.real()) && !(a.real() >= b.real());
  }
}

const Values& items_in(const Args& args) { return args[0].list().items(); }

template <bool wanted>
Value lists_are_equal(const Args& args) {
  return std::ranges::equal(items_in(args), args[1].list().items(), equal) == wanted;
}

auto matches(const Value& wanted) {
  return [&wanted](const Value& item) { return equal(item, wanted); };
}

Value contains(const Args& args) { return std::ranges::any_of(items_in(args), matches(args[1])); }
Value count(const Args& args) { return std::ranges::count_if(items_in(args), matches(args[1])); }

Value index_of(const Args& args) {
  const auto found = std::ranges::find_if(items_in(args), matches(args[1]));
  if (found == items_in(args).end()) fail("ValueError: {} is not in the list", describe(args[1]));
  return found - items_in(args).begin();
}

Value remove_first(const Args& args) {
  const int64_t position = index_of(args).integer();
  Values& items = args[0].list().edit();
  items.erase(items.nth(position));
  return {};
}

/// A merge sort whose buffer comes from the pool, as std::stable_sort's would not.
Values in_order(const Args& args, bool reverse) {
  const auto precedes = [&](const Value& a, const Value& b) {
    args.context.interruption.poll(Interruption::Small);
    return reverse ? less(b, a) : less(a, b);
  };
  Values items = items_in(args);
  Values merged(items.size());
  for (size_t run = 1; run < items.size(); run *= 2) {
    const auto at = [&](size_t index) {
      return std::make_move_iterator(items.nth(std::min(index, items.size())));
    };
    for (size_t first = 0; first < items.size(); first += 2 * run)
      std::merge(at(first), at(first + run), at(first + run), at(first + 2 * run), merged.nth(first),
                 precedes);
    items.swap(merged);
  }
  return items;
}

Value sorted(const Args& args) { return make_list(in_order(args, false)); }

Value sort_in_place(const Args& args) {
  args[0].list().edit() = in_order(args, args[1].boolean());
  return {};
}

template <bool largest>
Value extreme_item(const Args& args) {
  if (items_in(args).empty()) fail("ValueError: an empty list has no {}", largest ? "maximum" : "minimum");
  Value best = items_in(args).front();
  for (const Value& item : items_in(args)) {
    const bool is_ordered = !std::isnan(item.real()) && !std::isnan(best.real());
    if (is_ordered && (largest ? less(best, item) : less(item, best))) best = item;
  }
  return best;
}

template <bool largest>
Value extreme_list(const Args& args) {
  const Values& first = args[largest ? 0 : 1].list().items();
  return args[std::ranges::lexicographical_compare(first, args[largest ? 1 : 0].list().items(), less) ? 1
                                                                                                      : 0];
}

template <class N>
Value sum_of_ints(const Args& args) {
  N total = 0;
  for (const Value& item : items_in(args)) total = wrapping_add(total, item.number<N>());
  return total;
}

Value sum_of_floats(const Args& args) {
  double total = 0;
  for (const Value& item : items_in(args)) total += item.real();
  return total;
}

bool is_true(const Value& item) {
  if (item.is(Tag::Size)) return decide(item.size() != 0);
  return item.is(Tag::String) ? !item.string().empty() : item.real() != 0;
}
Value any_item(const Args& args) { return std::ranges::any_of(items_in(args), is_true); }
Value all_items(const Args& args) { return std::ranges::all_of(items_in(args), is_true); }

// For lists of sizes. They add fewer guards than comparing item by item would.

template <bool wanted>
Value sizes_are_equal(const Args& args) {
  return decide_equal(args[0].sizes(), args[1].sizes()) == wanted;
}

Value contains_size(const Args& args) {
  const auto is_known_match = [&](const Value& item) { return proven(item.size() == args[1].size()); };
  return std::ranges::any_of(items_in(args), is_known_match) ? Value(true) : contains(args);
}

template <bool largest>
Value extreme_size(const Args& args) {
  if (items_in(args).empty()) return extreme_item<largest>(args);
  Size best = items_in(args).front().size();
  for (const Size size : args[0].sizes()) best = largest ? max_of(best, size) : min_of(best, size);
  return best;
}

/// Only ints can be sizes.
Operator::Run if_ints(std::string_view item, Operator::Run run_symbolic) {
  return item == "int" ? run_symbolic : nullptr;
}

}  // namespace

// Macros, because a schema must be a literal.
#define DECLARE_SEARCHES(item, role)                                                                       \
  declarations.add("eq(" item "[] a, " item "[] b) -> bool", role, lists_are_equal<true>,                  \
                   if_ints(item, sizes_are_equal<true>));                                                  \
  declarations.add("ne(" item "[] a, " item "[] b) -> bool", role, lists_are_equal<false>,                 \
                   if_ints(item, sizes_are_equal<false>));                                                 \
  declarations.add("__contains__(" item "[] l, " item " item) -> bool", role, contains,                    \
                   if_ints(item, contains_size));                                                          \
  declarations.add("count(" item "[] self, " item " el) -> int", role, count, if_ints(item, count));       \
  declarations.add("index(" item "[] self, " item " el) -> int", role, index_of, if_ints(item, index_of)); \
  declarations.add("sorted(" item "[] input) -> " item "[]", role, sorted, if_ints(item, sorted))
#define DECLARE_EDITS(item, role)                                                              \
  declarations.add("remove(" item "[](a!) self, " item " el) -> ()", role, remove_first,       \
                   if_ints(item, remove_first));                                               \
  declarations.add("sort(" item "[](a!) self, bool reverse=False) -> ()", role, sort_in_place, \
                   if_ints(item, sort_in_place))
#define DECLARE_PLAIN(item)                                                                        \
  DECLARE_SEARCHES(item, Role::Pure);                                                              \
  DECLARE_EDITS(item, Role::Pure);                                                                 \
  declarations.add("any(" item "[] self) -> bool", Role::Pure, any_item, if_ints(item, any_item)); \
  declarations.add("all(" item "[] self) -> bool", Role::Pure, all_items, if_ints(item, all_items))
#define DECLARE_NUMERIC(item, total, sum)                                                                  \
  DECLARE_PLAIN(item);                                                                                     \
  declarations.add("prim::min(" item "[] self) -> " item, Role::Pure, extreme_item<false>,                 \
                   if_ints(item, extreme_size<false>));                                                    \
  declarations.add("prim::max(" item "[] self) -> " item, Role::Pure, extreme_item<true>,                  \
                   if_ints(item, extreme_size<true>));                                                     \
  declarations.add("prim::min(" item "[] l, " item "[] r) -> " item "[]", Role::Pure, extreme_list<false>, \
                   if_ints(item, extreme_list<false>));                                                    \
  declarations.add("prim::max(" item "[] l, " item "[] r) -> " item "[]", Role::Pure, extreme_list<true>,  \
                   if_ints(item, extreme_list<true>));                                                     \
  declarations.add("sum(" item "[] self) -> " total, Role::Pure, sum, if_ints(item, sum_of_ints<Size>))

void declare_list_contents(Declarations& declarations) {
  DECLARE_NUMERIC("int", "int", sum_of_ints<int64_t>);
  DECLARE_NUMERIC("float", "float", sum_of_floats);
  DECLARE_NUMERIC("bool", "int", sum_of_ints<int64_t>);
  DECLARE_PLAIN("str");
  // Other items, tuples for one, may hold tensors.
  DECLARE_SEARCHES("t", Role::ReadsData);
  DECLARE_EDITS("t", Role::Effect);
}

}  // namespace rushlight::core
