#pragma once

#include <unordered_map>

#include "tests/cuda/stand_in/ptx/accesses.h"
#include "tests/cuda/stand_in/ptx/tokens.h"

namespace stand_in::ptx {

/// The names that a kernel declares, and the slots of the registers and literals that it uses.
class Scope {
 public:
  struct Register {
    Type type;
    Slot slot;
  };
  struct Symbol {
    Space space;
    uint32_t address;
  };

  Scope(Tokens& tokens, Kernel& kernel) : tokens_(tokens), kernel_(kernel) {}

  // These read what follows .reg, .param or .shared, up to the closing punctuation.
  void declare_registers();
  void declare_variable(Space space);

  /// Rejects a name that is not a declared register.
  Register find_register(std::string_view name);
  const Symbol* find_variable(std::string_view name) const;
  static std::optional<Slot> find_special(std::string_view name);

  Slot constant(uint64_t bits);
  Slot fresh_slot() { return kernel_.slot_count++; }

 private:
  /// The registers that `name<count>` declares.
  struct Family {
    Type type;
    uint64_t count;
  };

  const Family* family_of(std::string_view name) const;
  void check_is_new(std::string_view name) const;

  Tokens& tokens_;
  Kernel& kernel_;
  std::unordered_map<std::string_view, Family> families_;
  std::unordered_map<std::string_view, Register> registers_;
  std::unordered_map<std::string_view, Symbol> variables_;
  std::unordered_map<uint64_t, Slot> constants_;
};

}  // namespace stand_in::ptx
