// Makes the C interface brief to use in tests.
#pragma once

#include <gtest/gtest.h>
#include <rushlight/rushlight.h>

#include <memory>
#include <string>
#include <vector>

namespace rushlight::fixtures {

inline void free_handle(rushlight_module* handle) { rushlight_module_free(handle); }
inline void free_handle(rushlight_method* handle) { rushlight_method_free(handle); }
inline void free_handle(rushlight_value* handle) { rushlight_value_free(handle); }
inline void free_handle(rushlight_recording* handle) { rushlight_recording_free(handle); }

template <class T>
class Handle {
 public:
  Handle() = default;
  /// Takes the handle that the function gives through its last parameter.
  template <class Function, class... Ts>
  explicit Handle(Function* function, Ts&&... arguments) {
    if (function(arguments..., &handle_) != RUSHLIGHT_OK) throw std::runtime_error(rushlight_error_message());
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { free_handle(handle_); }

  operator T*() const { return handle_; }
  T** place() { return &handle_; }

 private:
  T* handle_ = nullptr;
};

using CValue = Handle<rushlight_value>;
using CModule = Handle<rushlight_module>;
using CMethod = Handle<rushlight_method>;

inline CModule c_load(const std::string& bytes, const char* option = nullptr) {
  const char* const options[] = {"background_compile=false", option, nullptr};
  return CModule(rushlight_load_from_memory, bytes.data(), bytes.size(), options);
}

inline CMethod c_method(const CModule& module, const char* name = "forward") {
  return CMethod(rushlight_module_method, module, name);
}

inline CValue c_borrow(std::vector<float>& elements, uint32_t flags = RUSHLIGHT_WRITABLE) {
  const auto size = static_cast<int64_t>(elements.size());
  return CValue(rushlight_tensor_borrow, elements.data(), RUSHLIGHT_FLOAT32, 1, &size, nullptr, flags);
}

inline CValue c_call(const CMethod& method, std::initializer_list<rushlight_value*> arguments) {
  return CValue(rushlight_call, method, arguments.begin(), arguments.size());
}

inline rushlight_status c_call_into(const CMethod& method, std::initializer_list<rushlight_value*> arguments,
                                    std::initializer_list<rushlight_value*> outputs) {
  return rushlight_call_into(method, arguments.begin(), arguments.size(), outputs.begin(), outputs.size());
}

inline std::string c_text(const CValue& value) {
  const CValue string(rushlight_value_text, value);
  const char* text = "";
  rushlight_value_to_string(string, &text, nullptr);
  return text;
}

}  // namespace rushlight::fixtures
