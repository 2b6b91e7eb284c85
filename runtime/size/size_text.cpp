#include "runtime/size/size_space.h"

namespace rushlight::core {
namespace {

/// Null unless the size is one atom plus a constant.
const Atom* lone_atom_of(Size size) {
  if (size.is_constant()) return nullptr;
  const Terms& terms = *size.terms()->terms;
  const bool is_alone = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].atoms.size() == 1;
  return is_alone ? &space_of(size).atom(terms[0].atoms[0]) : nullptr;
}

bool is_division(const Atom& atom) {
  return atom.kind == Atom::Kind::Quotient || atom.kind == Atom::Kind::Factor;
}

std::string operand_text(Size size) {
  const Atom* atom = lone_atom_of(size);
  const bool is_plain = size.is_constant() || (atom != nullptr && size.offset() == 0 && !is_division(*atom));
  return is_plain ? to_string(size) : "(" + to_string(size) + ")";
}

/// Shows `(n // 2 + 1) // 2` as `(n + 2) // 4`, so that the sizes of a deep network stay short.
std::string division_text(Size dividend, Size divisor) {
  constexpr int64_t modest = 1 << 20;
  const Atom* inner = lone_atom_of(dividend);
  if (inner != nullptr && is_division(*inner) && divisor.is_constant() && inner->right.is_constant() &&
      max_of(divisor.offset(), inner->right.offset()) < modest) {
    const int64_t first = inner->right.offset();
    return division_text({inner->left.terms(), inner->left.offset() + first * dividend.offset()},
                         first * divisor.offset());
  }
  return operand_text(dividend) + " // " + operand_text(divisor);
}

std::string atom_text(const Atom& atom, bool stands_alone) {
  if (atom.kind == Atom::Kind::Variable) return atom.name;
  if (atom.kind == Atom::Kind::Ramp) return "max(" + to_string(atom.left) + ", 0)";
  const std::string text = division_text(atom.left, atom.right);
  return stands_alone ? text : "(" + text + ")";
}

}  // namespace

std::string to_string(Size size) {
  if (size.is_constant()) return std::to_string(size.offset());
  std::string text;
  for (const auto& [atoms, coefficient] : *size.terms()->terms) {
    const bool leads_with_minus = text.empty() && coefficient < 0;
    text += leads_with_minus ? "-" : text.empty() ? "" : coefficient < 0 ? " - " : " + ";
    std::string product = abs_of(coefficient) == 1 ? "" : std::to_string(abs_of(coefficient));
    const bool stands_alone = product.empty() && atoms.size() == 1 && !leads_with_minus;
    for (auto atom = atoms.rbegin(); atom != atoms.rend(); ++atom)
      product.append(product.empty() ? "" : " * ")
          .append(atom_text(space_of(size).atom(*atom), stands_alone));
    text += product;
  }
  if (size.offset() == 0) return text;
  return fmt::format("{} {} {}", text, size.offset() < 0 ? '-' : '+', abs_of(size.offset()));
}

std::string to_string(const Sizes& sizes) {
  std::string text;
  for (const Size size : sizes) text.append(text.empty() ? "" : ", ").append(to_string(size));
  return "[" + text + "]";
}

std::string to_string(const Shape& shape) { return to_string(sizes_of(shape)); }

std::string to_string(const Condition& condition) {
  constexpr const char* signs[] = {"==", "!=", "<", "<="};
  return fmt::format("{} {} {}", condition.left, signs[static_cast<size_t>(condition.relation)],
                     condition.right);
}

std::string to_string(const SizeSpace::Guard& guard) {
  const auto [least, most] = guard.range;
  if (least == most) return fmt::format("{} {} {}", guard.size, guard.excludes ? "!=" : "==", least);
  if (most >= SizeSpace::largest && least > -SizeSpace::largest)
    return fmt::format("{} >= {}", guard.size, least);
  if (least == Range::lowest) return fmt::format("{} <= {}", guard.size, most);
  return fmt::format("{} <= {} <= {}", least, guard.size, most);
}

}  // namespace rushlight::core
