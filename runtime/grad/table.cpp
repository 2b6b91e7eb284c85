// Where a function has no slope, these choose as PyTorch does. A mask selects and never multiplies, so that
// an infinite gradient stops at it. The longer formulas are in runtime/ops/gradients.

#include "runtime/grad/derivatives.h"

namespace rushlight::core {
namespace {

using enum Formulas::Style;

// clang-format off
constexpr Formulas table[] = {
    {"add", "self: grad; other: scaled(grad, alpha_given)"},
    {"sub subtract", "self: grad; other: -scaled(grad, alpha_given)"},
    {"rsub", "self: -scaled(grad, alpha_given); other: grad"},
    {"mul multiply", "self: grad * other_given; other: grad * self_given"},
    {"div divide true_divide", "self: grad / other_given; other: -grad * (self / other / other)"},
    {"rl::rounded_quotient", "self: zeros_like(grad); other: zeros_like(grad)", Broadcasting},
    {"remainder", "self: grad; other: -grad * floor_divide(self.detach(), other.detach())"},
    {"fmod", "self: grad; other: -grad * trunc_divide(self.detach(), other.detach())"},
    {"pow", "self: base_gradient(grad, self, exponent_given); exponent: exponent_gradient(grad, self, exponent, result)", Broadcasting},
    {"rl::power", "self: base_gradient(grad, self, other_given); other: exponent_gradient(grad, self, other, result)"},
    {"rl::cube", "self: grad * (self * self * 3)"},
    {"addcmul", "self: grad; tensor1: grad * (tensor2 * value); tensor2: grad * (tensor1 * value)"},
    {"addcdiv", "self: grad; tensor1: grad * (value / tensor2); tensor2: -grad * (value * tensor1 / (tensor2 * tensor2))"},
    {"lerp", "self: grad * (1 - weight); end: grad * weight; weight: grad * (end - self)"},
    {"neg negative", "self: -grad"},
    {"abs absolute", "self: grad * self.sgn()", Conjugating},
    {"sign floor ceil trunc fix round", "self: zeros_like(grad)"},
    {"copysign", "self: grad * unless(self == 0, result / self); other: zeros_like(grad)"},
    {"reciprocal", "self: -grad * (result * result)"},
    {"rl::binary_exponent", "self: none"},
    {"rl::next_float", "self: unless(self == other, grad); other: zeros_like(grad)"},
    {"frac", "self: grad"},
    {"rl::times_power_of_two", "self: times_power_of_two(grad, other)"},

    {"sgn", "self: turning_gradient(grad, self, result)", Conjugating},
    {"angle", "self: angle_gradient(grad, self)", Conjugating},
    {"rl::real_part", "self: grad", Conjugating},
    {"rl::imag_part", "self: from_parts(zeros_like(grad), grad)", Conjugating},
    {"rl::conjugate", "self: grad.conj()", Conjugating},
    {"rl::from_parts", "self: real_part(grad); other: imag_part(grad)", Conjugating},
    {"rl::from_polar", "self: real_part(grad * from_polar(ones_like(other), -other)); other: imag_part(grad * result.conj())", Conjugating},
    {"view_as_real", "self: from_parts(grad[..., 0], grad[..., 1])", Conjugating},
    {"view_as_complex", "self: stack([real_part(grad), imag_part(grad)], -1)", Conjugating},
    {"rl::part_view", "self: from_parts(zeros_like(grad), grad) if imaginary else grad", Conjugating},
    {"detach prim::data rl::reinterpreted", "self: none; a: none"},

    {"maximum", "self: unless(self < other, halved_where(self == other, grad)); other: unless(self > other, halved_where(self == other, grad))"},
    {"minimum", "self: unless(self > other, halved_where(self == other, grad)); other: unless(self < other, halved_where(self == other, grad))"},
    {"clamp_min", "self: only(self >= min, grad); min: only(self < min, grad)"},
    {"clamp_max", "self: only(self <= max, grad); max: only(self > max, grad)"},
    {"rl::clamp_between", "self: only((self >= min) & (self <= max), grad); min: only((self < min) & (min < max), grad); "
                          "max: only((self > max) | (max < min), grad)"},
    {"fmax", "self: only((self >= other) | other.isnan(), grad); other: unless((self >= other) | other.isnan(), grad)"},
    {"fmin", "self: only((self <= other) | other.isnan(), grad); other: unless((self <= other) | other.isnan(), grad)"},
    {"where", "self: only(condition, grad); other: unless(condition, grad)"},
    {"rl::replace_where", "self: unless(mask, grad); value: only(mask, grad)"},

    {"sqrt", "self: grad / (result * 2)"},
    {"rsqrt", "self: grad * -0.5 * cube(result)"},
    {"exp", "self: grad * result"},
    {"exp2 special_exp2", "self: grad * result * 0.6931471805599453"},
    {"expm1 special_expm1", "self: grad * (result + 1)"},
    {"log", "self: grad / self"},
    {"log1p special_log1p", "self: grad / (self + 1)"},
    {"log2", "self: grad / (self * 0.6931471805599453)"},
    {"log10", "self: grad / (self * 2.302585092994046)"},
    {"logaddexp", "self: grad * sigmoid(self - other); other: grad * sigmoid(other - self)"},
    {"logaddexp2", "self: grad / (exp2(other - self) + 1); other: grad / (exp2(self - other) + 1)"},
    {"xlogy special_xlogy", "self: unless((self == 0) & (other <= 0), xlogy(grad, other)); other: grad * self / other"},
    {"special_xlog1py", "self: unless((self == 0) & (other <= -1), special_xlog1py(grad, other)); other: grad * self / (other + 1)"},
    {"special_entr", "self: -grad * (self.log() + 1)"},

    {"sin", "self: grad * self.cos()"},
    {"cos", "self: grad * -self.sin()"},
    {"tan", "self: grad * (result * result + 1)"},
    {"asin arcsin", "self: grad * rsqrt(1 - self * self)"},
    {"acos arccos", "self: -grad * rsqrt(1 - self * self)"},
    {"atan arctan", "self: grad / (self * self + 1)"},
    {"atan2 arctan2", "self: grad * other * inverse_or_zero(self * self + other * other); "
                      "other: -grad * self * inverse_or_zero(self * self + other * other)"},
    {"hypot", "self: grad * (self / result); other: grad * (other / result)"},
    {"sinh", "self: grad * self.cosh()"},
    {"cosh", "self: grad * self.sinh()"},
    {"tanh", "self: grad * (1 - result * result)"},
    {"asinh arcsinh", "self: grad * rsqrt(self * self + 1)"},
    {"acosh arccosh", "self: grad * rsqrt(self * self - 1)"},
    {"atanh arctanh", "self: grad / (1 - self * self)"},
    {"deg2rad", "self: deg2rad(grad)"},
    {"rad2deg", "self: rad2deg(grad)"},

    {"erf special_erf", "self: grad * (exp(-self * self) * 1.1283791670955126)"},
    {"erfc special_erfc", "self: grad * (exp(-self * self) * -1.1283791670955126)"},
    {"erfinv special_erfinv", "self: grad * (exp(result * result) * 0.886226925452758)"},
    {"special_erfcx", "self: grad * (self * result * 2 - 1.1283791670955126)"},
    {"special_ndtr", "self: grad * normal_density(self)"},
    {"special_ndtri", "self: grad / normal_density(result)"},
    {"special_log_ndtr", "self: grad * (exp(self * self * -0.5 - result) * 0.3989422804014327)"},
    {"lgamma special_gammaln", "self: grad * digamma(self)"},
    {"digamma special_digamma special_psi", "self: grad * polygamma(1, self)"},
    {"special_zeta", "other: grad * -self * special_zeta(self + 1, other)"},
    {"igamma special_gammainc", "other: grad * exp((self - 1) * other.log() - other - self.lgamma())"},
    {"igammac special_gammaincc", "other: -grad * exp((self - 1) * other.log() - other - self.lgamma())"},
    {"i0 special_i0", "self: grad * special_i1(self)"},
    {"special_i0e", "self: grad * (special_i1e(self) - self.sign() * result)"},
    {"special_i1", "self: grad * where(self == 0, 0.5, i0(self) - result * inverse_or_zero(self))"},
    {"special_i1e", "self: grad * where(self == 0, 0.5, special_i0e(self) - result * (self.sign() + inverse_or_zero(self)))"},

    {"relu", "self: unless(result <= 0, grad)"},
    {"relu6", "self: unless((self <= 0) | (self >= 6), grad)"},
    {"hardtanh", "self: unless((self <= min_val) | (self >= max_val), grad)"},
    {"threshold", "self: unless(self <= threshold, grad)"},
    {"leaky_relu", "self: where(self > 0, grad, grad * negative_slope)"},
    {"elu", "self: grad * scale * where(self > 0, 1.0, alpha * input_scale * exp(unless(self > 0, self) * input_scale))"},
    {"sigmoid special_expit", "self: grad * (1 - result) * result"},
    {"log_sigmoid", "self: grad * sigmoid(-self)"},
    // PyTorch rounds the sixth to float32.
    {"hardsigmoid", "self: only((self > -3) & (self < 3), grad * 0.1666666716337204)"},
    {"hardswish", "self: unless(self <= -3, where(self < 3, grad * (self / 3 + 0.5), grad))"},
    {"silu", "self: grad * silu_slope(self)"},
    {"mish", "self: grad * mish_slope(self)"},
    {"softplus", "self: where(self * beta > threshold, grad, grad * sigmoid(self * beta))"},
    {"hardshrink softshrink", "self: unless(self.abs() <= lambd, grad)"},
    {"rl::normal_below", "self: grad * normal_density(self)"},
    {"rl::gelu_erf", "self: grad * gelu_slope(self)"},
    {"rl::gelu_tanh", "self: grad * gelu_tanh_slope(self)"},

    {"rl::reduce_sum", "self: with_trailing(grad, count).expand(self_size)"},
    {"rl::reduce_prod", "self: with_trailing(grad, count) * product_of_others(self, count)"},
    {"rl::reduce_max rl::reduce_min", "self: shared_among_extremes(grad, self, result, count)"},
    {"rl::contract", "a: contracted_for(a_size, with_trailing(grad, count), b); b: contracted_for(b_size, with_trailing(grad, count), a)"},
    {"rl::found_in", "self: shared_among_equals(grad, self, result); value: none"},
    {"rl::with_zero_slope", "value: grad; input: tied_to(zeros(input_size, dtype=grad.dtype), grad)"},
    {"rl::either_path", "a: grad * path_share(a, result); b: grad * path_share(b, result)"},
    {"softmax _safe_softmax", "self: softmax_gradient(grad, result, dim)"},
    {"log_softmax", "self: log_softmax_gradient(grad, result, dim)"},
    {"rl::extreme_of", "magnitudes: only(magnitudes == result, grad / sum_over((magnitudes == result).to(grad.dtype), dims, True).clamp_min(1))"},
    {"rl::root_of", "powers: root_gradient(grad, powers, exponent, result)"},
    {"rl::running_sum", "self: sums_from_end(grad, dim)"},
    {"rl::running_product", "self: running_product_gradient(grad, self, dim)"},
    {"rl::running_log_sum", "self: running_log_sum_gradient(grad, self, result, dim)"},
    {"rl::gather_along", "self: scatter_sum(zeros(self_size, dtype=grad.dtype), dim, index, grad)"},
    {"rl::scatter_sum", "self: grad; src: gathered_for(src_size, grad, dim, index)"},
    {"rl::scatter_copy", "self: scatter_copy(grad, dim, index, zeros([], dtype=grad.dtype).expand(index.size())); "
                         "src: gathered_for(src_size, grad, dim, index)"},
    {"rl::scatter_prod", "self: grad * scatter_prod(ones_like(grad), dim, index, src); src: scattered_factor_gradient(grad, self, dim, index, src)"},
    // For `self`, PyTorch gives the gradient of the part that is overwritten, and not of the rest.
    {"as_strided_scatter", "src: grad.contiguous().as_strided(size, stride, storage_offset)"},
    {"embedding", "weight: embedding_gradient(grad, weight_size, indices, padding_idx, scale_grad_by_freq)"},
    {"rl::scatter_max rl::scatter_min", "self: only(self == result, share_of_ties(grad, self, dim, index, src, result)); "
        "src: only(src == gathered_for(src_size, result, dim, index), "
        "gathered_for(src_size, share_of_ties(grad, self, dim, index, src, result), dim, index))"},

    {"rl::apply_dropout", "input: apply_dropout(grad, mask, p)"},
    {"rl::dropped", "input: dropped(grad, size, p, seed, offset)"},
    {"normal", "mean: zeros_like(grad); std: zeros_like(grad)", Broadcasting},
    {"bernoulli", "self: zeros_like(grad); p: zeros_like(grad)", Broadcasting},
    {"rl::rounded_straight_through", "self: grad"},

    {"rl::fourier_complex", "self: fitted_along(fourier_complex(grad, dim, length, not forward, scale), dim, self_size)", Conjugating},
    {"rl::fourier_from_real", "self: fitted_along(real_part(fourier_complex(grad, dim, length, not forward, scale)), dim, self_size)", Conjugating},
    {"rl::fourier_to_real", "self: fitted_along(with_mirrors(fourier_from_real(grad, dim, length, not forward, scale), dim, length), dim, self_size)", Conjugating},
    {"rl::overlap_add", "frames: grad.unfold(1, frames_size[2], hop)"},

    {"rl::solve_triangle", "a: triangle_of(-solve_triangle(a.mT, grad, not upper, unit) @ result.mT, upper, unit); "
                           "b: solve_triangle(a.mT, grad, not upper, unit)"},
    {"rl::swap_rows", "b: swap_rows(grad, pivots, not backwards)"},
    {"rl::factor_lu", "a: lu_gradient(grad, result, result1)"},
    {"rl::factor_cholesky", "a: cholesky_gradient(grad, result)", Conjugating},
    {"rl::hermitian_spectrum", "a: hermitian_gradient(grad, grad1, result, result1 if with_vectors else hermitian_spectrum(a, True)[1])", Conjugating},
    {"rl::general_spectrum", "a: spectrum_gradient(grad, grad1, (result, result1) if with_vectors else general_spectrum(a, True))", Conjugating},
    {"rl::singular_values", "a: singular_gradient(grad, grad1, grad2, (result, result1, result2) if with_vectors else singular_values(a, True, False))", Conjugating},
    // As in PyTorch, these two take the whole of the factor, and not its triangle, to be the argument.
    {"cholesky_inverse", "self: factor_gradient(result @ grad @ result, self, upper)", Conjugating},
    {"cholesky_solve", "self: cholesky_solve(grad, input2, upper).sum_to_size(self_size); "
                       "input2: factor_gradient(cholesky_solve(grad, input2, upper) @ result.mH, input2, upper)", Conjugating},
    {"linalg_qr", "A: qr_gradient(grad, grad1, result, result1, mode)", Conjugating},
    {"linalg_pinv", "self: pseudoinverse_gradient(grad, self, result); atol: none; rtol: none; rcond: none", Conjugating},
    {"linalg_det", "A: with_trailing(grad, 2) * cofactors(A, result)"},
    {"rl::matrix_exponential", "a: exponential_gradient(grad, a)"},
};
// clang-format on

}  // namespace

std::span<const Formulas> derivative_table() { return table; }

}  // namespace rushlight::core
