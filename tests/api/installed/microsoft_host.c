/* A host for Microsoft's ABI, which scripts/check-windows links without any C library. It exits with 0 if
 * generated code gave the right answer, and otherwise with the line that failed. */

#include <rushlight/rushlight.h>

__declspec(dllimport) __declspec(noreturn) void ExitProcess(unsigned status);
int _fltused; /* Microsoft's linker asks for this wherever there are floats. */

#define EXPECT(condition) ((condition) ? (void)0 : ExitProcess(__LINE__))
#define OK(status) EXPECT((status) == RUSHLIGHT_OK)

void start(void) {
  static const char script[] = "def f(x: Tensor): return (x * x).sum()";
  static const char* const options[] = {"background_compile=false", NULL};
  static const float numbers[] = {1, 2, 3};
  const int64_t size = 3;
  rushlight_module* module;
  rushlight_method* method;
  rushlight_value* argument;
  uint64_t launches;
  OK(rushlight_load_from_memory(script, sizeof script - 1, options, &module));
  OK(rushlight_module_method(module, "f", &method));
  OK(rushlight_tensor_borrow(numbers, RUSHLIGHT_FLOAT32, 1, &size, NULL, 0, &argument));
  for (int call = 0; call < 4; ++call) {
    rushlight_value* result;
    float sum;
    OK(rushlight_call(method, &argument, 1, &result));
    OK(rushlight_tensor_read(result, RUSHLIGHT_FLOAT32, &sum, 1));
    EXPECT(sum == 14);
    rushlight_value_free(result);
  }
  OK(rushlight_module_counter(module, "kernel_launches", &launches));
  EXPECT(launches > 0);
  /* An exception is thrown and caught inside the DLL. */
  EXPECT(rushlight_load("absent.pt", NULL, &module) != RUSHLIGHT_OK);
  /* The process must be able to end while the compiler's thread is at work. */
  OK(rushlight_load_from_memory(script, sizeof script - 1, NULL, &module));
  OK(rushlight_module_method(module, "f", &method));
  for (int call = 0; call < 3; ++call) {
    rushlight_value* result;
    OK(rushlight_call(method, &argument, 1, &result));
  }
  ExitProcess(0);
}
