#pragma once

#include "api/command/arguments.h"
#include "api/instance/instance.h"

namespace rushlight::core {

/// A model, its settings and a call of it, as the command line gives them.
struct CallRequest {
  std::string model;
  Options options;
  std::string method = "forward";
  std::vector<std::string> arguments;  ///< If empty, the archive's sample arguments are used.
  std::string profile_path;            ///< Where to save the profile, if anywhere.
};

/// A loaded model, ready to be called again and again with the same arguments.
class Invocation {
 public:
  explicit Invocation(const CallRequest& request, LoadExtras extras = {});

  /// Reads another set of arguments. Its random tensors differ from those of the sets before it.
  CallArguments parse(std::span<const std::string> texts);
  Value call() const { return call(arguments); }
  Value call(const CallArguments& given) const;
  /// Such as "forward(float32[8])".
  std::string text_of_call(const CallArguments& given) const;
  /// Waits for the compiler, and saves the profile if one was asked for.
  void finish() const;

  std::shared_ptr<Instance> instance;
  const Entry* entry;
  CallArguments arguments;
  double load_seconds;

 private:
  std::string profile_path_;
  std::mt19937_64 random_;
};

}  // namespace rushlight::core
