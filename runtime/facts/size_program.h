// How a graph with varying sizes learns them. The compiler has noted each call of a query, view or shape rule
// on which its work rests. For new sizes, those calls are made again, on tensors without elements. Their
// results give the derived sizes, or show that the graph does not fit.
#pragma once

#include <vector>

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// A number that is constant, or lies in a slot of the size table. A float goes by its bits.
struct Term {
  static constexpr int no_slot = -1;

  int64_t constant = 0;
  int slot = no_slot;
};

/// The form of a value, with its numbers as terms. It can make such a value, or check one and store its
/// numbers.
struct Pattern {
  enum class Kind : uint8_t {
    Fixed,    ///< Just `fixed`.
    Opaque,   ///< Cannot be made. Any numbers in it are those of its items.
    Number,   ///< One term.
    Tensor,   ///< Without elements: its sizes, its strides and, if the count is odd, its offset.
    Element,  ///< A tensor whose one element is known: the element's bits, and then its sizes and strides.
    Items,    ///< A list or plain tuple.
  };

  Kind kind = Kind::Fixed;
  Value::Tag tag = Value::Tag::None;
  DType dtype = DType::F32;
  Value fixed{};
  std::vector<Term> terms{};
  std::vector<Pattern> items{};

  /// With constant terms. A tensor's offset is left out unless it is asked for.
  static Pattern of(const Value& value, bool with_offsets);
  static Pattern of(const Layout& layout);
};

Value number_from_bits(Value::Tag tag, int64_t bits);

class SizeProgram {
 public:
  static constexpr int zero = 0;  ///< The slots that always hold these.
  static constexpr int one = 1;

  struct Call {
    const Operator* op;
    bool is_shape_rule;  ///< The result is then a tuple of the layouts.
    std::vector<Pattern> arguments;
    Pattern result;
  };

  SizeProgram();

  int new_slot() { return slot_count_++; }
  /// One for each input of the node.
  void add_source(Pattern source) { sources_.push_back(std::move(source)); }
  void add_call(Call call);
  /// These return the slot of their result: a * b * factor + c, and a rounded up to a multiple.
  int multiply_add(int a, int b, int64_t factor, int c);
  int round_up(int a, int64_t multiple);
  void require_equal(int a, int b) { steps_.push_back({Step::Kind::Equal, 0, a, b}); }
  void require_within(int a, int64_t least, int64_t most);

  size_t call_count() const { return calls_.size(); }

  /// Fills the context's size table. If the sources do not fit, returns what objects; else an empty text.
  std::string_view run(std::span<const Value* const> sources, Context& context) const;

  /// The slot that holds the bytes of the arena.
  int arena_size = zero;

 private:
  struct Step {
    enum class Kind : uint8_t { Call, MultiplyAdd, RoundUp, Equal, Within };
    Kind kind;
    int result = 0, a = 0, b = 0, c = 0;
    int64_t constant = 0, most = 0;
  };

  bool run(const Step& step, Context& context) const;
  bool run(const Call& call, Context& context) const;

  uint64_t identity_;
  int slot_count_ = 2;
  std::vector<Pattern> sources_;
  std::vector<Call> calls_;
  std::vector<Step> steps_;
};

}  // namespace rushlight::core
