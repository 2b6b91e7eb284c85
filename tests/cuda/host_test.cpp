// A module on a GPU, as a host with CUDA code of its own sees it.

#include <gmock/gmock.h>

#include <thread>

#include "cuda/memory.h"
#include "tests/api/c_calls.h"
#include "tests/api/models.h"

namespace rushlight {
namespace {

using fixtures::Floats;
using fixtures::floats_in;
using testing::ElementsAre;
using testing::HasSubstr;
namespace cuda = core::cuda;

Module on_gpu(const std::string& model) {
  Options options;
  options.device = "cuda";
  options.seed = 1;
  return fixtures::load(model, options);
}

/// The host's own memory on the GPU.
class GpuFloats {
 public:
  explicit GpuFloats(const Floats& numbers)
      : count_(numbers.size()), buffer_(memory_->allocate(count_ * sizeof(float))) {
    write(numbers);
  }

  Tensor tensor() const {
    return Tensor::borrow_cuda(reinterpret_cast<float*>(buffer_->address()), {static_cast<int64_t>(count_)});
  }
  void write(const Floats& numbers) const {
    buffer_->upload(reinterpret_cast<const std::byte*>(numbers.data()), count_ * sizeof(float));
  }
  Floats read() const { return floats_in(tensor().cpu()); }
  cuda::StreamMemory& memory() const { return *memory_; }

 private:
  std::shared_ptr<cuda::StreamMemory> memory_ = std::make_shared<cuda::StreamMemory>(cuda::Gpu::open(0));
  size_t count_;
  std::shared_ptr<core::DeviceBuffer> buffer_;
};

TEST(GpuModule, AHostOperatorWritesOnTheHostAndMayReturnAView) {
  register_operator("gpu::double_(Tensor(a!) x) -> Tensor(a)", [](Span<Value> arguments) {
    *arguments[0].to_tensor().mutable_data<float>() *= 2;
    return arguments[0];
  });
  Module module = on_gpu("def f(x):\n  y = x + 1\n  ops.gpu.double_(y[1]).neg_()\n  return y * 3");
  for (int call = 0; call < 5; ++call)
    EXPECT_THAT(floats_in(module(fixtures::tensor_of({1, 2}))), ElementsAre(6, -18));
  EXPECT_EQ(module.stats().host_fallbacks, 5);
}

TEST(GpuModule, ResultsGoWhereTheArgumentsAre) {
  Module module = on_gpu("def f(x, y): return x * y, x.is_cuda");
  const GpuFloats there({2, 3});
  for (int call = 0; call < 5; ++call) {
    const Value from_host = module(fixtures::tensor_of({2, 3}), fixtures::tensor_of({5, 7}));
    EXPECT_THAT(floats_in(from_host[0]), ElementsAre(10, 21));
    EXPECT_TRUE(from_host[1].to_bool());
    const Tensor mixed = module(there.tensor(), fixtures::tensor_of({5, 7}))[0].to_tensor();
    EXPECT_EQ(mixed.cuda_device(), 0);
    EXPECT_THROW(mixed.data<float>(), Error);
    EXPECT_THAT(floats_in(module(mixed, mixed)[0].to_tensor().cpu()), ElementsAre(100, 441));
    EXPECT_THAT(floats_in(Tensor::borrow_cuda(static_cast<float*>(mixed.cuda_data()) + 1, {1}).cpu()),
                ElementsAre(21));
  }
  EXPECT_EQ(module.stats().host_fallbacks, 0);
}

TEST(GpuModule, EachReplaySeesNewBuffersAndDrawsTheCpusNextNumbers) {
  const std::string source =
      "def f(x, gain: float): return (x + torch.randn_like(x)).sum() * 0 + torch.rand_like(x) * x * gain";
  Module module = on_gpu(source);
  Module reference = fixtures::load(source);
  reference.set_rng_state(module.rng_state());
  std::vector<GpuFloats> buffers;
  for (int call = 0; call < 8; ++call) {
    const Floats numbers(5, static_cast<float>(call));
    const Value result = module(buffers.emplace_back(numbers).tensor(), call * 0.5);
    EXPECT_EQ(floats_in(result.to_tensor().cpu()),
              floats_in(reference(fixtures::tensor_of(numbers), call * 0.5)));
  }
  EXPECT_EQ(module.stats().versions, 1);
  EXPECT_EQ(module.stats().optimized_calls, 6);
  EXPECT_THAT(module.method("forward").graph(), HasSubstr("rl::Replay[launches=1]"));
}

TEST(GpuModule, WritesReachTheHostsMemoryOnEitherSideEvenThroughTheHost) {
  Module module = on_gpu("def f(x): x.add_(1); x.copy_(x.logcumsumexp(0) * 0 + x.flip([0]))");
  const GpuFloats there({0, 0});
  Tensor owned = Tensor::zeros({2});
  float* here = owned.mutable_data<float>();
  for (float first = 0; first < 5; ++first) {
    there.write({first, 9});
    here[0] = first;
    here[1] = 9;
    module(there.tensor());
    module(owned);
    EXPECT_THAT(there.read(), ElementsAre(10, first + 1));
    EXPECT_THAT(Floats(here, here + 2), ElementsAre(10, first + 1));
  }
}

TEST(GpuModule, ArgumentsThatOverlapSeeEachOthersWrites) {
  Module module = on_gpu("def f(x, y): x.add_(1); return y * 1");
  for (int call = 0; call < 5; ++call) {
    float numbers[] = {1, 2, 3};
    EXPECT_THAT(floats_in(module(Tensor::borrow(numbers, {2}), Tensor::borrow(numbers + 1, {2}))),
                ElementsAre(3, 3));
    EXPECT_THAT(numbers, ElementsAre(2, 3, 3));
  }
}

const char* const keeper = R"(class M(Module):
  kept : Optional[Tensor]
  def forward(self: __torch__.M, x: Tensor) -> Optional[Tensor]:
    before = self.kept
    self.kept = x
    return before
  def peek(self: __torch__.M) -> Optional[Tensor]:
    return self.kept
)";

TEST(GpuModule, KeepsCopiesAndHandsOutCopies) {
  fixtures::Archive archive(keeper);
  archive.set_root({{"kept", "N"}});
  Module module = on_gpu(archive.bytes());
  const GpuFloats there({1, 2});
  module(there.tensor());
  there.write({8, 9});
  module.call("peek").to_tensor().mutable_data<float>()[0] = 7;
  EXPECT_THAT(floats_in(module.clone().call("peek")), ElementsAre(1, 2));
  EXPECT_THAT(floats_in(module(there.tensor()).to_tensor().cpu()), ElementsAre(1, 2));
  module.set_attribute("kept", there.tensor());
  EXPECT_THAT(floats_in(module.get_attribute("kept")), ElementsAre(8, 9));
}

TEST(GpuModule, RunsOnTheCallersStreamAndHandsResultsToOthers) {
  const GpuFloats there({1, 2});
  const cuda::Current current(there.memory().gpu());
  cuda::Stream stream = nullptr;
  cuda::driver().create_stream(&stream, cuda::stream_non_blocking);
  {
    Module first = on_gpu("def f(x): return x + 1");
    Module second = on_gpu("def f(x): return x * 2");
    first.set_cuda_stream(stream);
    for (int call = 0; call < 5; ++call)
      EXPECT_THAT(floats_in(second(first(there.tensor())).to_tensor().cpu()), ElementsAre(4, 6));
  }
  cuda::driver().destroy_stream(stream);
}

TEST(GpuModule, ServesTheCInterface) {
  using namespace fixtures;
  const GpuFloats there({1, 2});
  const cuda::Current current(there.memory().gpu());
  cuda::Stream stream = nullptr;
  cuda::driver().create_stream(&stream, cuda::stream_non_blocking);
  {
    const CModule module = c_load("def f(x): return x + 1", "device=cuda");
    ASSERT_EQ(rushlight_module_set_cuda_stream(module, stream), RUSHLIGHT_OK);
    const int64_t size = 2;
    const CValue x(rushlight_tensor_borrow, there.tensor().cuda_data(), RUSHLIGHT_FLOAT32, 1, &size, nullptr,
                   RUSHLIGHT_CUDA | RUSHLIGHT_WRITABLE);
    const CValue result = c_call(c_method(module), {x});
    int device = -1;
    void* address = nullptr;
    EXPECT_EQ(rushlight_tensor_cuda_data(result, &device, &address), RUSHLIGHT_OK);
    EXPECT_EQ(device, 0);
    EXPECT_NE(address, nullptr);
    Floats here(2);
    EXPECT_EQ(rushlight_tensor_read(result, RUSHLIGHT_FLOAT32, here.data(), 2), RUSHLIGHT_OK);
    EXPECT_THAT(here, ElementsAre(2, 3));
    EXPECT_EQ(c_call_into(c_method(module), {result}, {c_borrow(here)}), RUSHLIGHT_OK);
    EXPECT_THAT(here, ElementsAre(3, 4));
    EXPECT_EQ(rushlight_tensor_copy_to(result, x), RUSHLIGHT_ERROR);
    EXPECT_THAT(rushlight_error_message(), HasSubstr("is on a GPU"));
  }
  cuda::driver().destroy_stream(stream);
}

TEST(GpuModule, AHotCallAsksTheDriverForNoMemory) {
  Module module = on_gpu("def f(x): return (x - x.mean()).relu().sum()");
  const GpuFloats there({1, 3});
  for (int call = 0; call < 5; ++call) module(there.tensor());
  const uint64_t before = module.stats().allocations;
  for (int call = 0; call < 5; ++call) module(there.tensor());
  EXPECT_EQ(module.stats().allocations, before);
}

TEST(GpuModule, ClonesRunSideBySide) {
  const Module module = on_gpu("def f(x): return x * torch.arange(2.) + 1");
  std::vector<std::jthread> threads;
  for (float own = 0; own < 3; ++own) {
    threads.emplace_back([own, clone = module.clone()]() mutable {
      for (int call = 0; call < 20; ++call)
        EXPECT_THAT(floats_in(clone(fixtures::tensor_of({own, own}))), ElementsAre(1, own + 1));
    });
  }
}

TEST(GpuModule, TensorsInTheWrongPlaceAreRefusedByName) {
  Module on_cpu = fixtures::load("def f(x): return x + 1");
  const GpuFloats there({1});
  EXPECT_THAT([&] { on_cpu(there.tensor()); },
              testing::ThrowsMessage<Error>(HasSubstr("is on cuda:0 but the module is on the CPU")));
  float here = 1;
  EXPECT_THAT([&] { Tensor::borrow_cuda(&here, {1}); },
              testing::ThrowsMessage<Error>(HasSubstr("not in a GPU's memory")));
  EXPECT_THROW(on_cpu.set_cuda_stream(nullptr), Error);
  EXPECT_THAT(floats_in(on_cpu(Tensor::borrow(&here, {1}))), ElementsAre(2));
}

}  // namespace
}  // namespace rushlight
