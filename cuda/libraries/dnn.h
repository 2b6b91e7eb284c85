#pragma once

#include <array>

#include "cuda/device.h"
#include "cuda/libraries/loading.h"

namespace rushlight::core::cuda {

/// Of float32 images, with dense filters and dense results. Strides are the input's, in elements.
struct Convolution {
  struct Dimension {
    int64_t results = 0, window = 0, step = 0, dilation = 0, stride = 0, padding = 0, size = 0;
  };
  int64_t images = 0, channels = 0, filters = 0;
  int64_t image_stride = 0, channel_stride = 0;
  std::array<Dimension, 2> dimensions{};
};

/// The functions of cuDNN that are used, with the constants that they are given.
struct DnnLibrary {
  static constexpr int float_data = 0, nchw = 0, cross_correlation = 1;
  /// The default would use TF32.
  enum Math : int { AnyMath = 0, FmaMath = 3 };
  /// The implicit product with a table of offsets. Unlike Winograd's method and the FFT, it adds each
  /// result's own terms.
  static constexpr int implicit_product = 1;

  struct Object {
    int (*create)(void** made);
    int (*destroy)(void* made);
  };
  Object tensor, filter, convolution;
  int (*create)(void** handle);
  int (*set_stream)(void* handle, Stream stream);
  int (*set_tensor)(void* tensor, int type, int n, int c, int h, int w, int n_stride, int c_stride,
                    int h_stride, int w_stride);
  int (*set_filter)(void* filter, int type, int format, int k, int c, int h, int w);
  int (*set_convolution)(void* convolution, int pad_h, int pad_w, int step_h, int step_w, int dilation_h,
                         int dilation_w, int mode, int compute_type);
  int (*set_math)(void* convolution, Math math);
  int (*get_workspace_size)(void* handle, void* input, void* filter, void* convolution, void* results,
                            int algorithm, size_t* bytes);
  int (*convolve)(void* handle, const void* alpha, void* input, const void* x, void* filter, const void* w,
                  void* convolution, int algorithm, void* workspace, size_t bytes, const void* beta,
                  void* results, void* y);
};

/// A cuDNN handle, for one thread at a time.
class Dnn {
  using Owned = std::unique_ptr<void, int (*)(void*)>;

 public:
  /// cuDNN's description of a convolution.
  class Plan {
   public:
    /// Whether cuDNN, which must be installed, has code for it that makes do with our workspace.
    static bool is_possible(Gpu& gpu, const Convolution& shape, bool allows_tf32);

    Plan(const Gpu& gpu, const Convolution& shape, bool allows_tf32);

   private:
    friend Dnn;
    Owned input_, filter_, convolution_, results_;
  };

  static bool is_installed(const Gpu& gpu);

  Dnn(Gpu& gpu, Address workspace);
  Dnn(const Dnn&) = delete;
  Dnn& operator=(const Dnn&) = delete;
  ~Dnn();

  /// The device's context must be current.
  void convolve(const Plan& plan, Address input, Address filters, Address results, Stream stream) const;

 private:
  static Owned make(const DnnLibrary::Object& kind);

  Gpu& gpu_;
  const DnnLibrary& library_;
  Address workspace_;
  void* handle_ = nullptr;
};

}  // namespace rushlight::core::cuda
