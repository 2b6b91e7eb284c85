#include "runtime/kernel/accelerator.h"

namespace rushlight::core {

std::string Replay::summary() const { return fmt::format("launches={}", launches.size()); }

std::string Replay::details() const {
  std::string text;
  for (const auto& launch : launches) text += launch->summary() + "\n" + launch->details();
  return text;
}

}  // namespace rushlight::core
