// The primitives that transform each line along one dimension of a tensor.

#include <algorithm>

#include "operators/elementwise/complex/parts.h"
#include "operators/families.h"
#include "operators/fourier/plan.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

enum class Kind : uint8_t { Complex, FromReal, ToReal };

constexpr int64_t longest_line = int64_t{1} << 26;

/// The arguments are the tensor, the dimension, the signal's length, the direction and a scale.
/// Lines are cut or padded with zeros to fit the length.
struct Request {
  explicit Request(const Args& args)
      : input(args[0].tensor()),
        dim(wrap_dim(args[1].integer(), input.rank())),
        length(args[2].integer()),
        forward(args[3].boolean()),
        scale(args[4].real()) {}

  const Tensor& input;
  int64_t dim, length;
  bool forward;
  double scale;
};

template <Kind kind>
SymbolicLayouts transformed_layout(const Args& args) {
  SymbolicLayout input = args[0].tensor().symbolic_layout();
  const int64_t dim = wrap_dim(args[1].integer(), input.rank());
  const Size length = args[2].size();
  const DType part = part_dtype(input.dtype);
  if ((part != DType::F32 && part != DType::F64) || is_complex(input.dtype) == (kind == Kind::FromReal) ||
      input.rank() == 0) {
    fail("this Fourier transform needs {} lines, but got {}",
         kind == Kind::FromReal ? "float32 or float64" : "complex", to_string(input));
  }
  if (!expect(length >= 1)) fail("a Fourier transform needs at least one point, but got {}", length);
  if (!stays_within(length, longest_line))
    refuse("a Fourier transform takes at most {} points, but got {}", longest_line, length);
  input.sizes[dim] = kind == Kind::FromReal ? floor_div(length, 2) + 1 : length;
  return {SymbolicLayout::contiguous(kind == Kind::ToReal ? part : complex_dtype(input.dtype),
                                     std::move(input.sizes))};
}

/// Transforms as many lines at once as a vector has lanes.
template <class T>
class Transformer {
 public:
  Transformer(Kind kind, const Request& request, const Tensor& result)
      : kind_(kind),
        request_(request),
        result_(result),
        is_paired_(kind != Kind::Complex && request.length % 2 == 0),
        plan_(FourierPlan<T>::find(is_paired_ ? request.length / 2 : request.length, own_plan_)) {}

  void run() {
    const Tensor& input = request_.input;
    Shape extents = input.sizes();
    extents[request_.dim] = 1;
    const int64_t count = result_.numel() / result_.sizes()[request_.dim];
    // With very few lines, transform one at a time. All but the first passes still use vectors.
    lanes_ = count < 3 || plan_.room() > longest_in_lanes ? 1 : widest;
    const int64_t room = (plan_.room() + 1) * lanes_;
    const TensorRef memory = Tensor::empty(part_dtype(input.dtype()), {4, room});
    T* const first = memory->edit<T>();
    data_ = {first, first + room};
    spare_ = {first + 2 * room, first + 3 * room};

    const Strided buffers[] = {{const_cast<std::byte*>(input.data()), input.strides()},
                               {result_.edit(), result_.strides()}};
    const DType dtypes[] = {input.dtype(), result_.dtype()};
    // Lines with nothing to read may have any strides.
    const Strided of_empty[] = {{nullptr, Shape(extents.size())}, buffers[1]};
    for_each_position(extents, extents.size(), input.numel() == 0 ? of_empty : buffers, dtypes,
                      [&](std::byte* const* addresses) {
                        sources_[waiting_] = reinterpret_cast<const T*>(addresses[0]);
                        targets_[waiting_] = reinterpret_cast<T*>(addresses[1]);
                        if (++waiting_ == lanes_) transform_waiting();
                      });
    if (waiting_ > 0) transform_waiting();
  }

 private:
  static constexpr int64_t widest = 32 / sizeof(T);
  static constexpr int64_t longest_in_lanes = 1 << 14;  // More would not stay in the cache.

  /// Fills `count` elements of each lane: from `first`, every `step`th number of the source, while it has
  /// any.
  void gather(T* to, int64_t count, int64_t available, int64_t first, int64_t step) const {
    available = std::min(available, count);
    if (lanes_ == 1) {
      for (int64_t k = 0; k < available; ++k) to[k] = sources_[0][first + k * step];
    } else {
      const auto sources = sources_;
      for (int64_t k = 0; k < available; ++k) {
#pragma GCC unroll 8
        for (int64_t lane = 0; lane < widest; ++lane) to[k * widest + lane] = sources[lane][first + k * step];
      }
    }
    std::fill(to + available * lanes_, to + count * lanes_, T{0});
  }

  /// Writes the two parts of each element `gap` numbers apart. A gap of 0 leaves only the real part.
  void scatter(int64_t count, int64_t step, int64_t gap, T imaginary_sign) const {
    const auto scale = static_cast<T>(request_.scale);
    const Lines<T> data = data_;
    const int64_t lanes = lanes_;
    for (int64_t lane = 0; lane < waiting_; ++lane) {
      T* to = targets_[lane];
      for (int64_t k = 0; k < count; ++k) {
        to[k * step + gap] = data.im[k * lanes + lane] * (scale * imaginary_sign);
        to[k * step] = data.re[k * lanes + lane] * scale;
      }
    }
  }

  void negate(T* part, int64_t count) const {
    std::transform(part, part + count * lanes_, part, std::negate<>{});
  }
  void clear(T* part, int64_t element) const { std::fill_n(part + element * lanes_, lanes_, T{0}); }

  void transform_waiting() {
    Interruption::poll_current(request_.length * waiting_);
    std::fill(sources_.begin() + waiting_, sources_.end(), sources_[0]);
    const int64_t size = request_.input.sizes()[request_.dim];
    const int64_t in = size > 1 ? request_.input.strides()[request_.dim] : 0;
    const int64_t out = result_.strides()[request_.dim];
    if (kind_ == Kind::FromReal) {
      transform_real(size, in, 2 * out);
    } else if (kind_ == Kind::ToReal) {
      transform_to_real(size, 2 * in, out);
    } else {
      gather(data_.re, request_.length, size, 0, 2 * in);
      gather(data_.im, request_.length, size, 1, 2 * in);
      transform(request_.forward);
      scatter(request_.length, 2 * out, 1, 1);
    }
    waiting_ = 0;
  }

  void transform(bool forward) {
    if (!forward) data_ = data_.swapped();
    plan_.transform(data_, spare_, lanes_);
    if (!forward) data_ = data_.swapped();
  }

  void transform_real(int64_t size, int64_t in, int64_t out) {
    const int64_t half = request_.length / 2;
    if (is_paired_) {
      gather(data_.re, half, (size + 1) / 2, 0, 2 * in);
      gather(data_.im, half, size / 2, in, 2 * in);
      plan_.transform_real(data_, spare_, lanes_);
    } else {
      gather(data_.re, request_.length, size, 0, in);
      gather(data_.im, request_.length, 0, 0, 0);
      transform(true);
    }
    clear_real_ends();
    scatter(half + 1, out, 1, request_.forward ? 1 : -1);
  }

  void transform_to_real(int64_t size, int64_t in, int64_t out) {
    const int64_t half = request_.length / 2;
    gather(data_.re, half + 1, size, 0, in);
    gather(data_.im, half + 1, size, 1, in);
    if (request_.forward) negate(data_.im, half + 1);
    clear_real_ends();
    if (is_paired_) {
      plan_.transform_to_real(data_, spare_, lanes_);
      return scatter(half, 2 * out, out, 1);
    }
    for (int64_t k = half + 1; k < request_.length; ++k) {
      for (T* part : {data_.re, data_.im})
        std::copy_n(part + (request_.length - k) * lanes_, lanes_, part + k * lanes_);
    }
    negate(data_.im + (half + 1) * lanes_, half);
    transform(false);
    scatter(request_.length, out, 0, 1);
  }

  /// In the spectrum of a real signal, the lowest and the Nyquist frequency have no imaginary part.
  void clear_real_ends() const {
    clear(data_.im, 0);
    if (is_paired_) clear(data_.im, request_.length / 2);
  }

  Kind kind_;
  const Request& request_;
  const Tensor& result_;
  bool is_paired_;  // A real signal of even length is transformed as a complex one of half the length.
  std::unique_ptr<FourierPlan<T>> own_plan_;
  const FourierPlan<T>& plan_;
  int64_t lanes_ = 1;
  Lines<T> data_{}, spare_{};
  std::array<const T*, widest> sources_{};
  std::array<T*, widest> targets_{};
  int64_t waiting_ = 0;
};

template <Kind kind>
void transform_lines(const Args& args, std::span<const TensorRef> results) {
  const Tensor& result = *results[0];
  if (result.numel() == 0) return;
  const Request request(args);
  if (part_dtype(result.dtype()) == DType::F32) return Transformer<float>(kind, request, result).run();
  Transformer<double>(kind, request, result).run();
}

}  // namespace

#define DECLARE_TRANSFORM(name, kind)                                                                  \
  declarations.compute(name "(Tensor self, int dim, int length, bool forward, float scale) -> Tensor", \
                       {.symbolic = transformed_layout<kind>}, transform_lines<kind>);                 \
  declarations.admit_complex(name)

void declare_fourier_lines(Declarations& declarations) {
  DECLARE_TRANSFORM("rl::fourier_complex", Kind::Complex);
  DECLARE_TRANSFORM("rl::fourier_from_real", Kind::FromReal);
  DECLARE_TRANSFORM("rl::fourier_to_real", Kind::ToReal);
}

}  // namespace rushlight::core
