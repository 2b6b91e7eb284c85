#include "cuda/formulas.h"

#include <algorithm>
#include <bit>

#include "runtime/size/size_space.h"

namespace rushlight::core::cuda {
namespace {

int64_t compute(Formulas::Op op, int64_t a, int64_t b) {
  using enum Formulas::Op;
  switch (op) {
    case Sum: return wrapping_add(a, b);
    case Product: return wrapping_mul(a, b);
    case QuotientUp: return b <= 1 ? a : a / b + (a % b > 0 ? 1 : 0);
    case Larger: return std::max(a, b);
    case Smaller: return std::min(a, b);
    case Bits:
      return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(a, 1) - 1)));
    default: {
      const uint64_t divisor = std::clamp<int64_t>(a, 1, int64_t{1} << 31);
      return static_cast<int64_t>(((std::bit_ceil(divisor) - divisor) << 32) / divisor + 1);
    }
  }
}

}  // namespace

Number Formulas::add(const Step& step) {
  const auto [known, is_new] = slots_.try_emplace(step, static_cast<int>(steps_.size()) + 1);
  if (is_new) steps_.push_back(step);
  Number number;
  number.formulas = this;
  number.slot = known->second;
  return number;
}

Number Formulas::of(Size size) {
  if (size.is_constant()) return size.offset();
  Number sum;
  for (const Term& term : terms_of(size)) {
    Number product = term.coefficient;
    for (const uint32_t number : term.atoms) {
      const Size atom = space_of(size).size_of(number);
      const auto known = std::ranges::find_if(atoms, [&](Size other) { return same(other, atom); });
      const int64_t position = known - atoms.begin();
      if (known == atoms.end()) atoms.push_back(atom);
      product = product * add({Op::Size, 0, 0, position, 0});
    }
    sum = sum + product;
  }
  return sum;
}

Number Formulas::apply(Op op, Number a, Number b) {
  if (a.is_constant() && b.is_constant()) return compute(op, a.offset, b.offset);
  if (op == Op::QuotientUp && b.is(1)) return a;
  return (a.is_constant() ? b : a).formulas->add({op, a.slot, b.slot, a.offset, b.offset});
}

void Formulas::evaluate(std::span<const uint64_t> words, std::span<const int64_t> values_of_atoms,
                        std::vector<int64_t>& table) const {
  table.resize(std::max(table.size(), steps_.size() + 1));
  for (int64_t* next = table.data(); const Step& step : steps_) {
    *++next = step.op == Op::Word   ? static_cast<int64_t>(words[step.offset_a])
              : step.op == Op::Size ? values_of_atoms[step.offset_a]
                                    : compute(step.op, wrapping_add(table[step.slot_a], step.offset_a),
                                              wrapping_add(table[step.slot_b], step.offset_b));
  }
}

Number operator+(Number a, Number b) {
  const int64_t offset = wrapping_add(std::exchange(a.offset, 0), std::exchange(b.offset, 0));
  Number sum = a.is_constant() ? b : b.is_constant() ? a : Formulas::apply(Formulas::Op::Sum, a, b);
  sum.offset = offset;
  return sum;
}

/// The constant part stays outside the product, so that addresses which differ by a constant share a slot.
Number operator*(Number a, Number b) {
  if (a.is_constant()) std::swap(a, b);
  if (b.is(0) || b.is(1)) return b.is(0) ? b : a;
  const int64_t offset = b.is_constant() ? wrapping_mul(std::exchange(a.offset, 0), b.offset) : 0;
  return Formulas::apply(Formulas::Op::Product, a, b) + offset;
}

}  // namespace rushlight::core::cuda
