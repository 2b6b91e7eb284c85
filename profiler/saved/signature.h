#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "autograd/tape.h"

namespace rushlight::core {

struct CallSample;
class StatePaths;

enum class TapeMode : uint8_t { Absent, Disabled, Enabled };

inline TapeMode tape_mode_of(const Context& context) {
  if (context.tape == nullptr) return TapeMode::Absent;
  return context.tape->is_enabled ? TapeMode::Enabled : TapeMode::Disabled;
}

/// What the compiler needs to know of a value, without any tensor's elements.
struct ValueSignature {
  Value::Tag tag = Value::Tag::None;
  /// A number, string or device. None where it has been left out.
  Value plain{};
  std::optional<Layout> layout{};
  int64_t offset = 0;
  Tape::State gradient = Tape::State::Constant;
  /// Something frozen goes by its identity while the process runs, and by its path in a file.
  uint64_t identity = 0;
  std::optional<std::string> path{};
  /// Of an object or a named tuple.
  std::string type_name{};
  /// A dict's keys or an object's attributes. A frozen object has only those that lead to something assigned.
  Values keys{};
  std::vector<ValueSignature> items{};
};

std::string to_string(const ValueSignature& signature);

struct InputSignature {
  std::vector<ValueSignature> inputs;
  TapeMode tape_mode = TapeMode::Absent;

  static InputSignature of(std::span<const Value> inputs, Context& context);

  /// Gives paths for identities, and leaves out the values that may be the user's data, unless they are among
  /// `assumed`: floats, strings, and the numbers in lists that are no tensor's size.
  InputSignature for_saving(const StatePaths& paths, std::span<const Value> assumed) const;

  /// A call like this one of the module `root`. All that is frozen in it is the module's own, so whatever the
  /// signature claims, code compiled for the sample is right behind its guards. Fails if the signature makes
  /// no sense.
  CallSample sample(const Value& root, const std::function<TypePtr(std::string_view)>& find_class,
                    Context& context, bool redraws_masks) const;
};

std::string to_string(const InputSignature& call);

}  // namespace rushlight::core
