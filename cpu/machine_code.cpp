#include "cpu/machine_code.h"

#include <atomic>

#include "runtime/support/system.h"

namespace rushlight::core::cpu {
namespace {

/// asmjit is built without exceptions, so its first error is kept and raised afterwards.
struct FirstError final : asmjit::ErrorHandler {
  void handleError(asmjit::Error /*code*/, const char* text, asmjit::BaseEmitter* /*origin*/) override {
    if (message.empty()) message = text;
  }
  std::string message;
};

/// If every function began at the start of its page, all would compete for the same sets of the caches.
size_t staggered_offset(size_t size) {
  constexpr size_t line = 64;
  constexpr size_t lines_between_starts = 23;
  static std::atomic<size_t> count{0};
  const size_t spare_lines = -size % page_size() / line;
  return count++ * lines_between_starts % (spare_lines + 1) * line;
}

std::shared_ptr<MachineCode> install(asmjit::CodeHolder& holder) {
  const auto check = [](asmjit::Error error) {
    ensure(error == asmjit::kErrorOk, "code could not be linked");
  };
  check(holder.flatten());
  check(holder.resolveUnresolvedLinks());
  auto code = std::make_shared<MachineCode>();
  const size_t room = holder.codeSize();
  const size_t offset = staggered_offset(room);
  code->pages = make_executable(offset + room, [&](std::byte* pages) {
    check(holder.relocateToBase(reinterpret_cast<uintptr_t>(pages + offset)));
    check(holder.copyFlattenedData(pages + offset, room));
  });
  code->entry = asmjit::ptr_as_func<KernelEntry>(code->pages.get() + offset);
  code->size = holder.codeSize();
  return code;
}

}  // namespace

std::shared_ptr<MachineCode> assemble(VectorUnit unit, const std::function<void(Emitter&)>& emit,
                                      asmjit::Logger* logger) {
  FirstError error;
  asmjit::CodeHolder holder;
  holder.init(asmjit::Environment::host());
  holder.setErrorHandler(&error);
  holder.setLogger(logger);
  Emitter emitter(holder, unit);
  emit(emitter);
  emitter.finish();
  ensure(error.message.empty(), error.message);
  return install(holder);
}

std::string listing_of(const std::function<void(asmjit::Logger*)>& generate) {
  asmjit::StringLogger logger;
  logger.setIndentation(asmjit::FormatIndentationGroup::kCode, 2);
  generate(&logger);
  return logger.data();
}

}  // namespace rushlight::core::cpu
