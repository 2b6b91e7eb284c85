#include "cuda/program.h"

#include <set>

namespace rushlight::core::cuda {

int64_t Program::count_commands(const int64_t* table) const {
  int64_t count = 0;
  for (const Repeat& repeat : repeats)
    count += std::clamp<int64_t>(repeat.count.in(table), 0, INT32_MAX) * std::ssize(repeat.stages);
  return count;
}

void Program::for_each_command(const int64_t* table, const std::function<void(const Command&)>& visit) const {
  SmallVector<uint64_t, 64> words;
  const auto command_of = [&](const Stage& stage, int64_t turn) -> Command {
    const int64_t blocks = stage.blocks.in(table);
    if (blocks > INT32_MAX)
      throw DeviceError(
          fmt::format("the work needs {} blocks of threads, more than a GPU can launch", blocks));
    if (blocks <= 0 && !stage.call) return {};
    const Variant& variant =
        stage.largest_index.in(table) <= largest_narrow_index ? stage.narrow : stage.wide;
    words.clear();
    for (const auto& [value, step] : variant.parameters)
      words.push_back(wrapping_add(value.in(table), turn * step.in(table)));
    if (stage.call) return {.call = &stage.call, .words = {words.data(), words.size()}};
    return {variant.module->function(), static_cast<uint32_t>(blocks), nullptr, {words.data(), words.size()}};
  };
  for (const Repeat& repeat : repeats) {
    for (int64_t turn = 0; turn < repeat.count.in(table); ++turn) {
      for (const Stage& stage : repeat.stages) visit(command_of(stage, turn));
    }
  }
}

void Program::load() const {
  for (const Repeat& repeat : repeats) {
    for (const Stage& stage : repeat.stages) {
      if (!stage.call) (stage.narrow.module ? stage.narrow : stage.wide).module->function();
    }
  }
}

std::string Program::listing() const {
  std::string text;
  std::set<const Module*> listed;
  for (const Repeat& repeat : repeats) {
    for (const Stage& stage : repeat.stages) {
      const Module* module = (stage.narrow.module ? stage.narrow : stage.wide).module.get();
      if (module == nullptr) text += "// A call of cuBLAS or cuDNN comes here.\n";
      if (module != nullptr && listed.insert(module).second) text += module->text();
    }
  }
  return text;
}

void launch(const Command& command, const Libraries& libraries, Stream stream) {
  if (command.call != nullptr) return (*command.call)(libraries, command.words, stream);
  if (command.blocks == 0) return;
  driver().launch(command.function, command.blocks, 1, 1, block_threads, 1, 1, 0, stream,
                  pointers_to(command.words).data(), nullptr);
}

void launch_each(const Program& program, const int64_t* table, const Libraries& libraries, Stream stream) {
  const auto visit = [&](const Command& command) { launch(command, libraries, stream); };
  program.for_each_command(table, std::cref(visit));
}

}  // namespace rushlight::core::cuda
