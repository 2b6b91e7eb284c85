/* A plug-in whose operator gives the number that it was handed. */

#include <rushlight/rushlight.h>

static rushlight_status give(void* number, rushlight_value* const* arguments, size_t count,
                             rushlight_value** result) {
  (void)arguments, (void)count;
  return rushlight_value_int((intptr_t)number, result);
}

bool plugin_open(intptr_t number) {
  return rushlight_register_operator("plugin::number() -> int", give, (void*)number, NULL, NULL) ==
         RUSHLIGHT_OK;
}

/* Makes enough calls to start the compiler's thread. */
int64_t plugin_run(void) {
  const char script[] = "def f(): return int(torch.ones(8).sin().sum() * 0) + ops.plugin.number()";
  rushlight_module* module;
  rushlight_method* method;
  int64_t number = -1;
  rushlight_load_from_memory(script, sizeof script - 1, NULL, &module);
  rushlight_module_method(module, "f", &method);
  for (int call = 0; call < 3; ++call) {
    rushlight_value* result;
    rushlight_call(method, NULL, 0, &result);
    rushlight_value_to_int(result, &number);
    rushlight_value_free(result);
  }
  rushlight_method_free(method);
  rushlight_module_free(module);
  return number;
}
