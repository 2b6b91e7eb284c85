// Elementwise operators that loop or call the C library for each element, and so have no kernel.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/builtins/numbers.h"
#include "operators/elementwise/copy.h"
#include "operators/elementwise/elementwise.h"
#include "operators/elementwise/special/functions.h"
#include "operators/families.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

using namespace special;

/// The base class gives the operands' roles and promotion.
template <class T>
struct Evaluated : Elementwise {
  Evaluated(std::string_view roles, Promotion promotion, T (*given)(T, T))
      : Elementwise{roles, promotion, nullptr}, function(given) {}

  T (*function)(T, T);
};

template <class T>
void evaluate(const Args& args, std::span<const TensorRef> results) {
  constexpr DType wide = std::is_integral_v<T> ? DType::I64 : DType::F64;
  const Tensor& result = *results[0];
  const auto widened = [&](const Value& operand) {
    StoredNumber number;
    if (!operand.is_tensor()) number = StoredNumber(operand);
    const TensorRef given = operand.is_tensor()
                                ? TensorRef(&operand.tensor())
                                : Tensor::borrow(&number, {dtype_of_number(operand), {}, {}}, false);
    TensorRef spread = Tensor::empty(wide, result.sizes());
    copy_elements(*spread,
                  given->dtype() == result.dtype() ? *given : *contiguous_copy(*given, result.dtype()));
    return spread;
  };
  const TensorRef first = widened(args[0]);
  const TensorRef second = widened(args[1]);
  const auto function = static_cast<const Evaluated<T>*>(args.op.elementwise)->function;
  T* elements = first->edit<T>();
  constexpr int64_t work_of_an_element = 64;
  WorkMeter meter;
  std::transform(elements, elements + result.numel(), second->data<T>(), elements, [&](T a, T b) {
    meter.add(work_of_an_element);
    return function(a, b);
  });
  copy_elements(result, *first);
}

template <class T>
struct Entry {
  std::string_view names;
  std::string_view parameters;
  Evaluated<T> function;
};

Entry<double> binary(std::string_view names, std::string_view parameters,
                     double (*function)(double, double)) {
  return {names, parameters, {"vv", Promotion::ToFloat, function}};
}

template <Chebyshev kind, bool shifted>
double chebyshev_of(double x, double degree) {
  return chebyshev(kind, shifted ? 2 * x - 1 : x, degree);
}

uint64_t common_divisor(int64_t a, int64_t b) { return std::gcd(magnitude_of(a), magnitude_of(b)); }
int64_t gcd(int64_t a, int64_t b) { return static_cast<int64_t>(common_divisor(a, b)); }
int64_t lcm(int64_t a, int64_t b) {
  return a == 0 ? 0 : static_cast<int64_t>(magnitude_of(a) / common_divisor(a, b) * magnitude_of(b));
}

template <class T, size_t count>
void declare_all(Declarations& declarations, const Entry<T> (&entries)[count]) {
  for (const Entry<T>& entry : entries) {
    for_each_overload(entry.names, entry.parameters, [&](std::string_view schema) {
      declarations.compute(schema, elementwise_shape_rule(), evaluate<T>, nullptr, &entry.function);
    });
  }
}

}  // namespace

void declare_special_functions(Declarations& declarations) {
  using enum Chebyshev;
  constexpr std::string_view two_tensors = "Tensor self, Tensor other";
  constexpr std::string_view with_degree = "Either x, Either n";
  static const Entry<double> of_reals[] = {
      binary("special_zeta", "Either self, Either other", zeta),
      binary("igamma special_gammainc", two_tensors, lower_gamma),
      binary("igammac special_gammaincc", two_tensors, upper_gamma),
      binary("special_chebyshev_polynomial_t", with_degree, chebyshev_of<T, false>),
      binary("special_chebyshev_polynomial_u", with_degree, chebyshev_of<U, false>),
      binary("special_chebyshev_polynomial_v", with_degree, chebyshev_of<V, false>),
      binary("special_chebyshev_polynomial_w", with_degree, chebyshev_of<W, false>),
      binary("special_shifted_chebyshev_polynomial_t", with_degree, chebyshev_of<T, true>),
      binary("special_shifted_chebyshev_polynomial_u", with_degree, chebyshev_of<U, true>),
      binary("special_shifted_chebyshev_polynomial_v", with_degree, chebyshev_of<V, true>),
      binary("special_shifted_chebyshev_polynomial_w", with_degree, chebyshev_of<W, true>),
      binary("special_hermite_polynomial_h", with_degree, hermite_h),
      binary("special_hermite_polynomial_he", with_degree, hermite_he),
      binary("special_laguerre_polynomial_l", with_degree, laguerre),
      binary("special_legendre_polynomial_p", with_degree, legendre),
  };
  static const Entry<int64_t> of_integers[] = {
      {"rl::common_divisor", two_tensors, {"vv", Promotion::Integers, gcd}},
      {"rl::common_multiple", two_tensors, {"vv", Promotion::Integers, lcm}},
  };
  declare_all(declarations, of_reals);
  declare_all(declarations, of_integers);
}

}  // namespace rushlight::core
