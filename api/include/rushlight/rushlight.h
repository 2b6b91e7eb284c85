/* Rushlight's C interface. It needs C99. docs/c.md introduces it.
 *
 * - A function that can fail returns a status, and leaves its reason in rushlight_error_message().
 * - Results come through the last parameters. Each handle that does is the caller's to free, and is NULL
 * after a failure. Handles may be freed in any order and on any thread, and freeing NULL does nothing.
 * - No function takes over a handle that it is given.
 * - Paths and all other text are UTF-8.
 * - NULL is an error wherever it is not mentioned, except for an array of no elements.
 * - "Real-time" marks what neither allocates, waits nor calls the system once it is warm, unless it fails.
 *   docs/real-time.md has the conditions.
 */
#ifndef RUSHLIGHT_RUSHLIGHT_H
#define RUSHLIGHT_RUSHLIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

/** A loaded model and its state. Any thread may use it, and calls take turns. */
typedef struct rushlight_module rushlight_module;
/** One method of one module, which it keeps alive. */
typedef struct rushlight_method rushlight_method;
/** An argument, result or attribute: None, a number, a string, a tensor, a tuple, a list or a dict. */
typedef struct rushlight_value rushlight_value;
/** One call that was recorded for gradients. It keeps its module alive. */
typedef struct rushlight_recording rushlight_recording;

typedef int32_t rushlight_status;
enum {
  RUSHLIGHT_OK = 0,
  RUSHLIGHT_ERROR = 1,       /**< A refused model, a failed call or a misuse. The module stays usable. */
  RUSHLIGHT_UNSUPPORTED = 2, /**< An operator or feature that Rushlight lacks. */
  RUSHLIGHT_INTERRUPTED = 3
};

/** Numbered as in PyTorch. */
typedef int32_t rushlight_dtype;
enum {
  RUSHLIGHT_UINT8 = 0,
  RUSHLIGHT_INT8 = 1,
  RUSHLIGHT_INT16 = 2,
  RUSHLIGHT_INT32 = 3,
  RUSHLIGHT_INT64 = 4,
  RUSHLIGHT_FLOAT16 = 5,
  RUSHLIGHT_FLOAT32 = 6,
  RUSHLIGHT_FLOAT64 = 7,
  RUSHLIGHT_COMPLEX64 = 9,
  RUSHLIGHT_COMPLEX128 = 10,
  RUSHLIGHT_BOOL = 11,
  RUSHLIGHT_BFLOAT16 = 15,
  RUSHLIGHT_FLOAT8_E5M2 = 23,
  RUSHLIGHT_FLOAT8_E4M3FN = 24,
  RUSHLIGHT_UINT16 = 27,
  RUSHLIGHT_UINT32 = 28,
  RUSHLIGHT_UINT64 = 29 /**< For random keys only. */
};

/** A named tuple is a tuple, and so is an enum member: its name and its value. */
typedef int32_t rushlight_kind;
enum {
  RUSHLIGHT_KIND_NONE = 0,
  RUSHLIGHT_KIND_BOOL = 1,
  RUSHLIGHT_KIND_INT = 2,
  RUSHLIGHT_KIND_FLOAT = 3,
  RUSHLIGHT_KIND_DEVICE = 4,
  RUSHLIGHT_KIND_TENSOR = 5,
  RUSHLIGHT_KIND_STRING = 6,
  RUSHLIGHT_KIND_TUPLE = 7,
  RUSHLIGHT_KIND_LIST = 8,
  RUSHLIGHT_KIND_DICT = 9,
  RUSHLIGHT_KIND_OBJECT = 10,
  RUSHLIGHT_KIND_COMPLEX = 11
};

/** Flags for rushlight_tensor_borrow. */
enum {
  RUSHLIGHT_READ_ONLY = 0,
  RUSHLIGHT_WRITABLE = 1, /**< A model may write to it in place, and it may be an output. */
  RUSHLIGHT_CUDA = 2      /**< It is a GPU's memory, which must stay until each call's work has run. */
};

/** Such as "0.1.0". */
const char* rushlight_version(void);
/** Why this thread's last failure happened, in at most 4,095 bytes. Lasts until its next one. Real-time. */
const char* rushlight_error_message(void);

/* Modules */

/** Loads a TorchScript or torch.export archive, script source or IR text, known by its contents.
 *  `options` is NULL, or strings such as "seed=42" with a NULL after the last. docs/api.md lists them. */
rushlight_status rushlight_load(const char* path, const char* const* options, rushlight_module** module);
/** The bytes are not needed afterwards. */
rushlight_status rushlight_load_from_memory(const void* bytes, size_t size, const char* const* options,
                                            rushlight_module** module);
/** Shares the code and, until either side writes them, the weights. Has its own state and seed. */
rushlight_status rushlight_module_clone(const rushlight_module* module, rushlight_module** clone);
void rushlight_module_free(rushlight_module* module);

rushlight_status rushlight_module_method(const rushlight_module* module, const char* name,
                                         rushlight_method** method);
/** A list of strings. */
rushlight_status rushlight_module_method_names(const rushlight_module* module, rushlight_value** names);
/** A list of what the model mentions and Rushlight lacks. Only a call that reaches one fails. */
rushlight_status rushlight_module_missing_operators(const rushlight_module* module, rushlight_value** names);
/** A dict from name to contents, of what was saved with `_extra_files`. */
rushlight_status rushlight_module_extra_files(const rushlight_module* module, rushlight_value** files);

/** A dict of snapshots by dotted name: neither later calls nor writes to them affect the other side. */
rushlight_status rushlight_module_parameters(const rushlight_module* module, rushlight_value** parameters);
/** A snapshot of an attribute such as "encoder.0.weight". */
rushlight_status rushlight_module_get_attribute(const rushlight_module* module, const char* name,
                                                rushlight_value** value);
/** Checks the type and copies the data. */
rushlight_status rushlight_module_set_attribute(rushlight_module* module, const char* name,
                                                const rushlight_value* value);
/** Sets `training` in all submodules. */
rushlight_status rushlight_module_train(rushlight_module* module, bool on);

/** The position in the random stream, whose offset counts 32-bit words. Both are real-time. */
rushlight_status rushlight_module_get_rng_state(const rushlight_module* module, uint64_t* seed,
                                                uint64_t* offset);
rushlight_status rushlight_module_set_rng_state(rushlight_module* module, uint64_t seed, uint64_t offset);
/** Queues later calls on this cudaStream_t, which must outlive the module and its results. NULL is the
 * default stream. */
rushlight_status rushlight_module_set_cuda_stream(rushlight_module* module, void* stream);
/** A running total such as "optimized_calls". docs/api.md lists them. Real-time. */
rushlight_status rushlight_module_counter(const rushlight_module* module, const char* name, uint64_t* count);

/** Returns when nothing is being compiled for this module or its clones. */
rushlight_status rushlight_module_wait_for_compiler(const rushlight_module* module);
/** Writes what this module and its clones have learnt, for the option "profile". */
rushlight_status rushlight_module_save_profile(const rushlight_module* module, const char* path);
/** Writes a TorchScript archive with the present state. The file is replaced whole or not at all. */
rushlight_status rushlight_module_save(const rushlight_module* module, const char* path);
/** Makes the call in progress, if there is one, return RUSHLIGHT_INTERRUPTED. Real-time, and fit for a signal
 *  handler. */
rushlight_status rushlight_module_interrupt(rushlight_module* module);

/* Methods */

void rushlight_method_free(rushlight_method* method);
/** A string such as "forward(x: Tensor, sr: int = 16000) -> Tensor". */
rushlight_status rushlight_method_signature(const rushlight_method* method, rushlight_value** text);
/** IR text at the stage "source", "profiled", "optimized" or "backward", or the kernels' "assembly". */
rushlight_status rushlight_method_graph(const rushlight_method* method, const char* stage,
                                        rushlight_value** text);

/** Compiles now, so that the next call with such arguments is optimized. The module and the arguments stay as
 *  they are, but prints and custom operators run. */
rushlight_status rushlight_prepare(const rushlight_method* method, rushlight_value* const* arguments,
                                   size_t count);
/** Arguments that are left out at the end take their defaults. `result` may be NULL. Real-time. */
rushlight_status rushlight_call(const rushlight_method* method, rushlight_value* const* arguments,
                                size_t count, rushlight_value** result);
/** Copies each tensor of the result, in order, to an output on the host with the same dtype and sizes and any
 *  strides. If one does not fit, none is written, though the call has been made. Real-time. */
rushlight_status rushlight_call_into(const rushlight_method* method, rushlight_value* const* arguments,
                                     size_t count, rushlight_value* const* outputs, size_t output_count);

/* Gradients */

/** Calls the method, and records what is needed for gradients. `inputs` are the positions of the arguments
 * that want one; NULL stands for all floating-point tensors. `result` may be NULL. */
rushlight_status rushlight_vjp(const rushlight_method* method, rushlight_value* const* arguments,
                               size_t count, const int64_t* inputs, size_t input_count,
                               rushlight_value** result, rushlight_recording** recording);
/** Takes a tensor or None for each output, any number of times. Gives a list for the inputs, and a dict for
 * the parameters unless that is NULL. An item is None where no gradient flows. */
rushlight_status rushlight_backward(const rushlight_recording* recording, rushlight_value* const* gradients,
                                    size_t count, rushlight_value** of_inputs,
                                    rushlight_value** of_parameters);
void rushlight_recording_free(rushlight_recording* recording);

/* Making values. All are real-time, with strings of up to 15 bytes and dicts of up to 16 keys. */

rushlight_status rushlight_value_none(rushlight_value** value);
rushlight_status rushlight_value_bool(bool flag, rushlight_value** value);
rushlight_status rushlight_value_int(int64_t number, rushlight_value** value);
rushlight_status rushlight_value_float(double number, rushlight_value** value);
rushlight_status rushlight_value_string(const char* text, size_t size, rushlight_value** value);
rushlight_status rushlight_value_tuple(rushlight_value* const* items, size_t count, rushlight_value** value);
rushlight_status rushlight_value_list(rushlight_value* const* items, size_t count, rushlight_value** value);
rushlight_status rushlight_value_dict(rushlight_value* const* keys, rushlight_value* const* items,
                                      size_t count, rushlight_value** value);
void rushlight_value_free(rushlight_value* value);

/* Reading values. Each fails on a value of another kind. All but the last are real-time. */

rushlight_status rushlight_value_kind(const rushlight_value* value, rushlight_kind* kind);
rushlight_status rushlight_value_to_bool(const rushlight_value* value, bool* flag);
rushlight_status rushlight_value_to_int(const rushlight_value* value, int64_t* number);
/** Takes any real number. */
rushlight_status rushlight_value_to_double(const rushlight_value* value, double* number);
/** The text ends in a zero byte, may hold others, and lasts as long as the handle. `size` may be NULL. */
rushlight_status rushlight_value_to_string(const rushlight_value* value, const char** text, size_t* size);
/** The length of a tuple, list or dict. */
rushlight_status rushlight_value_size(const rushlight_value* value, size_t* size);
/** An item of a tuple or list, or a dict's value, by position. */
rushlight_status rushlight_value_item(const rushlight_value* value, size_t index, rushlight_value** item);
/** A dict's key by position. */
rushlight_status rushlight_value_key(const rushlight_value* value, size_t index, rushlight_value** key);
/** A dict's value by a key that is a string. Real-time for a key of up to 15 bytes. */
rushlight_status rushlight_value_at(const rushlight_value* value, const char* key, rushlight_value** item);
/** A string with what a script's `print` would show. */
rushlight_status rushlight_value_text(const rushlight_value* value, rushlight_value** text);

/* Tensors. Sizes, strides and capacities count elements. All but the first two are real-time. */

/** Owns its memory. A model that stores it shares it with the caller, as in PyTorch. */
rushlight_status rushlight_tensor_zeros(rushlight_dtype dtype, size_t rank, const int64_t* sizes,
                                        rushlight_value** tensor);
/** A row-major copy on the host that owns its memory. */
rushlight_status rushlight_tensor_clone(const rushlight_value* tensor, rushlight_value** clone);
/** Views the caller's memory, which must outlive the tensor and any result that is a view of it. A module
 * never keeps it past a call. NULL strides mean row-major. One tensor can serve any number of calls. */
rushlight_status rushlight_tensor_borrow(const void* data, rushlight_dtype dtype, size_t rank,
                                         const int64_t* sizes, const int64_t* strides, uint32_t flags,
                                         rushlight_value** tensor);
/** Marks an argument for a model that takes gradients with respect to it, and expects its caller to do so. */
rushlight_status rushlight_tensor_set_requires_grad(rushlight_value* tensor, bool on);

/** Any result may be NULL. The arrays last as long as the handle, unless a model reshapes the tensor in
 * place. */
rushlight_status rushlight_tensor_layout(const rushlight_value* tensor, rushlight_dtype* dtype, size_t* rank,
                                         const int64_t** sizes, const int64_t** strides);
/** Copies the elements to a buffer in row-major order. Fails, writing nothing, for another dtype or too small
 * a capacity. Waits for a GPU that holds them. */
rushlight_status rushlight_tensor_read(const rushlight_value* tensor, rushlight_dtype dtype, void* buffer,
                                       size_t capacity);
/** The same to a tensor on the host with the same dtype and sizes, and any strides. */
rushlight_status rushlight_tensor_copy_to(const rushlight_value* tensor, rushlight_value* destination);
/** The element at index zero, from which the strides lead to the others. Fails unless the tensor is on the
 * host with this dtype. For a view of a module's attribute, the pointer lasts until that module is next used.
 */
rushlight_status rushlight_tensor_data(const rushlight_value* tensor, rushlight_dtype dtype,
                                       const void** data);
/** The same, to write to. A weight that is reached this way is copied, and stops being compiled as a
 * constant. */
rushlight_status rushlight_tensor_mutable_data(rushlight_value* tensor, rushlight_dtype dtype, void** data);
/** The GPU that holds the elements and their address there, or -1 and NULL for a tensor on the host. */
rushlight_status rushlight_tensor_cuda_data(const rushlight_value* tensor, int* device, void** data);

/* Custom operators */

/** Gets one value for each argument in the schema, which it must neither free nor keep. It leaves in `result`
 * a handle for Rushlight to free (a tuple for several results), one of the arguments, or NULL for None. It
 * must not call the module that is calling it. Any status but RUSHLIGHT_OK fails that module's call with the
 *  thread's error message. */
typedef rushlight_status (*rushlight_operator)(void* context, rushlight_value* const* arguments, size_t count,
                                               rushlight_value** result);

/** Gives the models that are loaded from now on an operator, by a schema such as
 *  "lib::add_(Tensor(a!) total, Tensor x) -> ()". `context` is passed on, and may be anything. `derivatives`
 * is NULL, or strings such as "x=2 * grad * x" with a NULL after the last. `shape` is NULL, or a script
 * expression for tensors with the sizes and dtypes of the results: "empty_like(x)". */
rushlight_status rushlight_register_operator(const char* schema, rushlight_operator function, void* context,
                                             const char* const* derivatives, const char* shape);
/** Sets the thread's error message and returns RUSHLIGHT_ERROR, for an operator to return in turn. */
rushlight_status rushlight_fail(const char* message);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
