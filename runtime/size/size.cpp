#include "runtime/size/size.h"

#include <algorithm>

#include "runtime/size/size_space.h"

namespace rushlight::core {
namespace {

SizeSpace& common_space(Size a, Size b) { return space_of(a.is_constant() ? b : a); }

bool answer_equal(const Sizes& a, const Sizes& b, bool is_expected) {
  if (a.size() != b.size()) return false;
  for (size_t index = 0; index < a.size(); ++index) {
    if (proven(a[index] != b[index])) return false;
  }
  const auto is_equal = [&](size_t index) {
    return is_expected ? expect(a[index] == b[index]) : decide(a[index] == b[index]);
  };
  // One pair that differs is enough, so the others need no guard.
  for (size_t index = 0; index < a.size(); ++index) {
    if (a[index].sample() != b[index].sample() && !is_equal(index)) return false;
  }
  for (size_t index = 0; index < a.size(); ++index) {
    if (!is_equal(index)) return false;
  }
  return true;
}

}  // namespace

int64_t Size::exact_after_simplifying() const {
  const Size size = simplified();
  if (!size.is_constant()) throw InexactSize(fmt::format("it needs the value of {}, which varies", size));
  return size.offset();
}

int64_t Size::sample_of_terms() const { return space_of(*this).sample_of(*this); }
Size Size::simplified_terms() const { return space_of(*this).simplified(*this); }

Shape exact(const Sizes& sizes) {
  Shape shape;
  for (const Size size : sizes) shape.push_back(size.exact());
  return shape;
}

Shape samples_of(const Sizes& sizes) {
  Shape shape;
  for (const Size size : sizes) shape.push_back(size.sample());
  return shape;
}

Sizes simplified(Sizes sizes) {
  for (Size& size : sizes) size = size.simplified();
  return sizes;
}

bool are_constant(const Sizes& sizes) { return std::ranges::all_of(sizes, &Size::is_constant); }

bool same(const Sizes& a, const Sizes& b) {
  return std::ranges::equal(a, b, [](Size left, Size right) { return same(left, right); });
}

size_t hash_of(Size size) {
  return (size.is_constant() ? 0 : size.terms()->number + 1) * 1000003 + size.offset();
}

Size add_varying(Size a, Size b, int64_t factor_of_b) {
  Terms terms = terms_of(a);
  add_terms(terms, terms_of(b), factor_of_b);
  return common_space(a, b).make(std::move(terms));
}

Size multiply_varying(Size a, Size b) {
  if (a.is(1) || b.is(0)) return b;
  if (b.is(1) || a.is(0)) return a;
  return common_space(a, b).make(multiply_terms(terms_of(a), terms_of(b)));
}

Size floor_div(Size a, Size b) {
  a = a.simplified();
  b = b.simplified();
  if (a.is_constant() && b.is_constant()) return floor_div(a.offset(), b.offset());
  if (decide(b > 0)) return common_space(a, b).quotient(a, b);
  if (decide(b < 0)) return common_space(a, b).quotient(-a, -b);
  throw InexactSize("a size is divided by zero");
}

Size floor_mod(Size a, Size b) { return (a - b * floor_div(a, b)).simplified(); }

Size min_of(Size a, Size b) {
  if (proven(a <= b)) return a;
  if (proven(b <= a)) return b;
  return a - common_space(a, b).ramp(a - b);
}

Size max_of(Size a, Size b) {
  if (proven(a <= b)) return b;
  if (proven(b <= a)) return a;
  return b + common_space(a, b).ramp(a - b);
}

Size abs_of(Size a) { return decide(a >= 0) ? a : -a; }

Size product_of_all(const Sizes& sizes) {
  Size product = 1;
  for (const Size size : sizes) product *= size;
  return product;
}

std::optional<Size> exact_quotient(Size a, Size b) {
  if (b.is(0)) return std::nullopt;
  if (a.is_constant() && b.is_constant()) {
    if (floor_mod(a.offset(), b.offset()) != 0) return std::nullopt;
    return floor_div(a.offset(), b.offset());
  }
  if (a.is(0) || b.is(1)) return a;
  if (same(a, b)) return 1;
  if (a.is_constant()) return std::nullopt;
  Terms rest = terms_of(a);
  Terms quotient = divide_terms(rest, terms_of(b));
  if (!rest.empty()) return std::nullopt;
  return space_of(a).make(std::move(quotient));
}

Division divide(Size a, Size b) {
  Size quotient = 0;
  if (!a.is_constant()) {
    Terms rest = terms_of(a);
    quotient = space_of(a).make(divide_terms(rest, terms_of(b)));
  }
  // Long division sees only the leading terms, so it takes (a + 1) * b for one (a + 2) * b and a negative
  // rest.
  if (b.sample() > 0) quotient += floor_div((a - quotient * b).sample(), b.sample());
  return {quotient, a - quotient * b};
}

Condition operator!(const Condition& condition) {
  const auto& [left, relation, right] = condition;
  switch (relation) {
    case Condition::Relation::Equal: return left != right;
    case Condition::Relation::NotEqual: return left == right;
    case Condition::Relation::Less: return right <= left;
    default: return right < left;
  }
}

bool prove_varying(const Condition& condition) {
  return common_space(condition.left, condition.right).prove(condition);
}

bool decide_varying(const Condition& condition, bool is_expected) {
  return common_space(condition.left, condition.right).decide(condition, is_expected);
}

bool decide_equal(const Sizes& a, const Sizes& b) { return answer_equal(a, b, false); }
bool expect_equal(const Sizes& a, const Sizes& b) { return answer_equal(a, b, true); }

bool stays_within(Size size, int64_t most) {
  return size.is_constant() ? stays_within(size.offset(), most) : space_of(size).limit(size, most);
}

}  // namespace rushlight::core
