// Tensors from nested lists and from single numbers.

#include "operators/elementwise/copy.h"
#include "operators/families.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

constexpr size_t deepest = 64;

/// The shape and type of a nested list, inferred from the first item at each level.
struct Literal {
  Shape sizes;
  const Value* first_number = nullptr;  ///< Null if there is none.
};

Literal outline_of(const Value& data) {
  Literal literal{.sizes = {}, .first_number = &data};
  while (literal.first_number != nullptr && literal.first_number->is(Value::Tag::List)) {
    if (literal.sizes.size() == deepest)
      refuse("torch.tensor takes lists that nest at most {} deep", deepest);
    const Values& items = literal.first_number->list().items();
    literal.sizes.push_back(std::ssize(items));
    literal.first_number = items.empty() ? nullptr : items.data();
  }
  return literal;
}

template <class Visit>
void for_each_number(const Value& data, std::span<const int64_t> sizes, const Visit& visit) {
  if (sizes.empty()) return visit(data);
  const Values& items = data.list().items();
  if (std::ssize(items) != sizes.front())
    fail("torch.tensor: {} should have {} items, like its siblings", describe(data), sizes.front());
  for (const Value& item : items) for_each_number(item, sizes.subspan(1), visit);
}

/// `if_empty` is for a list that has no number to tell its type by.
template <DType if_empty>
SymbolicLayouts literal_layout(const Args& args) {
  const Literal literal = outline_of(args[0]);
  const DType seen = literal.first_number != nullptr ? dtype_of_number(*literal.first_number) : if_empty;
  const DType inferred = seen == DType::F64 ? DType::F32 : seen == DType::C128 ? DType::C64 : seen;
  const Layout layout =
      Layout::contiguous(args[1].is_none() ? inferred : dtype_from_code(args[1].integer()), literal.sizes);
  if (is_complex(seen)) check_copy(layout, Layout::contiguous(seen, literal.sizes));
  for_each_number(args[0], {literal.sizes.data(), literal.sizes.size()}, [](const Value& /*number*/) {});
  return {symbolic(layout)};
}

void fill_literal(const Args& args, std::span<const TensorRef> results) {
  const Literal literal = outline_of(args[0]);
  if (literal.first_number == nullptr) return;
  const DType dtype = promote(dtype_of_number(*literal.first_number), DType::I64);
  const TensorRef exact = Tensor::empty(dtype, literal.sizes);
  int64_t position = 0;
  for_each_number(args[0], {literal.sizes.data(), literal.sizes.size()}, [&](const Value& number) {
    if (dtype == DType::C128) {
      exact->edit<ComplexNumber>()[position++] = number.complex();
    } else if (dtype == DType::F64) {
      exact->edit<double>()[position++] = number.real();
    } else {
      exact->edit<int64_t>()[position++] = number.integer();
    }
  });
  copy_elements(*results[0], *exact);
}

// NumToTensor is rl::scalar_tensor at the number's own dtype. Script cannot declare a `prim` operator.
const Operator& scalar_tensor() {
  static const Operator& op = the_operator("rl::scalar_tensor");
  return op;
}

template <class N>
BasicLayouts<N> number_layout(const Args& args) {
  return {BasicLayout<N>::contiguous(
      args[0].is_tensor() ? args[0].tensor().dtype() : dtype_of_number(args[0]), {})};
}
void fill_number(const Args& args, std::span<const TensorRef> results) {
  scalar_tensor().fill(args, results);
}
bool lower_number(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  return scalar_tensor().lower(args, result, kernel);
}

}  // namespace

// A macro, because a schema must be a literal.
#define DECLARE_LITERAL(item, if_empty)                                                      \
  declarations.compute("tensor(" item                                                        \
                       "[] data, *, ScalarType? dtype=None, Device? device=None, "           \
                       "bool requires_grad=False) -> Tensor",                                \
                       {.symbolic = literal_layout<if_empty>}, fill_literal);                \
  declarations.compute("as_tensor(" item                                                     \
                       "[] data, *, ScalarType? dtype=None, Device? device=None) -> Tensor", \
                       {.symbolic = literal_layout<if_empty>}, fill_literal)

void declare_tensor_literals(Declarations& declarations) {
  DECLARE_LITERAL("int", DType::I64);
  DECLARE_LITERAL("bool", DType::Bool);
  DECLARE_LITERAL("t", DType::F32);
  declarations.compute("prim::NumToTensor(Scalar a) -> Tensor", {RUSHLIGHT_FOR_ANY_SIZES(number_layout)},
                       fill_number, lower_number);
}

}  // namespace rushlight::core
