#include "runtime/kernel/accelerator.h"

namespace rushlight::core {

void refuse_capture(std::string_view action) {
  throw DeviceError(fmt::format("this call cannot be captured in a CUDA graph, because it {}", action));
}

std::string Replay::summary() const {
  return fmt::format("launches={}{}", launch_count,
                     missing_library.empty() ? "" : fmt::format(", without=\"{}\"", missing_library));
}

std::string Replay::details() const {
  std::string text;
  for (const Task& task : tasks) {
    if (task.kind == Task::Kind::Native) text += task.native->summary() + "\n";
    if (task.kind == Task::Kind::Sweep)
      text += fmt::format("each of {} rows runs the next {}\n", task.count, task.launches.size());
    if (task.kind == Task::Kind::Loop) {
      text += fmt::format("each of {} trips runs the next {}\n",
                          task.trips_input ? "some" : to_string(task.count), task.launches.size());
    }
    for (const auto& launch : task.launches) text += launch->summary() + "\n" + launch->details();
  }
  return text;
}

}  // namespace rushlight::core
