#pragma once

#include "interpreter/bytecode.h"
#include "runtime/kernel/scalar/program.h"

namespace rushlight::core {

/// The payload of a prim::Loop that changes only numbers: machine code that runs whole trips instead of the
/// interpreter. The code has no side effects, so it can give up anywhere in a trip. The interpreter then
/// reruns that trip from its start, which is how errors get their message and stack.
class NativeLoop final : public Payload {
 public:
  /// Where a value lies while the code runs.
  struct Place {
    enum class Kind : uint8_t {
      Number,
      NumberOrNone,  ///< The next slot says whether it is present.
      Held,          ///< A value that stays in C++. The code only refers to it in requests.
      Constant,
    };
    Kind kind = Kind::Held;
    int32_t index = 0;
    Value::Tag tag = Value::Tag::None;  ///< The kind of number, if it is one.

    bool operator==(const Place&) const = default;
  };

  /// An operation for which the generated code calls back into C++.
  struct Request {
    enum class Kind : uint8_t { Operator, GetAttr, Unpack };
    Kind kind = Kind::Operator;
    const Operator* op = nullptr;
    size_t attribute = 0;
    std::vector<Place> inputs{}, outputs{};
  };

  /// The slots with a fixed meaning, which come first.
  enum Slot : int32_t {
    Activation,
    MayGoOn,  ///< The answer to the latest request.
    Trip,     ///< The index of the next trip, on entry and on return.
    MostTrips,
    HasEnded,
    FirstFree,
  };
  /// The request that asks whether the call has been interrupted.
  static constexpr int64_t poll = -1;

  NativeLoop();
  /// Null unless the node has one.
  static const NativeLoop* of(const Node& node) {
    return dynamic_cast<const NativeLoop*>(node.payload.get());
  }

  /// Generates the code. Other threads may run the loop meanwhile. If it fails, the loop stays interpreted.
  void compile(scalar::CodeGenerator& generator) noexcept;
  /// Null until it has been compiled.
  const CompiledKernel* code() const { return published_.load(std::memory_order_acquire); }

  /// Runs trips until the loop ends or the code gives up. Call it at the loop's head, with the condition and
  /// carried values below `top`. The site lists the trip counter's register, and then those of the free
  /// variables.
  void take_trips(const Site& site, Value* registers, Value* top, Context& context) const;

  std::string summary() const override { return code() != nullptr ? "native=1" : ""; }

  scalar::Program program;
  std::vector<Place> carried;
  std::vector<Place> free_variables;  ///< Excludes constants.
  std::vector<Request> requests;
  std::vector<Value> constants;
  int32_t slot_count = FirstFree;
  int32_t held_count = 0;

 private:
  std::shared_ptr<const CompiledKernel> code_;
  std::atomic<const CompiledKernel*> published_{nullptr};
};

}  // namespace rushlight::core
