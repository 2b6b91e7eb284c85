#include "api/c/handles.h"

#include "api/library/bridge.h"

void* rushlight_value::operator new(size_t bytes) {
  return rushlight::in_thread_pool([&] { return rushlight::core::Pool::allocate(bytes); });
}

void rushlight_value::operator delete(void* block) noexcept { rushlight::core::Pool::release(block); }

namespace rushlight::c {

Values values_of(rushlight_value* const* handles, size_t count, std::string_view parameter) {
  return in_thread_pool([&] {
    Values values;
    for (const rushlight_value* handle : need_array(handles, count, parameter)) {
      if (handle == nullptr) reject_null(fmt::format("{}[{}]", parameter, values.size()));
      values.push_back(handle->value);
    }
    return values;
  });
}

}  // namespace rushlight::c

void rushlight_module_free(rushlight_module* module) { delete module; }
void rushlight_method_free(rushlight_method* method) { delete method; }
void rushlight_recording_free(rushlight_recording* recording) { delete recording; }
void rushlight_value_free(rushlight_value* value) { delete value; }
