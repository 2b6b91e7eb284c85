// The operators that a long loop needs to run in chunks (passes/specialize/chunk_loop.h), and to join the
// results of its trips.

#include <algorithm>

#include "operators/families.h"

namespace rushlight::core {
namespace {

/// No sequence is this long, and smaller indices cannot overflow the arithmetic below.
constexpr int64_t largest_index = int64_t{1} << 48;

/// Negative if it cannot be indexed like that.
int64_t length_of(const Value& sequence, int64_t dim) {
  if (sequence.is(Value::Tag::List)) return std::ssize(sequence.list().items());
  if (!sequence.is_tensor() || dim < -sequence.tensor().rank() || dim >= sequence.tensor().rank()) return -1;
  return sequence.tensor().size(dim);
}

Value part_of(const Value& sequence, int64_t dim, int64_t first, int64_t last) {
  if (sequence.is(Value::Tag::List)) {
    const Values& items = sequence.list().items();
    return make_list({items.begin() + first, items.begin() + last});
  }
  const Tensor& tensor = sequence.tensor();
  Shape sizes = tensor.sizes();
  dim = wrap_dim(dim, tensor.rank());
  sizes[dim] = last - first;
  return tensor.view(std::move(sizes), tensor.strides(), first * tensor.strides()[dim]);
}

/// Returns the part of a tensor or list that a chunk's indices reach, whether that part is in bounds, and
/// each index's start and step within it. `now` and `next` are the indices' values in the chunk's first two
/// trips. `reach` is the number of items that an index needs: 1, or 0 for a slice's bound.
Value window(const Args& args) {
  const Shape now = args[2].shape();
  const Shape next = args[3].shape();
  const Shape reach = args[4].shape();
  const int64_t trips = args[5].integer();
  const auto is_modest = [](int64_t index) { return index >= 0 && index < largest_index; };
  if (now.empty() || now.size() != next.size() || now.size() != reach.size() || trips < 1 || trips > 1024)
    fail("the indices of a chunk do not match");
  Shape numbers(2 * now.size());
  const auto outside = [&] { return make_tuple_value({args[0], false, make_int_list(numbers)}); };
  if (!args[6].boolean() || !std::ranges::all_of(now, is_modest) || !std::ranges::all_of(next, is_modest))
    return outside();
  int64_t first = largest_index;
  int64_t last = 0;
  for (size_t index = 0; index < now.size(); ++index) {
    // All the indices must advance alike. Otherwise, as with a growing slice, every chunk would differ.
    if (next[index] - now[index] != next[0] - now[0]) return outside();
    const int64_t end = now[index] + (next[index] - now[index]) * (trips - 1);
    first = std::min({first, now[index], end});
    last = std::max(last, std::max(now[index], end) + (reach[index] != 0 ? 1 : 0));
  }
  if (first < 0 || last > length_of(args[0], args[1].integer())) return outside();
  for (size_t index = 0; index < now.size(); ++index) {
    numbers[2 * index] = now[index] - first;
    numbers[2 * index + 1] = next[index] - now[index];
  }
  return make_tuple_value({part_of(args[0], args[1].integer(), first, last), true, make_int_list(numbers)});
}

/// The trailing arguments are pairs of lists. The second of each holds the items that the chunk appends to
/// the first.
Value end_chunk(const Args& args) {
  for (size_t index = 2; index + 1 < args.values.size(); index += 2) {
    const Value pair[] = {args[index], args[index + 1]};
    static const Operator& extend = the_operator("aten::extend");
    extend.run({extend, pair, args.context});
  }
  return static_cast<int64_t>(static_cast<uint64_t>(args[0].integer()) + args[1].integer());
}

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

}  // namespace

void declare_chunks(Declarations& declarations) {
  // As effects, these two stay outside the chunk's region.
  declarations.add(
      "rl::chunk_window(t self, int dim, int[] now, int[] next, int[] reach, int trips, bool fits) -> (t, "
      "bool, int[])",
      Role::Effect, window);
  declarations.add("rl::end_chunk(int done, int trips, ...) -> int", Role::Effect, end_chunk);
  declarations.add("rl::are_alike(Tensor[] tensors) -> bool", Role::Pure, are_alike);
  declarations.add("rl::join_alike(Tensor[] tensors, int dim) -> Tensor", Role::ReadsData, join_alike);
}

}  // namespace rushlight::core
