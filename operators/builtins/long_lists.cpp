// Joining the results of a long loop's trips, and the other operators that only specialized graphs need to
// work on containers.
#include <algorithm>

#include "operators/families.h"
#include "operators/registry.h"

namespace rushlight::core {
namespace {

/// Whether `join_alike` can do the work of `cat`. At compile time, on a GPU and under gradients it cannot.
Value are_alike(const Args& args) {
  const Values& parts = args[0].list().items();
  if (args.context.tape != nullptr || args.context.accelerator || parts.empty() || !parts[0].is_tensor())
    return false;
  const Tensor& first = parts[0].tensor();
  if (first.is_meta()) return false;
  const auto is_alike = [&](const Value& part) {
    return part.is_tensor() && !part.tensor().is_meta() && !part.tensor().has_flags() &&
           part.tensor().dtype() == first.dtype() && part.tensor().sizes() == first.sizes() &&
           part.tensor().layout().is_contiguous();
  };
  // With more dimensions, the result might be channels-last.
  return first.rank() >= 1 && first.rank() <= 3 && first.numel() > 0 && std::ranges::all_of(parts, is_alike);
}

/// Joins tensors along one of their dimensions, or along a new last one.
Value join_alike(const Args& args) {
  if (!are_alike(args).boolean()) fail("the tensors are not alike");
  const Values& parts = args[0].list().items();
  const Tensor& first = parts[0].tensor();
  const int64_t dim = wrap_dim(args[1].integer(), first.rank() + 1);
  int64_t run = element_size(first.dtype());
  for (int64_t inner = dim; inner < first.rank(); ++inner) run *= first.size(inner);
  Shape sizes = first.sizes();
  if (dim == first.rank()) sizes.push_back(1);
  sizes[dim] *= std::ssize(parts);
  const TensorRef result = Tensor::empty(first.dtype(), std::move(sizes));
  std::byte* next = result->edit();
  for (int64_t start = 0; start < first.numel() * element_size(first.dtype()); start += run) {
    for (const Value& part : parts) next = std::copy_n(part.tensor().data() + start, run, next);
  }
  return result;
}

/// The items, which are dense and have one layout, as the rows of one tensor.
Value stack_items(const Args& args) {
  const Values& items = args[0].list().items();
  Layout layout = items.at(0).tensor().layout();
  const int64_t bytes = layout.numel() * element_size(layout.dtype);
  layout.strides.insert(layout.strides.begin(), layout.numel());
  layout.sizes.insert(layout.sizes.begin(), std::ssize(items));
  const TensorRef rows = Tensor::empty(std::move(layout));
  for (std::byte* next = rows->edit(); const Value& item : items)
    next = std::copy_n(item.tensor().data(), bytes, next);
  return rows;
}

/// Each row, which is dense, as a tensor of its own.
Value unstack_items(const Args& args) {
  const Tensor& rows = args[0].tensor();
  const Layout layout{rows.dtype(),
                      {rows.sizes().begin() + 1, rows.sizes().end()},
                      {rows.strides().begin() + 1, rows.strides().end()}};
  const int64_t element = element_size(rows.dtype());
  Values items;
  for (int64_t row = 0; row < rows.size(0); ++row) {
    const TensorRef item = Tensor::empty(layout);
    std::copy_n(rows.data() + row * rows.strides()[0] * element, layout.numel() * element, item->edit());
    items.emplace_back(item);
  }
  return make_list(std::move(items));
}

Value joined_lists(const Args& args) {
  Values items;
  for (const Value& list : args.values)
    items.insert(items.end(), list.list().items().begin(), list.list().items().end());
  return make_list(std::move(items));
}

Value replace_contents(const Args& args) {
  if (args[0].is(Value::Tag::List)) {
    args[0].list().edit() = args[1].list().items();
    return {};
  }
  Dict& dict = args[0].dict();
  dict.clear();
  for (size_t index = 0; index < args[1].dict().keys().size(); ++index)
    dict.set(args[1].dict().keys()[index], args[1].dict().values()[index]);
  return {};
}

}  // namespace

void declare_long_lists(Declarations& declarations) {
  declarations.add("rl::are_alike(Tensor[] tensors) -> bool", Role::Pure, are_alike);
  declarations.add("rl::join_alike(Tensor[] tensors, int dim) -> Tensor", Role::ReadsData, join_alike);
  declarations.add("rl::stack_items(Any items) -> Tensor", Role::ReadsData, stack_items);
  // As effects, these keep their order, and their results their identity.
  declarations.add("rl::unstack_items(Tensor rows) -> Any", Role::Effect, unstack_items);
  declarations.add_infallible("rl::push(Any items, Any item) -> ()", Role::Effect, [](const Args& args) {
    args[0].list().edit().push_back(args[1]);
    return Value();
  });
  declarations.add_infallible("rl::length(Any items) -> int", Role::Effect,
                              [](const Args& args) -> Value { return args[0].list().items().size(); });
  declarations.add_infallible("rl::replace_contents(Any(a!) container, Any contents) -> ()", Role::Effect,
                              replace_contents);
  declarations.add_infallible("rl::joined_lists(...) -> Any", Role::Container, joined_lists);
  declarations.add_infallible("rl::both(bool a, bool b) -> bool", Role::Pure, [](const Args& args) -> Value {
    return args[0].boolean() && args[1].boolean();
  });
  declarations.add_infallible("rl::either(bool first, Tensor a, Tensor b) -> Tensor", Role::View,
                              [](const Args& args) { return args[args[0].boolean() ? 1 : 2]; });
}

}  // namespace rushlight::core
