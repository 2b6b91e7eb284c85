#include "cuda/libraries/dnn.h"

#include <optional>

#include "runtime/support/error.h"

namespace rushlight::core::cuda {
namespace {

HandlePool& dnn_handles() {
  static auto* pool = new HandlePool;
  return *pool;
}

std::optional<DnnLibrary> load_dnn(const Gpu& gpu) {
  DnnLibrary found{};
  const auto works = [&](const SharedLibrary& file) {
    const auto find_object = [&](const std::string& name, DnnLibrary::Object& object) {
      return file.find(("cudnnCreate" + name).c_str(), object.create) &&
             file.find(("cudnnDestroy" + name).c_str(), object.destroy);
    };
    return file.find("cudnnCreate", found.create) && find_object("TensorDescriptor", found.tensor) &&
           find_object("FilterDescriptor", found.filter) &&
           find_object("ConvolutionDescriptor", found.convolution) &&
           file.find("cudnnSetStream", found.set_stream) &&
           file.find("cudnnSetTensor4dDescriptorEx", found.set_tensor) &&
           file.find("cudnnSetFilter4dDescriptor", found.set_filter) &&
           file.find("cudnnSetConvolution2dDescriptor", found.set_convolution) &&
           file.find("cudnnSetConvolutionMathType", found.set_math) &&
           file.find("cudnnGetConvolutionForwardWorkspaceSize", found.get_workspace_size) &&
           file.find("cudnnConvolutionForward", found.convolve) && dnn_handles().can_start(gpu, found.create);
  };
  return find_library("cudnn", {9, 8}, works) ? std::optional(found) : std::nullopt;
}

const std::optional<DnnLibrary>& dnn_library(const Gpu& gpu) {
  static const std::optional<DnnLibrary> loaded = load_dnn(gpu);
  return loaded;
}

void check_dnn(int status, const char* action) {
  if (status != 0) throw DeviceError(fmt::format("cuDNN could not {}: its status is {}", action, status));
}

/// The sizes have been checked to fit.
template <class Function, class... Numbers>
void describe_with(Function function, void* descriptor, Numbers... numbers) {
  check_dnn(function(descriptor, static_cast<int>(numbers)...), "describe a convolution");
}

}  // namespace

Dnn::Owned Dnn::make(const DnnLibrary::Object& kind) {
  void* made = nullptr;
  check_dnn(kind.create(&made), "describe a convolution");
  return {made, kind.destroy};
}

Dnn::Plan::Plan(const Gpu& gpu, const Convolution& shape, bool allows_tf32)
    : input_(make(dnn_library(gpu).value().tensor)),
      filter_(make(dnn_library(gpu).value().filter)),
      convolution_(make(dnn_library(gpu).value().convolution)),
      results_(make(dnn_library(gpu).value().tensor)) {
  const DnnLibrary& library = dnn_library(gpu).value();
  const auto& [down, across] = shape.dimensions;
  const int64_t area = down.results * across.results;
  describe_with(library.set_tensor, input_.get(), DnnLibrary::float_data, shape.images, shape.channels,
                down.size, across.size, shape.image_stride, shape.channel_stride, down.stride, across.stride);
  describe_with(library.set_filter, filter_.get(), DnnLibrary::float_data, DnnLibrary::nchw, shape.filters,
                shape.channels, down.window, across.window);
  describe_with(library.set_convolution, convolution_.get(), down.padding, across.padding, down.step,
                across.step, down.dilation, across.dilation, DnnLibrary::cross_correlation,
                DnnLibrary::float_data);
  describe_with(library.set_tensor, results_.get(), DnnLibrary::float_data, shape.images, shape.filters,
                down.results, across.results, shape.filters * area, area, across.results, 1);
  check_dnn(library.set_math(convolution_.get(), allows_tf32 ? DnnLibrary::AnyMath : DnnLibrary::FmaMath),
            "describe a convolution");
}

bool Dnn::Plan::is_possible(Gpu& gpu, const Convolution& shape, bool allows_tf32) try {
  const Plan plan(gpu, shape, allows_tf32);
  const Dnn dnn(gpu, 0);
  const Current current(gpu);
  size_t bytes = 0;
  return dnn.library_.get_workspace_size(dnn.handle_, plan.input_.get(), plan.filter_.get(),
                                         plan.convolution_.get(), plan.results_.get(),
                                         DnnLibrary::implicit_product, &bytes) == 0 &&
         bytes <= workspace_bytes;
} catch (const DeviceError&) {
  return false;
}

bool Dnn::is_installed(const Gpu& gpu) { return dnn_library(gpu).has_value(); }

Dnn::Dnn(Gpu& gpu, Address workspace) : gpu_(gpu), library_(dnn_library(gpu).value()), workspace_(workspace) {
  handle_ = dnn_handles().take(gpu, library_.create);
  if (handle_ == nullptr) throw DeviceError("cuDNN could not start");
}

Dnn::~Dnn() { dnn_handles().give_back(gpu_, handle_); }

void Dnn::convolve(const Plan& plan, Address input, Address filters, Address results, Stream stream) const {
  const float one = 1;
  const float zero = 0;
  check_dnn(library_.set_stream(handle_, stream), "take a stream");
  check_dnn(library_.convolve(handle_, &one, plan.input_.get(), reinterpret_cast<void*>(input),
                              plan.filter_.get(), reinterpret_cast<void*>(filters), plan.convolution_.get(),
                              DnnLibrary::implicit_product, reinterpret_cast<void*>(workspace_),
                              workspace_bytes, &zero, plan.results_.get(), reinterpret_cast<void*>(results)),
            "convolve");
}

}  // namespace rushlight::core::cuda
