#pragma once

#include <optional>

#include "runtime/kernel/scalar/program.h"

namespace rushlight::core::scalar {

/// A bool, int or float of the script.
struct Number {
  Value::Tag tag = Value::Tag::None;
  Datum datum{};
  /// For a bool, a comparison in place of the datum. It is emitted at each use, so a branch can jump on it.
  std::optional<Test> test{};

  static Number of(const Value& constant);
  static Number integer(Datum datum) { return {Value::Tag::Int, datum}; }
  static Number real(Datum datum) { return {Value::Tag::Float, datum}; }
  static Number boolean(Test test) { return {Value::Tag::Bool, {}, test}; }
  bool is_real() const { return tag == Value::Tag::Float; }
  Test truth() const;
};

/// Folds a comparison of two constant words. Nothing for any other test.
std::optional<bool> outcome_of(const Test& test);

/// Appends steps to a program.
class Writer {
 public:
  Datum fresh(bool is_real) { return {is_real, program.register_count++}; }
  int64_t new_label() { return program.label_count++; }

  /// Each of these appends a step and returns its result.
  Datum apply(Action action, Datum a, Datum b = {});
  Datum select(const Test& test, Datum a, Datum b);
  Datum copy(Datum a, bool as_real);
  Datum load(int64_t slot, bool is_real);

  void assign(Datum target, Datum value) { add({Action::Move, target, value}); }
  void store(int64_t slot, Datum value) { add({.action = Action::Store, .a = value, .number = slot}); }
  void ask(int64_t request) { add({.action = Action::Ask, .number = request}); }
  void bind(int64_t label) { add({.action = Action::Label, .number = label}); }
  void jump(int64_t label) { add({.action = Action::Jump, .number = label}); }
  void jump_if(const Test& test, int64_t label) {
    add({.action = Action::JumpIf, .test = test, .number = label});
  }
  /// Jumps to `give_up` unless the test holds. The interpreter then runs this trip from its start.
  void require(const Test& test);

  Datum datum_of(const Number& number);
  Datum real_of(const Number& number);

  Program program;
  const int64_t give_up = new_label();

 private:
  Datum add(const Step& step) { return program.steps.emplace_back(step).result; }
};

}  // namespace rushlight::core::scalar
