/* Streams mono float32 samples from standard input through a model to standard output, block by block.
 *
 *   sox in.wav -t f32 -c 1 -r 48k - | audio amplifier.py | sox -t f32 -c 1 -r 48k - out.wav
 */

#include <inttypes.h>
#include <rushlight/rushlight.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { block_size = 128, memory_size = 31 };

typedef struct {
  float samples[block_size];
  float memory[memory_size];
  rushlight_module* module;
  rushlight_method* forward;
  rushlight_value* arguments[3]; /* The samples, the memory and the drive. */
} Effect;

static void check(rushlight_status status) {
  if (status == RUSHLIGHT_OK) return;
  fprintf(stderr, "%s\n", rushlight_error_message());
  exit(1);
}

static rushlight_value* lend(float* elements, int64_t count) {
  rushlight_value* tensor;
  check(rushlight_tensor_borrow(elements, RUSHLIGHT_FLOAT32, 1, &count, NULL, RUSHLIGHT_WRITABLE, &tensor));
  return tensor;
}

/* What an audio callback would do. The two results replace the first two arguments. */
static rushlight_status process(Effect* effect) {
  return rushlight_call_into(effect->forward, effect->arguments, 3, effect->arguments, 2);
}

/* Everything that allocates or compiles happens here. The effect starts out silent, and stays so. */
static void open_effect(Effect* effect, const char* path) {
  check(rushlight_load(path, NULL, &effect->module));
  check(rushlight_module_method(effect->module, "forward", &effect->forward));
  effect->arguments[0] = lend(effect->samples, block_size);
  effect->arguments[1] = lend(effect->memory, memory_size);
  check(rushlight_value_float(4.0, &effect->arguments[2]));
  check(rushlight_prepare(effect->forward, effect->arguments, 3));
  for (int call = 0; call < 2; ++call) check(process(effect));
}

static void close_effect(Effect* effect) {
  for (int i = 0; i < 3; ++i) rushlight_value_free(effect->arguments[i]);
  rushlight_method_free(effect->forward);
  rushlight_module_free(effect->module);
}

static uint64_t counter(const Effect* effect, const char* name) {
  uint64_t count;
  check(rushlight_module_counter(effect->module, name, &count));
  return count;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: audio MODEL <in.f32 >out.f32\n");
    return 2;
  }
  static Effect effect;
  open_effect(&effect, argv[1]);
  const uint64_t optimized = counter(&effect, "optimized_calls");
  const uint64_t allocations = counter(&effect, "allocations");

  int blocks = 0;
  for (size_t count; (count = fread(effect.samples, sizeof(float), block_size, stdin)) > 0; ++blocks) {
    /* A short block is padded, since another size would need another version of the code. */
    memset(effect.samples + count, 0, (block_size - count) * sizeof(float));
    check(process(&effect));
    if (fwrite(effect.samples, sizeof(float), count, stdout) != count) break;
  }

  fprintf(stderr, "%" PRIu64 " of %d blocks optimized, %" PRIu64 " allocations\n",
          counter(&effect, "optimized_calls") - optimized, blocks,
          counter(&effect, "allocations") - allocations);
  close_effect(&effect);
  return ferror(stdin) || ferror(stdout) || fflush(stdout) != 0;
}
