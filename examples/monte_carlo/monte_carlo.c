/* Prices an option on any number of MPI ranks, with the same paths and the same answer to the last bit.
 *
 *   mpirun -n 4 monte_carlo option.py
 *
 * All ranks have one seed. A batch's place in the random stream follows from its number, so it does not
 * matter which rank simulates it.
 */

#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <rushlight/rushlight.h>
#include <stdio.h>

enum { seed = 42, batches = 64, batch_size = 2048, paths = batches * batch_size, steps = 64 };

/* A float32 normal takes one word of the stream. */
static const uint64_t words_per_batch = (uint64_t)batch_size * steps;

static void check(rushlight_status status) {
  if (status == RUSHLIGHT_OK) return;
  fprintf(stderr, "%s\n", rushlight_error_message());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Fills in this rank's share of the payoffs. */
static void simulate(const char* path, int rank, int ranks, float* payoffs) {
  rushlight_module* module;
  rushlight_method* forward;
  rushlight_value* arguments[2];
  check(rushlight_load(path, NULL, &module));
  check(rushlight_module_method(module, "forward", &forward));
  check(rushlight_value_int(batch_size, &arguments[0]));
  check(rushlight_value_int(steps, &arguments[1]));
  /* Draws are the same in every tier, but sums round differently. Now every batch runs the same code. */
  check(rushlight_prepare(forward, arguments, 2));

  for (int batch = rank * batches / ranks; batch < (rank + 1) * batches / ranks; ++batch) {
    rushlight_value* result;
    check(rushlight_module_set_rng_state(module, seed, batch * words_per_batch));
    check(rushlight_call(forward, arguments, 2, &result));
    check(rushlight_tensor_read(result, RUSHLIGHT_FLOAT32, payoffs + batch * batch_size, batch_size));
    rushlight_value_free(result);

    uint64_t same_seed, offset;
    check(rushlight_module_get_rng_state(module, &same_seed, &offset));
    if (offset != (batch + 1) * words_per_batch)
      check(rushlight_fail("the model does not keep to its slice"));
  }

  for (int i = 0; i < 2; ++i) rushlight_value_free(arguments[i]);
  rushlight_method_free(forward);
  rushlight_module_free(module);
}

/* FNV-1a. */
static uint64_t hash_of(const void* bytes, size_t size) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < size; ++i) hash = (hash ^ ((const unsigned char*)bytes)[i]) * 0x100000001b3;
  return hash;
}

static void report(const float* payoffs) {
  double sum = 0, squares = 0;
  for (int i = 0; i < paths; ++i) {
    sum += payoffs[i];
    squares += (double)payoffs[i] * payoffs[i];
  }
  const double mean = sum / paths;
  printf("price: %.6f +- %.6f\n", mean, sqrt((squares / paths - mean * mean) / paths));
  printf("hash of all %d payoffs: %016" PRIx64 "\n", paths, hash_of(payoffs, paths * sizeof(float)));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 2) check(rushlight_fail("usage: monte_carlo MODEL"));
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  static float own[paths], all[paths];
  simulate(argv[1], rank, ranks, own);
  /* Each payoff is zero on all ranks but one, so this sum is exact. */
  MPI_Reduce(own, all, paths, MPI_FLOAT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) report(all);
  return MPI_Finalize();
}
