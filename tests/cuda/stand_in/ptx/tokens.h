#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/cuda/stand_in/ptx/types.h"

namespace stand_in::ptx {

/// Refuses the module as invalid PTX.
[[noreturn]] void reject(uint32_t line, const std::string& why);

std::string quoted(std::string_view token);

/// Reads words (names, numbers, directives, and opcodes with their modifiers), strings and punctuation.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  /// Empty at the end.
  std::string_view peek() const { return next_; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  bool at_number() const;
  bool at_float() const;
  /// Negative numbers come as two's complement.
  uint64_t integer();
  /// An integer from 1 to `limit`.
  uint32_t count(uint32_t limit);
  /// A literal as the bits of a `type`.
  uint64_t literal(Type type);
  std::string_view identifier();
  Type type();

  /// The line of the token last taken.
  uint32_t line() const { return line_; }
  [[noreturn]] void reject(const std::string& why) const { ptx::reject(line_, why); }

 private:
  void skip_blanks();
  uint64_t number(std::string_view token, std::string_view digits, int base) const;

  std::string_view rest_;
  std::string_view next_;
  uint32_t line_ = 1;
  uint32_t next_line_ = 1;
};

}  // namespace stand_in::ptx
