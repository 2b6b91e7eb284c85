#include "tests/cuda/stand_in/ptx/scope.h"

#include <bit>
#include <charconv>

namespace stand_in::ptx {
namespace {

constexpr uint32_t max_parameter_bytes = 4096;
constexpr uint32_t variable_spacing = 1 << 18;

}  // namespace

void Scope::declare_registers() {
  const Type type = tokens_.type();
  do {
    const std::string_view name = tokens_.identifier();
    if (tokens_.accept("<")) {
      if (!families_.emplace(name, Family{type, tokens_.integer()}).second)
        tokens_.reject(quoted(name) + " is declared twice");
      tokens_.expect(">");
    } else {
      check_is_new(name);
      registers_.emplace(name, Register{type, fresh_slot()});
    }
  } while (tokens_.accept(","));
}

void Scope::declare_variable(Space space) {
  const bool is_shared = space == Space::Shared;
  const uint32_t limit = is_shared ? max_shared_bytes : max_parameter_bytes;
  uint32_t alignment = tokens_.accept(".align") ? tokens_.count(1024) : 0;
  const Type type = tokens_.type();
  if (type == pred) tokens_.reject("only a register can be a predicate");
  if (alignment == 0) alignment = type.bytes();
  if (!std::has_single_bit(alignment)) tokens_.reject("an alignment must be a power of two");
  const std::string_view name = tokens_.identifier();
  check_is_new(name);
  uint32_t size = type.bytes();
  if (tokens_.accept("[")) {
    size *= tokens_.count(limit);
    tokens_.expect("]");
  }

  StateSpace& storage = is_shared ? kernel_.shared : kernel_.parameters;
  const uint32_t offset = (storage.size + alignment - 1) / alignment * alignment;
  storage.size = offset + size;
  if (storage.size > limit) {
    tokens_.reject(std::string(is_shared ? "shared variables" : "parameters") + " take more than " +
                   std::to_string(limit) + " bytes");
  }
  // It is aligned as declared and no better.
  const uint32_t address = (variables_.size() + 1) * variable_spacing + alignment;
  storage.variables.push_back({address, size, offset});
  variables_.emplace(name, Symbol{space, address});
}

void Scope::check_is_new(std::string_view name) const {
  if (registers_.contains(name) || variables_.contains(name) || family_of(name))
    tokens_.reject(quoted(name) + " is declared twice");
}

const Scope::Family* Scope::family_of(std::string_view name) const {
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  const auto family = families_.find(name.substr(0, stem));
  if (family == families_.end()) return nullptr;
  uint64_t index = 0;
  if (std::from_chars(name.begin() + stem, name.end(), index).ec != std::errc()) return nullptr;
  const bool is_padded = name[stem] == '0' && name.size() > stem + 1;
  return index < family->second.count && !is_padded ? &family->second : nullptr;
}

Scope::Register Scope::find_register(std::string_view name) {
  if (const auto found = registers_.find(name); found != registers_.end()) return found->second;
  const Family* family = family_of(name);
  if (!family) tokens_.reject(quoted(name) + " is not a declared register");
  return registers_.emplace(name, Register{family->type, fresh_slot()}).first->second;
}

const Scope::Symbol* Scope::find_variable(std::string_view name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

std::optional<Slot> Scope::find_special(std::string_view name) {
  static constexpr std::string_view names[] = {"%tid.x",    "%tid.y",    "%tid.z",   "%ntid.x",  "%ntid.y",
                                               "%ntid.z",   "%ctaid.x",  "%ctaid.y", "%ctaid.z", "%nctaid.x",
                                               "%nctaid.y", "%nctaid.z", "%laneid"};
  for (Slot slot = tid; slot <= laneid; ++slot) {
    if (name == names[slot]) return slot;
  }
  return std::nullopt;
}

Slot Scope::constant(uint64_t bits) {
  const auto [entry, is_new] = constants_.emplace(bits, kernel_.slot_count);
  if (is_new) kernel_.constants.push_back({fresh_slot(), bits});
  return entry->second;
}

}  // namespace stand_in::ptx
