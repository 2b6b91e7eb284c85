/* A program written against version 0.1 of the C interface, which uses all of it. It must go on compiling and
 * passing as it is: add to it, and change nothing. */

#include <rushlight/rushlight.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "promised_prototypes.h"

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(status) EXPECT((status) == RUSHLIGHT_OK)

static void expect(bool holds, int line) {
  if (holds) return;
  fprintf(stderr, "promised.c:%d failed; the last error was: %s\n", line, rushlight_error_message());
  exit(1);
}

/* Frees the value. */
static bool prints_as(rushlight_value* value, const char* wanted) {
  rushlight_value* string;
  const char* text;
  size_t size;
  OK(rushlight_value_text(value, &string));
  OK(rushlight_value_to_string(string, &text, &size));
  const bool is_same = size == strlen(wanted) && strcmp(text, wanted) == 0;
  if (!is_same) fprintf(stderr, "got %s\n", text);
  rushlight_value_free(string);
  rushlight_value_free(value);
  return is_same;
}

static void free_values(rushlight_value* const* values, size_t count) {
  for (size_t i = 0; i < count; ++i) rushlight_value_free(values[i]);
}

static rushlight_module* load(const char* script) {
  const char* const options[] = {"seed=42", "background_compile=false", NULL};
  rushlight_module* module;
  OK(rushlight_load_from_memory(script, strlen(script), options, &module));
  return module;
}

static rushlight_method* load_forward(const char* script) {
  rushlight_module* module = load(script);
  rushlight_method* method;
  OK(rushlight_module_method(module, "forward", &method));
  rushlight_module_free(module);
  return method;
}

static void constants(void) {
  const int32_t in_order[] = {
      RUSHLIGHT_OK,          RUSHLIGHT_ERROR,       RUSHLIGHT_UNSUPPORTED, RUSHLIGHT_INTERRUPTED,
      RUSHLIGHT_READ_ONLY,   RUSHLIGHT_WRITABLE,    RUSHLIGHT_CUDA,        RUSHLIGHT_UINT8,
      RUSHLIGHT_INT8,        RUSHLIGHT_INT16,       RUSHLIGHT_INT32,       RUSHLIGHT_INT64,
      RUSHLIGHT_FLOAT16,     RUSHLIGHT_FLOAT32,     RUSHLIGHT_FLOAT64,     RUSHLIGHT_COMPLEX64,
      RUSHLIGHT_COMPLEX128,  RUSHLIGHT_BOOL,        RUSHLIGHT_BFLOAT16,    RUSHLIGHT_UINT64,
      RUSHLIGHT_UINT16,      RUSHLIGHT_UINT32,      RUSHLIGHT_FLOAT8_E5M2, RUSHLIGHT_FLOAT8_E4M3FN,
      RUSHLIGHT_KIND_NONE,   RUSHLIGHT_KIND_BOOL,   RUSHLIGHT_KIND_INT,    RUSHLIGHT_KIND_FLOAT,
      RUSHLIGHT_KIND_DEVICE, RUSHLIGHT_KIND_TENSOR, RUSHLIGHT_KIND_STRING, RUSHLIGHT_KIND_TUPLE,
      RUSHLIGHT_KIND_LIST,   RUSHLIGHT_KIND_DICT,   RUSHLIGHT_KIND_OBJECT, RUSHLIGHT_KIND_COMPLEX};
  const int32_t numbers[] = {0,  1,  2,  3,  0,  1,  2, 0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11,
                             15, 29, 27, 28, 23, 24, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  EXPECT(sizeof in_order == sizeof numbers && memcmp(in_order, numbers, sizeof numbers) == 0);
  EXPECT(strchr(rushlight_version(), '.') != NULL);
}

static void modules(void) {
  rushlight_module *module = load("def forward(x): return torch.no_such_thing(x)"), *other;
  rushlight_value* value;
  uint64_t seed, offset;
  OK(rushlight_module_method_names(module, &value));
  EXPECT(prints_as(value, "[forward]"));
  OK(rushlight_module_missing_operators(module, &value));
  EXPECT(prints_as(value, "[aten::no_such_thing]"));
  OK(rushlight_module_extra_files(module, &value));
  EXPECT(prints_as(value, "{}"));
  OK(rushlight_module_parameters(module, &value));
  EXPECT(rushlight_module_set_attribute(module, "absent", value) == RUSHLIGHT_ERROR);
  EXPECT(prints_as(value, "{}"));
  EXPECT(rushlight_module_get_attribute(module, "absent", &value) == RUSHLIGHT_ERROR && value == NULL);
  EXPECT(rushlight_module_set_cuda_stream(module, NULL) == RUSHLIGHT_ERROR);
  OK(rushlight_module_train(module, false));
  OK(rushlight_module_interrupt(module));
  OK(rushlight_module_wait_for_compiler(module));
  OK(rushlight_module_save_profile(module, "promised.profile"));
  EXPECT(remove("promised.profile") == 0);
  EXPECT(rushlight_module_save(module, "promised.pt") == RUSHLIGHT_UNSUPPORTED);

  OK(rushlight_module_clone(module, &other));
  OK(rushlight_module_set_rng_state(other, 7, 8));
  OK(rushlight_module_get_rng_state(other, &seed, &offset));
  EXPECT(seed == 7 && offset == 8);
  OK(rushlight_module_get_rng_state(module, &seed, &offset));
  EXPECT(seed == 42 && offset == 0);
  rushlight_module_free(other);
  rushlight_module_free(module);
  EXPECT(rushlight_load("absent.pt", NULL, &other) == RUSHLIGHT_ERROR && other == NULL);
  EXPECT(strstr(rushlight_error_message(), "absent.pt") != NULL);
}

static void nested_values(void) {
  rushlight_method* method = load_forward(
      "def f(d: Dict[str, List[int]], t: Tuple[bool, float], n: Optional[int]):\n"
      "  return {'all': (d['k'][0] + 1, not t[0], t[1] * 2, n)}\n");
  rushlight_value *parts[5], *arguments[3], *result, *all, *items[4];
  OK(rushlight_value_string("k", 1, &parts[0]));
  OK(rushlight_value_int(41, &parts[1]));
  OK(rushlight_value_list(&parts[1], 1, &parts[2]));
  OK(rushlight_value_bool(false, &parts[3]));
  OK(rushlight_value_float(0.25, &parts[4]));
  OK(rushlight_value_dict(&parts[0], &parts[2], 1, &arguments[0]));
  OK(rushlight_value_tuple(&parts[3], 2, &arguments[1]));
  OK(rushlight_value_none(&arguments[2]));
  free_values(parts, 5);
  OK(rushlight_call(method, arguments, 3, &result));

  size_t size;
  int64_t integer;
  bool flag;
  double real;
  rushlight_kind kind;
  OK(rushlight_value_key(result, 0, &all));
  EXPECT(prints_as(all, "all"));
  OK(rushlight_value_at(result, "all", &all));
  OK(rushlight_value_size(all, &size));
  EXPECT(size == 4);
  for (size_t i = 0; i < size; ++i) OK(rushlight_value_item(all, i, &items[i]));
  OK(rushlight_value_to_int(items[0], &integer));
  OK(rushlight_value_to_bool(items[1], &flag));
  OK(rushlight_value_to_double(items[2], &real));
  OK(rushlight_value_kind(items[3], &kind));
  EXPECT(integer == 42 && flag && real == 0.5 && kind == RUSHLIGHT_KIND_NONE);
  free_values(items, 4);
  free_values(arguments, 3);
  rushlight_value_free(all);
  rushlight_value_free(result);
  rushlight_method_free(method);
}

static void tensors(void) {
  rushlight_module* module = load("def forward(x: Tensor, gain: float = 2.0) -> Tensor: return x * gain");
  rushlight_method* method;
  const double columns[] = {1, 4, 2, 5, 3, 6};
  const int64_t sizes[] = {2, 3}, strides[] = {1, 2}, *got_sizes, *got_strides;
  rushlight_value *x, *y, *copy, *text;
  uint64_t optimized;
  OK(rushlight_module_method(module, "forward", &method));
  OK(rushlight_tensor_borrow(columns, RUSHLIGHT_FLOAT64, 2, sizes, strides, RUSHLIGHT_READ_ONLY, &x));
  OK(rushlight_tensor_zeros(RUSHLIGHT_FLOAT64, 2, sizes, &y));
  OK(rushlight_prepare(method, &x, 1));
  OK(rushlight_call_into(method, &x, 1, &y, 1));
  OK(rushlight_module_counter(module, "optimized_calls", &optimized));
  EXPECT(optimized == 1);
  OK(rushlight_method_signature(method, &text));
  EXPECT(prints_as(text, "forward(x: Tensor, gain: float = 2.0) -> Tensor"));
  OK(rushlight_method_graph(method, "source", &text));
  rushlight_value_free(text);

  rushlight_dtype dtype;
  size_t rank;
  double rows[6];
  const void* data;
  void* writable;
  int device;
  OK(rushlight_tensor_layout(y, &dtype, &rank, &got_sizes, &got_strides));
  EXPECT(dtype == RUSHLIGHT_FLOAT64 && rank == 2 && got_sizes[1] == 3 && got_strides[0] == 3);
  OK(rushlight_tensor_read(y, RUSHLIGHT_FLOAT64, rows, 6));
  for (int i = 0; i < 6; ++i) EXPECT(rows[i] == 2 * (i + 1));
  OK(rushlight_tensor_data(x, RUSHLIGHT_FLOAT64, &data));
  OK(rushlight_tensor_cuda_data(x, &device, &writable));
  EXPECT(data == columns && device == -1 && writable == NULL);
  OK(rushlight_tensor_clone(x, &copy));
  OK(rushlight_tensor_mutable_data(copy, RUSHLIGHT_FLOAT64, &writable));
  *(double*)writable = 7;
  OK(rushlight_tensor_copy_to(copy, y));
  OK(rushlight_tensor_read(y, RUSHLIGHT_FLOAT64, rows, 6));
  EXPECT(rows[0] == 7 && rows[1] == 2);
  OK(rushlight_tensor_set_requires_grad(copy, true));
  free_values((rushlight_value*[]){x, y, copy}, 3);
  rushlight_method_free(method);
  rushlight_module_free(module);
}

static rushlight_status square(void* calls, rushlight_value* const* arguments, size_t count,
                               rushlight_value** result) {
  float* element;
  void* data;
  if (count != 1) return rushlight_fail("square takes one tensor");
  ++*(int*)calls;
  OK(rushlight_tensor_clone(arguments[0], result));
  OK(rushlight_tensor_mutable_data(*result, RUSHLIGHT_FLOAT32, &data));
  element = data;
  *element *= *element;
  return RUSHLIGHT_OK;
}

static void operators_and_gradients(void) {
  static int calls;
  const char* const derivatives[] = {"x=2 * grad * x", NULL};
  OK(rushlight_register_operator("lib::square(Tensor x) -> Tensor", square, &calls, derivatives,
                                 "empty_like(x)"));
  rushlight_method* method = load_forward("def f(x, y): return ops.lib.square(x) * y");
  const float numbers[] = {3, 5};
  const int64_t first = 0;
  rushlight_value *arguments[2], *result, *of_inputs, *of_parameters;
  rushlight_recording* recording;
  for (int i = 0; i < 2; ++i)
    OK(rushlight_tensor_borrow(&numbers[i], RUSHLIGHT_FLOAT32, 0, NULL, NULL, RUSHLIGHT_READ_ONLY,
                               &arguments[i]));
  OK(rushlight_vjp(method, arguments, 2, &first, 1, &result, &recording));
  EXPECT(prints_as(result, "float32[] 45") && calls == 1);
  OK(rushlight_backward(recording, arguments, 1, &of_inputs, &of_parameters));
  EXPECT(prints_as(of_inputs, "[float32[] 90]") && prints_as(of_parameters, "{}"));
  rushlight_recording_free(recording);

  OK(rushlight_vjp(method, arguments, 2, NULL, 0, NULL, &recording));
  OK(rushlight_backward(recording, arguments, 1, &of_inputs, NULL));
  EXPECT(prints_as(of_inputs, "[float32[] 90, float32[] 27]"));
  rushlight_recording_free(recording);
  free_values(arguments, 2);
  rushlight_method_free(method);
}

int main(void) {
  constants();
  modules();
  nested_values();
  tensors();
  operators_and_gradients();
  return 0;
}
