#include "api/c/handles.h"
#include "api/c/options.h"
#include "api/instance/instance.h"

using namespace rushlight;
using namespace rushlight::c;

namespace {

const Module& module_of(const rushlight_module* handle) { return need(handle, "module").module; }
Module& module_of(rushlight_module* handle) { return need(handle, "module").module; }

Value list_of(const std::vector<std::string>& names) {
  return Value::list(std::vector<Value>(names.begin(), names.end()));
}

}  // namespace

rushlight_status rushlight_load(const char* path, const char* const* options, rushlight_module** module) {
  return give_handle(
      module, [&] { return Module::load(std::string(need_text(path, "path")), parse_options(options)); });
}

rushlight_status rushlight_load_from_memory(const void* bytes, size_t size, const char* const* options,
                                            rushlight_module** module) {
  return give_handle(module, [&] { return Module::load_from_memory(bytes, size, parse_options(options)); });
}

rushlight_status rushlight_module_clone(const rushlight_module* module, rushlight_module** clone) {
  return give_handle(clone, [&] { return module_of(module).clone(); });
}

rushlight_status rushlight_module_method(const rushlight_module* module, const char* name,
                                         rushlight_method** method) {
  return give_handle(method, [&] { return module_of(module).method(need_text(name, "name")); });
}

rushlight_status rushlight_module_method_names(const rushlight_module* module, rushlight_value** names) {
  return give_handle(names, [&] { return list_of(module_of(module).method_names()); });
}

rushlight_status rushlight_module_missing_operators(const rushlight_module* module, rushlight_value** names) {
  return give_handle(names, [&] { return list_of(module_of(module).missing_operators()); });
}

rushlight_status rushlight_module_extra_files(const rushlight_module* module, rushlight_value** files) {
  return give_handle(files, [&] { return dict_of(module_of(module).extra_files()); });
}

rushlight_status rushlight_module_parameters(const rushlight_module* module, rushlight_value** parameters) {
  return give_handle(parameters, [&] { return dict_of(module_of(module).parameters()); });
}

rushlight_status rushlight_module_get_attribute(const rushlight_module* module, const char* name,
                                                rushlight_value** value) {
  return give_handle(value, [&] { return module_of(module).get_attribute(need_text(name, "name")); });
}

rushlight_status rushlight_module_set_attribute(rushlight_module* module, const char* name,
                                                const rushlight_value* value) {
  return guarded([&] { module_of(module).set_attribute(need_text(name, "name"), value_of(value)); });
}

rushlight_status rushlight_module_train(rushlight_module* module, bool on) {
  return guarded([&] { module_of(module).train(on); });
}

rushlight_status rushlight_module_get_rng_state(const rushlight_module* module, uint64_t* seed,
                                                uint64_t* offset) {
  return guarded([&] {
    const RngState state = module_of(module).rng_state();
    need(seed, "seed") = state.seed;
    need(offset, "offset") = state.offset;
  });
}

rushlight_status rushlight_module_set_rng_state(rushlight_module* module, uint64_t seed, uint64_t offset) {
  return guarded([&] { module_of(module).set_rng_state({seed, offset}); });
}

rushlight_status rushlight_module_set_cuda_stream(rushlight_module* module, void* stream) {
  return guarded([&] { module_of(module).set_cuda_stream(stream); });
}

rushlight_status rushlight_module_counter(const rushlight_module* module, const char* name, uint64_t* count) {
  return guarded([&] {
    const std::string_view wanted = need_text(name, "name");
    for (const auto& [known, counter] : core::stats_by_name) {
      if (known != wanted) continue;
      const core::AllStats stats{module_of(module).stats(), module_of(module).compiled_calls()};
      need(count, "count") = stats.*counter;
      return;
    }
    core::fail("there is no counter '{}'", wanted);
  });
}

rushlight_status rushlight_module_wait_for_compiler(const rushlight_module* module) {
  return guarded([&] { module_of(module).wait_for_compiler(); });
}

rushlight_status rushlight_module_save_profile(const rushlight_module* module, const char* path) {
  return guarded([&] { module_of(module).save_profile(std::string(need_text(path, "path"))); });
}

rushlight_status rushlight_module_save(const rushlight_module* module, const char* path) {
  return guarded([&] { module_of(module).save(std::string(need_text(path, "path"))); });
}

rushlight_status rushlight_module_interrupt(rushlight_module* module) {
  return guarded([&] { module_of(module).interrupt(); });
}
