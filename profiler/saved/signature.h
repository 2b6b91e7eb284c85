#pragma once

// Input signatures: descriptions of a call's inputs that a saved profile can hold, and from which a version
// can be compiled without the call.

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
  /// A frozen value is named by its identity in a running process, and by its path in a file.
  uint64_t identity = 0;
  std::optional<std::string> path{};
  /// The class of an object or a named tuple.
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

  /// A copy that is fit for a file. Paths replace identities. Values that may be the user's data are left
  /// out, unless they are among `assumed`: floats, strings, and the numbers in lists that are no tensor's
  /// size.
  InputSignature for_saving(const StatePaths& paths, std::span<const Value> assumed) const;

  /// Builds a sample call with this signature for the module `root`. Every frozen value in it comes from the
  /// module and none from the signature, so code compiled for it is correct behind its guards even if the
  /// profile is wrong. Fails if the signature is malformed.
  CallSample sample(const Value& root, const std::function<TypePtr(std::string_view)>& find_class,
                    Context& context, bool redraws_masks) const;
};

std::string to_string(const InputSignature& call);

}  // namespace rushlight::core
