#include "tests/cuda/stand_in/ptx/operands.h"

#include "tests/cuda/stand_in/ptx/forms.h"

namespace stand_in::ptx {

Slot Operands::register_for(Role role, Type type, Width width) {
  const std::string_view name = tokens_.take();
  const Scope::Register found = scope_.find_register(name);
  if (!suits(found.type, type, width))
    tokens_.reject(quoted(name) + " is a " + found.type.name() + " where a " + type.name() + " is needed");
  (role == Role::Source ? effects_.reads : effects_.writes).push_back(found.slot);
  return found.slot;
}

Slot Operands::source(Type type, Width width) {
  if (tokens_.at_number()) return scope_.constant(tokens_.literal(type));
  if (type != pred || !tokens_.accept("!")) return register_for(Role::Source, type, width);
  const Slot negated = scope_.fresh_slot();
  kernel_.code.push_back(
      {.run = find_form("not.pred")->run, .operands = {negated, register_for(Role::Source, pred)}});
  return negated;
}

Slot Operands::next_source(Type type) {
  tokens_.expect(",");
  return source(type);
}

Slot Operands::source_or_special(Type type, Width width) {
  const std::optional<Slot> special = Scope::find_special(tokens_.peek());
  if (!special) return source(type, width);
  const std::string_view name = tokens_.take();
  if (!suits(u32, type, width))
    tokens_.reject(quoted(name) + " is a .u32 where a " + type.name() + " is needed");
  return *special;
}

std::vector<Slot> Operands::vector(Role role, Type type, Width width) {
  std::vector<Slot> slots;
  std::optional<Type> first;
  bool has_floats = false, has_integers = false;
  tokens_.expect("{");
  do {
    if (role == Role::Destination && tokens_.accept("_")) {
      slots.push_back(sink);
    } else if (role == Role::Source && tokens_.at_number()) {
      (tokens_.at_float() ? has_floats : has_integers) = true;
      slots.push_back(source(type));
    } else {
      const std::string_view name = tokens_.peek();
      slots.push_back(register_for(role, type, width));
      const Type declared = scope_.find_register(name).type;
      if (!first) first = declared;
      if (declared.bits != first->bits) tokens_.reject("the registers of a vector differ in width");
      has_floats |= declared.kind == Type::Float;
      has_integers |= declared.is_integer();
    }
  } while (slots.size() < 4 && tokens_.accept(","));
  tokens_.expect("}");
  if (has_floats && has_integers) tokens_.reject("a vector mixes floats and integers");
  return slots;
}

// A negative one is written `+-4`.
int32_t Operands::displacement() {
  if (!tokens_.accept("+")) return 0;
  const auto offset = static_cast<int64_t>(tokens_.integer());
  if (!std::in_range<int32_t>(offset)) tokens_.reject("an address offset must fit 32 signed bits");
  return static_cast<int32_t>(offset);
}

std::optional<Slot> Operands::variable_address(Type type) {
  const Scope::Symbol* variable = scope_.find_variable(tokens_.peek());
  if (!variable) return std::nullopt;
  tokens_.take();
  if (type.bits < 32 || type.kind == Type::Float) tokens_.reject("an address is not a " + type.name());
  return scope_.constant(variable->address + displacement());
}

void Operands::address(Space space, Instruction& access) {
  tokens_.expect("[");
  const std::string_view base = tokens_.peek();
  if (const Scope::Symbol* variable = scope_.find_variable(base)) {
    tokens_.take();
    if (variable->space != space) tokens_.reject(quoted(base) + " is in another state space");
    access.operands[0] = scope_.constant(variable->address);
  } else {
    access.operands[0] = register_for(Role::Source, space == Space::Global ? u64 : u32, Width::OrWider);
  }
  access.offset = displacement();
  access.site = kernel_.site_count++;
  tokens_.expect("]");
}

}  // namespace stand_in::ptx
