// libcudnn.so.9, as far as one algorithm for float32 convolutions needs it. It queues its work in the streams
// of the stand-in driver. Without CUDNN_FMA_MATH it cuts its operands to TF32, as cuDNN may.

#include <array>
#include <bit>

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

constexpr int bad_parameter = 2000;
constexpr int fma_math = 3;
constexpr int implicit_precomputed_product = 1;

using Four = std::array<int64_t, 4>;

struct Session {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
};

/// Of a tensor or of filters.
struct Array {
  Four sizes{}, strides{};

  float* locate(const void* first, CUcontext context) const {
    uint64_t span = 1;
    for (size_t dim = 0; dim < 4; ++dim) span += (sizes[dim] - 1) * strides[dim];
    const auto address = reinterpret_cast<uint64_t>(first);
    return reinterpret_cast<float*>(
        the_driver()
            .memory.reach(address, span * sizeof(float), context, CUDA_ERROR_ILLEGAL_ADDRESS)
            .at(address));
  }
  int64_t at(const Four& index) const {
    return index[0] * strides[0] + index[1] * strides[1] + index[2] * strides[2] + index[3] * strides[3];
  }
};

struct Stepping {
  std::array<int64_t, 2> padding{}, step{}, dilation{};
  int math = 0;
};

int enter_dnn(const char* name, const Body& body) {
  const Outcome outcome = dispatch(name, body);
  return outcome.is_injected || outcome.code == CUDA_SUCCESS ? outcome.code : bad_parameter;
}

void expect(bool holds, const char* otherwise) { require(holds, CUDA_ERROR_INVALID_VALUE, otherwise); }

void check_shapes(const Array& input, const Array& filters, const Stepping& window, const Array& results,
                  int algorithm) {
  expect(algorithm == implicit_precomputed_product, "the algorithm is not simulated");
  expect(input.sizes[0] == results.sizes[0] && input.sizes[1] == filters.sizes[1] &&
             results.sizes[1] == filters.sizes[0],
         "the batch or the channels disagree");
  for (size_t dim = 0; dim < 2; ++dim) {
    const int64_t span = (filters.sizes[2 + dim] - 1) * window.dilation[dim] + 1;
    expect(results.sizes[2 + dim] ==
               (input.sizes[2 + dim] + 2 * window.padding[dim] - span) / window.step[dim] + 1,
           "the results have the wrong size");
  }
}

struct Convolution {
  CUcontext context;
  Array input, filters, results;
  Stepping window;
  const void *x, *w, *y;

  float operand(float value) const {
    return window.math == fma_math ? value : std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1fffu);
  }

  float result_at(const Four& place, const float* images, const float* weights) const {
    float sum = 0;
    for (int64_t down = 0; down < filters.sizes[2]; ++down) {
      for (int64_t across = 0; across < filters.sizes[3]; ++across) {
        const int64_t row = place[2] * window.step[0] + down * window.dilation[0] - window.padding[0];
        const int64_t column = place[3] * window.step[1] + across * window.dilation[1] - window.padding[1];
        const bool is_inside = row >= 0 && row < input.sizes[2] && column >= 0 && column < input.sizes[3];
        for (int64_t channel = 0; channel < input.sizes[1]; ++channel) {
          sum += (is_inside ? operand(images[input.at({place[0], channel, row, column})]) : 0) *
                 operand(weights[filters.at({place[1], channel, down, across})]);
        }
      }
    }
    return sum;
  }

  void operator()() const {
    const float* images = input.locate(x, context);
    const float* weights = filters.locate(w, context);
    float* sums = results.locate(y, context);
    const auto [batch, channels, rows, columns] = results.sizes;
    for (int64_t number = 0; number < batch * channels * rows * columns; ++number) {
      const Four place{number / columns / rows / channels, number / columns / rows % channels,
                       number / columns % rows, number % columns};
      sums[results.at(place)] = result_at(place, images, weights);
    }
  }
};

template <class T>
int create(T** made) {
  *made = new T;
  return 0;
}

template <class T>
int destroy(T* made) {
  delete made;
  return 0;
}

}  // namespace

extern "C" {

int cudnnCreate(void** handle) {
  return enter_dnn(__func__, [&](Driver& driver) {
    driver.check_captures_allow_unsafe_call();
    *handle = new Session{driver.current().handle};
  });
}

int cudnnCreateTensorDescriptor(void** made) { return create(reinterpret_cast<Array**>(made)); }
int cudnnDestroyTensorDescriptor(void* made) { return destroy(static_cast<Array*>(made)); }
int cudnnCreateFilterDescriptor(void** made) { return create(reinterpret_cast<Array**>(made)); }
int cudnnDestroyFilterDescriptor(void* made) { return destroy(static_cast<Array*>(made)); }
int cudnnCreateConvolutionDescriptor(void** made) { return create(reinterpret_cast<Stepping**>(made)); }
int cudnnDestroyConvolutionDescriptor(void* made) { return destroy(static_cast<Stepping*>(made)); }

int cudnnSetStream(void* handle, CUstream stream) {
  return enter_dnn(__func__, [&](Driver& driver) {
    driver.stream(stream);
    static_cast<Session*>(handle)->stream = stream;
  });
}

int cudnnSetTensor4dDescriptorEx(void* tensor, int type, int n, int c, int h, int w, int n_stride,
                                 int c_stride, int h_stride, int w_stride) {
  return enter_dnn(__func__, [&](Driver&) {
    expect(type == 0 && std::min({n, c, h, w, n_stride, c_stride, h_stride, w_stride}) > 0,
           "not float32, or not positive");
    *static_cast<Array*>(tensor) = {{n, c, h, w}, {n_stride, c_stride, h_stride, w_stride}};
  });
}

int cudnnSetFilter4dDescriptor(void* filter, int type, int format, int k, int c, int h, int w) {
  return enter_dnn(__func__, [&](Driver&) {
    expect(type == 0 && format == 0 && std::min({k, c, h, w}) > 0, "not float32 in NCHW, or not positive");
    *static_cast<Array*>(filter) = {{k, c, h, w}, {int64_t{c} * h * w, int64_t{h} * w, w, 1}};
  });
}

int cudnnSetConvolution2dDescriptor(void* convolution, int pad_h, int pad_w, int step_h, int step_w,
                                    int dilation_h, int dilation_w, int mode, int type) {
  return enter_dnn(__func__, [&](Driver&) {
    expect(type == 0 && mode == 1 && std::min(pad_h, pad_w) >= 0 &&
               std::min({step_h, step_w, dilation_h, dilation_w}) > 0,
           "not a cross-correlation in float32, or out of range");
    *static_cast<Stepping*>(convolution) = {{pad_h, pad_w}, {step_h, step_w}, {dilation_h, dilation_w}};
  });
}

int cudnnSetConvolutionMathType(void* convolution, int math) {
  static_cast<Stepping*>(convolution)->math = math;
  return 0;
}

int cudnnGetConvolutionForwardWorkspaceSize(void* handle, void* input, void* filters, void* window,
                                            void* results, int algorithm, size_t* bytes) {
  return enter_dnn(__func__, [&](Driver& driver) {
    driver.current(static_cast<Session*>(handle)->context);
    check_shapes(*static_cast<Array*>(input), *static_cast<Array*>(filters), *static_cast<Stepping*>(window),
                 *static_cast<Array*>(results), algorithm);
    pointee(bytes) = 256;
  });
}

int cudnnConvolutionForward(void* handle, const float* alpha, void* input, const void* x, void* filters,
                            const void* w, void* window, int algorithm, void* workspace, size_t bytes,
                            const float* beta, void* results, void* y) {
  return enter_dnn(__func__, [&](Driver& driver) {
    const Session& session = *static_cast<Session*>(handle);
    const Convolution work{driver.current(session.context).handle,
                           *static_cast<Array*>(input),
                           *static_cast<Array*>(filters),
                           *static_cast<Array*>(results),
                           *static_cast<Stepping*>(window),
                           x,
                           w,
                           y};
    check_shapes(work.input, work.filters, work.window, work.results, algorithm);
    expect(pointee(alpha) == 1 && pointee(beta) == 0, "scaling is not simulated");
    driver.memory.reach(reinterpret_cast<uint64_t>(workspace), bytes, session.context,
                        CUDA_ERROR_INVALID_VALUE);
    driver.stream(session.stream).submit(work);
  });
}
}
