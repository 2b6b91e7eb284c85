// Runs every C function that the header calls real-time.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "tests/api/allocation/counting_heap.h"
#include "tests/api/c_calls.h"

namespace rushlight::fixtures {
namespace {

rushlight_status count_calls(void* context, rushlight_value* const* arguments, size_t /*count*/,
                             rushlight_value** /*result*/) {
  void* total = nullptr;
  const rushlight_status status = rushlight_tensor_mutable_data(arguments[0], RUSHLIGHT_FLOAT32, &total);
  if (status == RUSHLIGHT_OK) *static_cast<float*>(total) = static_cast<float>(++*static_cast<int*>(context));
  return status;
}

int operator_calls = 0;

/// From now on, any system call but the one that ends this process kills it.
void forbid_system_calls() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  const sock_fprog program{std::size(rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    _exit(2);
}

class HotCallFromC : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    rushlight_register_operator("c::count_(Tensor(a!) total) -> ()", count_calls, &operator_calls, nullptr,
                                nullptr);
  }

  void SetUp() override {
    for (int call = 0; call < 6; ++call) ASSERT_TRUE(step()) << rushlight_error_message();
  }

  /// Says whether all went well.
  bool step() {
    const CValue x = c_borrow(input_);
    const CValue name(rushlight_value_string, "x", 1);
    const CValue none(rushlight_value_none);
    rushlight_value* const keys[] = {name};
    rushlight_value* const tensors[] = {x, x, x, x, x, x, x, x, x, x};
    const CValue gain(rushlight_value_float, 2.0);
    const CValue flag(rushlight_value_bool, true);
    const CValue count(rushlight_value_int, 3);
    rushlight_value* const settings[] = {gain, flag, count};
    const CValue result = c_call(
        nested_, {CValue(rushlight_value_dict, keys, tensors, 1), CValue(rushlight_value_list, tensors, 10),
                  CValue(rushlight_value_tuple, settings, 3), none});
    const CValue sum(rushlight_value_at, result, "sum");

    rushlight_kind kind = 0;
    size_t size = 0;
    const char* text = nullptr;
    double real = 0;
    int64_t integer = 0;
    bool truth = false;
    const void* data = nullptr;
    void* data_on_gpu = nullptr;
    int device = 0;
    uint64_t seed = 0;
    uint64_t offset = 0;
    const rushlight_status statuses[] = {
        rushlight_value_kind(CValue(rushlight_value_item, result, 0), &kind),
        rushlight_value_size(result, &size),
        rushlight_value_to_string(CValue(rushlight_value_key, result, 0), &text, nullptr),
        rushlight_value_to_double(gain, &real),
        rushlight_value_to_int(count, &integer),
        rushlight_value_to_bool(flag, &truth),
        rushlight_tensor_layout(sum, nullptr, &size, nullptr, nullptr),
        rushlight_tensor_data(sum, RUSHLIGHT_FLOAT32, &data),
        rushlight_tensor_cuda_data(sum, &device, &data_on_gpu),
        rushlight_tensor_set_requires_grad(x, false),
        rushlight_tensor_copy_to(x, c_borrow(output_)),
        c_call_into(flat_, {x, c_borrow(total_)}, {c_borrow(output_)}),
        rushlight_tensor_read(sum, RUSHLIGHT_FLOAT32, output_.data(), output_.size()),
        rushlight_module_get_rng_state(module_, &seed, &offset),
        rushlight_module_set_rng_state(module_, seed, offset + 4),
        rushlight_module_interrupt(module_),
        rushlight_module_counter(module_, "optimized_calls", &optimized_calls_)};
    return std::ranges::count(statuses, RUSHLIGHT_OK) == std::ssize(statuses) && output_[0] == 6 &&
           total_[0] == static_cast<float>(operator_calls);
  }

  std::vector<float> input_ = std::vector<float>(100, 1);
  std::vector<float> output_ = std::vector<float>(100);
  std::vector<float> total_{0};
  const CModule module_ = c_load(R"(
def nested(named: Dict[str, Tensor], xs: List[Tensor], settings: Tuple[float, bool, int], bias: Optional[Tensor]):
  return {"sum": named["x"] * settings[0] + xs[9] + settings[2]}

def flat(x, total):
  y = x + torch.rand_like(x)
  ops.c.count_(total)
  return y
)");
  const CMethod nested_ = c_method(module_, "nested");
  const CMethod flat_ = c_method(module_, "flat");
  uint64_t optimized_calls_ = 0;
};

TEST_F(HotCallFromC, AllocatesNothing) {
  const uint64_t optimized = optimized_calls_;
  const uint64_t requests = heap_requests();
  int good_steps = 0;
  for (int call = 0; call < 50; ++call) good_steps += step() ? 1 : 0;
  EXPECT_EQ(heap_requests(), requests);
  EXPECT_EQ(good_steps, 50);
  EXPECT_EQ(optimized_calls_ - optimized, 100);
}

TEST_F(HotCallFromC, MakesNoSystemCall) {
  if (prctl(PR_GET_SECCOMP) < 0) GTEST_SKIP() << "there is no seccomp here";
  const auto run_sealed = [&] {
    forbid_system_calls();
    bool is_right = true;
    for (int call = 0; call < 50; ++call) is_right = step() && is_right;
    _exit(is_right ? 0 : 1);
  };
  EXPECT_EXIT(run_sealed(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace rushlight::fixtures
