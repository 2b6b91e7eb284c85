// State and failures in the C interface. installed/promised.c makes the plain use of every function.

#include <gmock/gmock.h>

#include <thread>

#include "tests/api/c_calls.h"
#include "tests/api/models.h"

namespace rushlight::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

testing::AssertionResult fails(rushlight_status status, std::string_view part,
                               rushlight_status wanted = RUSHLIGHT_ERROR) {
  const std::string message = rushlight_error_message();
  if (status == wanted && message.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ", message: " << message;
}

/// Calls the function with a null for each of its parameters, or a 1 for each number.
template <class... Ts>
testing::AssertionResult refuses_nulls(rushlight_status (*function)(Ts...)) {
  rushlight_fail("no message was left");
  const auto null = []<class T>(T* /*type*/) {
    if constexpr (std::is_pointer_v<T>) {
      return nullptr;
    } else {
      return T{1};
    }
  };
  return fails(function(null(static_cast<Ts*>(nullptr))...), "must not be NULL");
}

TEST(CInterface, EveryFunctionRefusesNulls) {
  const auto check = [](auto... functions) {
    int place = 0;
    for (const auto& outcome : {refuses_nulls(functions)...}) EXPECT_TRUE(outcome) << "function " << place++;
  };
  check(rushlight_load, rushlight_load_from_memory, rushlight_module_clone, rushlight_module_method,
        rushlight_module_method_names, rushlight_module_missing_operators, rushlight_module_extra_files,
        rushlight_module_parameters, rushlight_module_get_attribute, rushlight_module_set_attribute,
        rushlight_module_train, rushlight_module_get_rng_state, rushlight_module_set_rng_state,
        rushlight_module_set_cuda_stream, rushlight_module_counter, rushlight_module_wait_for_compiler,
        rushlight_module_save_profile, rushlight_module_interrupt, rushlight_method_signature,
        rushlight_method_graph, rushlight_prepare, rushlight_call, rushlight_call_into, rushlight_vjp,
        rushlight_backward, rushlight_value_none, rushlight_value_bool, rushlight_value_int,
        rushlight_value_float, rushlight_value_string, rushlight_value_tuple, rushlight_value_list,
        rushlight_value_dict, rushlight_value_kind, rushlight_value_to_bool, rushlight_value_to_int,
        rushlight_value_to_double, rushlight_value_to_string, rushlight_value_size, rushlight_value_item,
        rushlight_value_key, rushlight_value_at, rushlight_value_text, rushlight_tensor_zeros,
        rushlight_tensor_clone, rushlight_tensor_borrow, rushlight_tensor_set_requires_grad,
        rushlight_tensor_layout, rushlight_tensor_read, rushlight_tensor_copy_to, rushlight_tensor_data,
        rushlight_tensor_mutable_data, rushlight_tensor_cuda_data, rushlight_register_operator,
        rushlight_fail);
}

TEST(CInterface, NamesTheNullAndGivesNoHandle) {
  const CMethod method = c_method(c_load("def f(a: int, b: int): return a + b"));
  const CValue one(rushlight_value_int, 1);
  rushlight_value* const arguments[] = {one, nullptr};
  rushlight_value* result = one;
  EXPECT_TRUE(fails(rushlight_call(method, arguments, 2, &result), "`arguments[1]` must not be NULL"));
  EXPECT_EQ(result, nullptr);
  EXPECT_TRUE(fails(rushlight_call(nullptr, arguments, 1, &result), "`method` must not be NULL"));
  EXPECT_TRUE(fails(rushlight_module_parameters(nullptr, &result), "`module` must not be NULL"));
  EXPECT_TRUE(fails(rushlight_tensor_clone(nullptr, &result), "`tensor` must not be NULL"));
  EXPECT_EQ(c_text(c_call(method, {one, one})), "2");
}

TEST(CInterface, ReadsAndWritesAModulesState) {
  const CModule module = c_load(stateful_model());
  const CModule clone(rushlight_module_clone, module);
  EXPECT_EQ(c_text(CValue(rushlight_value_at, CValue(rushlight_module_extra_files, module), "rate")),
            "16000");
  EXPECT_EQ(c_text(CValue(rushlight_value_at, CValue(rushlight_module_parameters, module), "weight")),
            "float32[2] [2, 3]");

  Floats elements{5, 7};
  const CValue x = c_borrow(elements);
  ASSERT_EQ(rushlight_module_set_attribute(module, "weight", x), RUSHLIGHT_OK);
  ASSERT_EQ(rushlight_module_train(module, true), RUSHLIGHT_OK);
  EXPECT_EQ(c_text(CValue(rushlight_module_get_attribute, module, "inner.training")), "True");
  EXPECT_EQ(c_text(c_call(c_method(module), {x})), "float32[2] [-25, -49]");
  EXPECT_EQ(c_text(c_call(c_method(clone), {x})), "float32[2] [10, 21]");
  EXPECT_TRUE(fails(rushlight_module_set_attribute(module, "inner.gain", x), "gain"));
}

TEST(CInterface, CountsCompiledCalls) {
  const CModule module = c_load("def f(x): return x * 2");
  Floats elements{5, 7};
  for (int call = 0; call < 5; ++call) c_call(c_method(module), {c_borrow(elements)});
  uint64_t count = 0;
  ASSERT_EQ(rushlight_module_counter(module, "compiled_calls", &count), RUSHLIGHT_OK);
  EXPECT_EQ(count, 3);
}

TEST(CInterface, RefusesABufferThatDoesNotFit) {
  Floats elements{1, 2, 3};
  const CValue tensor = c_borrow(elements);
  Floats buffer{9, 9, 9};
  EXPECT_TRUE(fails(rushlight_tensor_read(tensor, RUSHLIGHT_FLOAT32, buffer.data(), 2),
                    "a float32[3] does not fit in a buffer of 2 float32 elements"));
  EXPECT_TRUE(fails(rushlight_tensor_read(tensor, RUSHLIGHT_INT32, buffer.data(), 3), "3 int32 elements"));
  EXPECT_TRUE(fails(rushlight_tensor_read(tensor, RUSHLIGHT_FLOAT32, nullptr, 3), "null pointer"));
  EXPECT_NE(rushlight_tensor_read(tensor, 256 + RUSHLIGHT_FLOAT32, buffer.data(), 3), RUSHLIGHT_OK);
  EXPECT_THAT(buffer, ElementsAre(9, 9, 9));

  const void* data = nullptr;
  EXPECT_TRUE(fails(rushlight_tensor_data(tensor, RUSHLIGHT_FLOAT64, &data), "was read as float64"));
  EXPECT_TRUE(fails(rushlight_tensor_data(CValue(rushlight_value_int, 1), RUSHLIGHT_INT64, &data), "tensor"));
}

TEST(CInterface, WritesAllOutputsOrNone) {
  const CMethod method = c_method(c_load("def f(x): return x + 1, [None, x * 2]"));
  Floats input{1, 2}, first{9, 9}, second{9, 9}, small{9};
  const CValue x = c_borrow(input);
  const int64_t two = 2;
  EXPECT_TRUE(fails(c_call_into(method, {x}, {c_borrow(first)}), "has 2 tensors, but 1 outputs"));
  EXPECT_TRUE(fails(c_call_into(method, {x}, {c_borrow(first), c_borrow(small)}),
                    "output 1 is float32[1], but it must be float32[2]"));
  EXPECT_TRUE(fails(
      c_call_into(method, {x}, {c_borrow(first), CValue(rushlight_tensor_zeros, RUSHLIGHT_INT32, 1, &two)}),
      "output 1 is int32[2]"));
  EXPECT_TRUE(
      fails(c_call_into(method, {x}, {c_borrow(first), c_borrow(second, RUSHLIGHT_READ_ONLY)}), "read-only"));
  EXPECT_TRUE(fails(c_call_into(c_method(c_load("def f(x): return x * 2, 3")), {x}, {c_borrow(first)}),
                    "only tensors"));
  EXPECT_THAT(first, ElementsAre(9, 9));

  EXPECT_EQ(c_call_into(method, {x}, {c_borrow(first), c_borrow(second)}), RUSHLIGHT_OK);
  EXPECT_THAT(first, ElementsAre(2, 3));
  EXPECT_THAT(second, ElementsAre(2, 4));
}

TEST(CInterface, AnOutputMayBeAnArgumentThatIsAlsoReturned) {
  const CMethod method = c_method(c_load("def f(a, b): return a + b, a"));
  Floats a{1}, b{1};
  for (int call = 0; call < 6; ++call)
    ASSERT_EQ(c_call_into(method, {c_borrow(a), c_borrow(b)}, {c_borrow(a), c_borrow(b)}), RUSHLIGHT_OK);
  EXPECT_EQ(a[0], 21);
  EXPECT_EQ(b[0], 13);
}

TEST(CInterface, OnlyWritableMemoryIsWritten) {
  const CMethod method = c_method(c_load("def f(x): return x.add_(1)"));
  Floats elements{1};
  EXPECT_THROW(c_call(method, {c_borrow(elements, RUSHLIGHT_READ_ONLY)}), std::runtime_error);
  EXPECT_THAT([&] { c_borrow(elements, 4); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("flags")));
  c_call(method, {c_borrow(elements)});
  EXPECT_THAT(elements, ElementsAre(2));
}

TEST(CInterface, ChecksOptions) {
  const auto load_with = [](const char* option) {
    const std::string script = "def f(): return 1";
    const char* const options[] = {option, nullptr};
    return rushlight_load_from_memory(script.data(), script.size(), options, CModule().place());
  };
  for (const char* option :
       {"max_versions=2", "guard_failure_rate=0.5", "seed=18446744073709551615", "disable_passes="})
    EXPECT_EQ(load_with(option), RUSHLIGHT_OK) << rushlight_error_message();
  EXPECT_TRUE(fails(load_with("seed"), "expected name=value"));
  EXPECT_TRUE(fails(load_with("sead=1"), "no option 'sead'"));
  EXPECT_TRUE(fails(load_with("seed=-1"), "seed cannot be '-1'"));
  EXPECT_TRUE(fails(load_with("threads=2x"), "threads cannot be '2x'"));
  EXPECT_TRUE(fails(load_with("deterministic=yes"), "true or false"));
  EXPECT_TRUE(fails(load_with("disable_passes=fold_weights,nonsense"), "'nonsense'"));
  EXPECT_TRUE(fails(load_with("device=tpu"), "tpu", RUSHLIGHT_UNSUPPORTED));
}

TEST(CInterface, TellsAMissingOperatorAndAnInterruptionFromOtherFailures) {
  EXPECT_TRUE(
      fails(rushlight_call(c_method(c_load("def f(): return torch.no_such_thing()")), nullptr, 0, nullptr),
            "no_such_thing", RUSHLIGHT_UNSUPPORTED));

  const CModule module = c_load("def f():\n  n = 0\n  while True:\n    n += 1\n");
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) rushlight_module_interrupt(module);
  });
  EXPECT_EQ(rushlight_call(c_method(module), nullptr, 0, nullptr), RUSHLIGHT_INTERRUPTED);
}

TEST(CInterface, EachThreadHasAMessageOfItsOwnInWholeCharacters) {
  std::string long_text;
  while (long_text.size() < 5000) long_text += "é";
  rushlight_fail(long_text.c_str());
  std::thread([] { rushlight_fail("elsewhere"); }).join();
  EXPECT_EQ(rushlight_error_message(), long_text.substr(0, 4094));
}

TEST(CInterface, AHandleOutlivesItsThreadAndItsModule) {
  CValue result;
  std::thread([&] {
    rushlight_call(c_method(c_load("def f(): return torch.ones(2)")), nullptr, 0, result.place());
  }).join();
  EXPECT_EQ(c_text(result), "float32[2] [1, 1]");
}

rushlight_status misbehave(void* /*context*/, rushlight_value* const* arguments, size_t /*count*/,
                           rushlight_value** result) {
  int64_t how = 0;
  rushlight_value_to_int(arguments[0], &how);
  if (how == 0) *result = arguments[0];
  if (how == 1) rushlight_value_int(1, result);
  if (how == 1) return rushlight_fail("as asked");
  if (how == 2) return 7;
  if (how == 3) throw 3;
  return RUSHLIGHT_OK;
}

TEST(CInterface, AnOperatorsFailureBecomesAStatus) {
  ASSERT_EQ(rushlight_register_operator("c::misbehave(int how) -> int", misbehave, nullptr, nullptr, nullptr),
            RUSHLIGHT_OK);
  const CMethod method = c_method(c_load("def f(how: int): return ops.c.misbehave(how)"));
  const auto call = [&](int64_t how) {
    const CValue argument(rushlight_value_int, how);
    rushlight_value* const arguments[] = {argument};
    return rushlight_call(method, arguments, 1, nullptr);
  };
  EXPECT_TRUE(fails(call(1), "as asked"));
  EXPECT_TRUE(fails(call(2), "status 7"));
  EXPECT_TRUE(fails(call(3), "no std::exception"));
  EXPECT_TRUE(fails(call(4), "None"));
  EXPECT_EQ(c_text(c_call(method, {CValue(rushlight_value_int, 0)})), "0");
}

}  // namespace
}  // namespace rushlight::fixtures
