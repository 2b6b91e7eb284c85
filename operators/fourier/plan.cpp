#include "operators/fourier/plan.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>

#include "operators/fourier/passes.h"
#include "runtime/support/interruption.h"

namespace rushlight::core {
namespace {

using std::numbers::pi;
using Radices = SmallVector<int, 16>;

// Plans are never freed, so only so many are kept.
constexpr int most_kept_plans = 256;
constexpr int64_t most_kept_elements = int64_t{1} << 22;

/// Empty if some prime factor has no pass.
Radices radices_of(int64_t length) {
  Radices radices;
  for (const int radix : {4, 2, 3, 5, 7}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : Radices{};
}

int64_t quick_length_from(int64_t least) {
  const auto grown = [&](int64_t odd) {
    return odd * static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>((least + odd - 1) / odd)));
  };
  return std::min({grown(1), grown(3), grown(5), grown(9), grown(15)});
}

double share(int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

}  // namespace

template <class T>
void FourierPlan<T>::Table::append(double angle) {
  Interruption::poll_current();
  // A quarter turn should give an exact zero.
  const auto snapped = [](double part) { return static_cast<T>(std::abs(part) < 1e-15 ? 0 : part); };
  re.push_back(snapped(std::cos(angle)));
  im.push_back(snapped(std::sin(angle)));
}

template <class T>
FourierPlan<T>::FourierPlan(int64_t length) : length_(length), radices_(radices_of(length)) {
  half_turns_.reserve(length + 1);
  twiddles_.reserve(radices_.empty() ? 0 : length);
  for (int64_t k = 0; k <= length; ++k) half_turns_.append(-pi * share(k, length));
  if (radices_.empty() && length > 1) plan_convolution();
  for (const int radix : radices_) {
    for (int64_t group = 0; group < length / radix; ++group) {
      for (int k = 1; k < radix; ++k) twiddles_.append(-2 * pi * share(group * k, length));
    }
    length /= radix;
  }
}

template <class T>
void FourierPlan<T>::plan_convolution() {
  padded_ = std::make_unique<FourierPlan>(quick_length_from(2 * length_ - 1));
  const int64_t padded = padded_->length_;
  chirp_.reserve(length_);
  for (int64_t k = 0, square = 0; k < length_; square = (square + 2 * k++ + 1) % (2 * length_))
    chirp_.append(-pi * share(square, length_));

  SmallVector<T, 1> memory(4 * padded);
  Lines<T> data{&memory[0], &memory[padded]};
  Lines<T> spare{&memory[2 * padded], &memory[3 * padded]};
  for (int64_t k = 0; k < length_; ++k) {
    data.re[k] = data.re[(padded - k) % padded] = chirp_.re[k] / static_cast<T>(padded);
    data.im[k] = data.im[(padded - k) % padded] = -chirp_.im[k] / static_cast<T>(padded);
  }
  padded_->transform(data, spare, 1);
  chirp_spectrum_ = {{data.re, data.re + padded}, {data.im, data.im + padded}};
}

template <class T>
const FourierPlan<T>& FourierPlan<T>::find(int64_t length, std::unique_ptr<FourierPlan>& owner) {
  static std::atomic<const FourierPlan*> kept{nullptr};
  int count = 0;
  int64_t elements = 0;
  for (const FourierPlan* plan = kept.load(std::memory_order_acquire); plan != nullptr;
       plan = plan->next_kept_) {
    if (plan->length_ == length) return *plan;
    ++count;
    elements += plan->room();
  }
  const int64_t room = radices_of(length).empty() ? quick_length_from(2 * length - 1) : length;
  if (count >= most_kept_plans || elements + room > most_kept_elements)
    return *(owner = std::make_unique<FourierPlan>(length));
  const Pool::Scope outlives_the_call(nullptr);
  auto* plan = new FourierPlan(length);
  while (!kept.compare_exchange_weak(plan->next_kept_, plan)) {
  }
  return *plan;
}

template <class T>
void FourierPlan<T>::transform(Lines<T>& data, Lines<T>& spare, int64_t lanes) const {
  if (padded_) return convolve(data, spare, lanes);
  size_t twiddle = 0;
  int64_t groups = length_;
  int64_t run = lanes;
  WorkMeter meter;
  for (const int radix : radices_) {
    meter.add(length_ * lanes);
    groups /= radix;
    butterfly_pass(radix, data, spare, twiddles_.from(twiddle), groups, run);
    std::swap(data, spare);
    twiddle += groups * (radix - 1);
    run *= radix;
  }
}

template <class T>
void FourierPlan<T>::convolve(Lines<T>& data, Lines<T>& spare, int64_t lanes) const {
  scale_elements(data, chirp_.from(0), length_, lanes);
  for (T* part : {data.re, data.im}) std::fill(part + length_ * lanes, part + room() * lanes, T{0});
  padded_->transform(data, spare, lanes);
  scale_elements(data, chirp_spectrum_.from(0), room(), lanes);
  data = data.swapped();
  padded_->transform(data, spare, lanes);
  data = data.swapped();
  scale_elements(data, chirp_.from(0), length_, lanes);
}

template <class T>
void FourierPlan<T>::transform_real(Lines<T>& data, Lines<T>& spare, int64_t lanes) const {
  transform(data, spare, lanes);
  for (T* part : {data.re, data.im}) std::copy_n(part, lanes, part + length_ * lanes);
  mix_mirrored(data, spare, half_turns_.from(0), length_, lanes, true);
  std::swap(data, spare);
}

template <class T>
void FourierPlan<T>::transform_to_real(Lines<T>& data, Lines<T>& spare, int64_t lanes) const {
  mix_mirrored(data, spare, half_turns_.from(0), length_, lanes, false);
  std::swap(data, spare);
  data = data.swapped();
  transform(data, spare, lanes);
  data = data.swapped();
}

template class FourierPlan<float>;
template class FourierPlan<double>;

}  // namespace rushlight::core
