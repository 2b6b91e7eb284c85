#include "cpu/machine_code.h"

namespace rushlight::core::cpu {
namespace {

/// asmjit is built without exceptions, so its first error is kept and raised afterwards.
struct FirstError final : asmjit::ErrorHandler {
  void handleError(asmjit::Error /*code*/, const char* text, asmjit::BaseEmitter* /*origin*/) override {
    if (message.empty()) message = text;
  }
  std::string message;
};

}  // namespace

std::shared_ptr<MachineCode> assemble(const std::shared_ptr<asmjit::JitRuntime>& runtime, VectorUnit unit,
                                      const std::function<void(Emitter&)>& emit, asmjit::Logger* logger) {
  FirstError error;
  asmjit::CodeHolder holder;
  holder.init(runtime->environment());
  holder.setErrorHandler(&error);
  holder.setLogger(logger);
  Emitter emitter(holder, unit);
  emit(emitter);
  emitter.finish();
  ensure(error.message.empty(), error.message);
  auto code = std::make_shared<MachineCode>(runtime);
  if (const asmjit::Error failure = runtime->add(&code->entry, &holder)) {
    fail("the system gives no executable memory ({})", asmjit::DebugUtils::errorAsString(failure));
  }
  code->size = holder.codeSize();
  return code;
}

std::string listing_of(const std::function<void(asmjit::Logger*)>& generate) {
  asmjit::StringLogger logger;
  logger.setIndentation(asmjit::FormatIndentationGroup::kCode, 2);
  generate(&logger);
  return logger.data();
}

}  // namespace rushlight::core::cpu
