// Every formula of the table against finite differences in float64, to second order.

#include "autograd/derivatives.h"

#include <gmock/gmock.h>

#include <random>
#include <set>
#include <sstream>

#include "autograd/tape.h"
#include "frontend/program/program.h"
#include "interpreter/interpret.h"
#include "interpreter/machine.h"
#include "operators/registry.h"

namespace rushlight::core {
namespace {

/// Of `x` and `y`, which are 3 by 3 with elements between 0.2 and 0.8. `z` is x + iy, `spd` is symmetric and
/// positive-definite, and `index` has repeats in each column.
// clang-format off
constexpr std::string_view expressions[] = {
    "torch.add(x, y[0], alpha=3)", "torch.sub(x[0], y, alpha=0.5)", "torch.rsub(x, y, alpha=2)", "x * y[:, :1] * 3",
    "x / y + 2 / x + y / 2", "torch.div(x * 9, y, rounding_mode='floor') * x", "(x * 9) % y", "torch.fmod(x * -9, y)",
    "x ** y + 2 ** x + x ** 2 + y ** -0.5 + x ** 0", "torch.float_power(x, y)", "torch.gelu(x, approximate='tanh')",
    "torch.addcmul(x, y, x, value=2)", "torch.addcdiv(x, y, x, value=2)", "torch.lerp(x, y, x * y)", "-(x - 0.5).abs()",
    "(x * 9).floor() * x + (y * 9).round() + (x - y).sign()", "torch.copysign(x, y - 0.5)", "x.reciprocal()",
    "(x * 9).frac()", "torch.frexp(x * 9)[0]", "torch.nextafter(x, y)",

    "z.sgn()", "z.angle() + z.abs()", "z.conj() * z.exp()", "torch.polar(x, y)", "z.real * z.imag", "torch.view_as_real(z * z)",
    "torch.view_as_complex(torch.stack([x, y], -1)).sin()", "torch.nan_to_num(z)", "z @ z.mT / (z + 1)", "z ** z",

    "torch.maximum(x, y) * torch.minimum(x, y[0])", "torch.clamp_min(x, y) * torch.clamp_max(x, y[0])",
    "torch.clamp(x, y[0] - 0.1, y[0] + 0.1)", "torch.fmax(x, y) * torch.fmin(x, y[0])", "torch.where(x > 0.5, x, y)",
    "x.masked_fill(x > 0.5, y[0, 0])",

    "x.sqrt() + y.rsqrt()", "x.exp() + x.exp2() + y.expm1()", "x.log() + x.log1p() + y.log2() + y.log10()",
    "torch.logaddexp(x, y) + torch.logaddexp2(x, y)", "torch.xlogy(x, y) + torch.special.xlog1py(x, y) + torch.special.entr(x)",
    "x.sin() + x.cos() + y.tan()", "x.asin() * y.acos() + x.atan()", "torch.atan2(x, y) + torch.hypot(x, y)",
    "x.sinh() + x.cosh() + y.tanh()", "x.asinh() + (x + 1).acosh() + y.atanh()", "x.deg2rad() + y.rad2deg() / 50",
    "x.erf() * y.erfc() + x.erfinv() + torch.special.erfcx(y)",
    "torch.special.ndtr(x) + torch.special.ndtri(y) + torch.special.log_ndtr(x)", "x.lgamma() + y.digamma()",
    "torch.special.zeta(3, x + 1)", "torch.igamma(torch.full_like(x, 2), x) * torch.igammac(torch.full_like(x, 3), y)",
    "x.i0() + torch.special.i0e(y) + torch.special.i1(x) + torch.special.i1e(y)",
    "torch.special.bessel_j0(x) + torch.special.bessel_j1(y) + torch.special.bessel_y0(x + 1) + torch.special.bessel_y1(y + 1)",
    "torch.special.modified_bessel_k0(x) + torch.special.modified_bessel_k1(y + 1)", "x.logit() + torch.sinc(x - y) + torch.sinc(y / 10)",

    "torch.relu(x - y) + torch.relu6(x * 12) + torch.hardtanh(y * 2)", "torch.threshold(x, 0.5, 2) + torch.leaky_relu(x - y, 0.1)",
    "torch.elu(x - y, 2, 3, 4)", "x.sigmoid() + torch.log_sigmoid(y)", "torch.hardsigmoid(x * 5) + torch.hardswish(y * 5)",
    "torch.silu(x) + torch.mish(y) + torch.softplus(x, 2, 1)", "torch.hardshrink(x) + torch.softshrink(y)", "torch.gelu(x)",
    "torch.prelu(x - y, y[0])",

    "torch.binary_cross_entropy_with_logits(x, y, None, y[0], 0)", "torch.binary_cross_entropy(x, y, None, 0)",
    "torch.smooth_l1_loss(x, y, 0, 0.2) + torch.huber_loss(x, y, 0, 0.3)", "torch.cosine_similarity(x, y)", "torch.cdist(x, y, math.inf)",

    "x.sum([0]) * y.prod(1)", "x.amax([0]) * y.amin([1])", "x.max() * y.median()", "x.max(0)[0]", "x @ y + x[0] @ y",
    "x.softmax(0) + y.log_softmax(1) + x.logsumexp([0])", "torch.linalg.vector_norm(x * y, math.inf, [1])", "x.norm() + y.std() + torch.linalg.vector_norm(x, 0.5)",
    "torch.scaled_dot_product_attention(torch.stack([x, y]), (x * y).repeat([1, 12, 1]), y.repeat([1, 12, 1]), is_causal=True)[1]",
    "x.cumsum(0) * y.cumprod(1) + x.logcumsumexp(0)", "torch.addmm(x, x, y, beta=0)", "(x + 0.5).flatten().cumprod(0)",
    "torch.ctc_loss((x * y).log_softmax(1), torch.tensor([1, 2]), [3], [2])",

    "x.gather(0, index)", "x.scatter_add(0, index, y)", "x.scatter(1, torch.tensor([[2, 0]]), y)",
    "x.scatter_reduce(0, index, y, 'prod')", "x.scatter_reduce(0, index, y, 'amax') * x.scatter_reduce(0, index, y, 'amin')",
    "torch.segment_reduce(x * y, 'max', lengths=torch.tensor([1, 2]))", "torch.nansum(x * y)", "torch.threshold_backward(x * y, y, 0.5)", "torch.cdist(x, y, 3.0) + torch.cdist(x, y)",
    "torch.pdist(torch.cat([x, y]), 3.0) + torch.pdist(torch.cat([y, x]))",
    "torch.embedding(x, index)", "torch.as_strided_scatter(torch.zeros_like(x), y[0], [3], [2], 1)",

    "torch.dropout(x, 0.4, True)", "torch.native_dropout(x, 0.4, True)[0]", "torch.bernoulli(x) + torch.bernoulli(x, y) * x",

    "torch.fft.fft(z, 4)", "torch.fft.rfft(x, 2)", "torch.fft.irfft(z) + torch.fft.irfft(z, 5)[:, :4]", "torch.fft.fft2(x)",
    "torch.istft(z, 4, 2, 4, torch.ones([4], dtype=x.dtype))",

    "torch.linalg.solve(spd, y)", "torch.linalg.solve_triangular(spd, y, upper=True)", "torch.linalg.lu(x[:2])[2]",
    "torch.linalg.lu(x[:, :2])[1]", "torch.linalg.inv(z + spd)", "torch.linalg.cholesky(spd)", "torch.cholesky_inverse(spd.tril())",
    "torch.cholesky_solve(y, spd.triu(), True)", "torch.linalg.eigvalsh(spd)", "torch.linalg.eigh(spd)[1].square()",
    "torch.linalg.eigh(z + z.mH)[1].abs()", "torch.linalg.eigvals(x).exp().sum()", "torch.linalg.eig(x)[1].abs().sum([1])",
    "torch.linalg.svdvals(x)", "torch.linalg.svd(x[:, :2], False)[0].square()", "torch.linalg.svd(z[:2], False)[2].abs()",
    "torch.linalg.qr(x[:, :2])[0]", "torch.linalg.qr(z[:2])[1]", "torch.linalg.pinv(z[:2])", "torch.linalg.det(z)",
    "torch.linalg.matrix_exp(x)", "torch.linalg.householder_product(x, y[0])",

    // Views and writes.
    "x.t().flip([0]).reshape([9])[1::2]", "x.expand([2, 3, 3]) * y.diagonal()", "x.flatten().unfold(0, 4, 2)",
    "x.as_strided([2, 2], [1, 1], 3)", "x[:, 1:].t()[1]", "torch.cat([x, y[:1]]) * torch.stack(y.unbind(1) + [x[0]])",
    "(x * 1).index_put_([index[0]], y, True)", "(x * 1).mul_(y).sin_()", "(x * y).fill_diagonal_(2)",
    "torch.conv2d(x.view([1, 1, 3, 3]), y[:2, :2].view([1, 1, 2, 2]), None, [1], [1])", "torch.max_pool2d(x.unsqueeze(0), [2], [1])",
    "torch.layer_norm(x, [3], y[0], y[1])", "torch.conv_transpose1d(x.unsqueeze(0), y.unsqueeze(1), None, [2], [1], [1])",
};
// clang-format on

/// These follow PyTorch and not calculus. The Python tests check them.
const std::set<std::string> conventions{"as_strided_scatter self", "normal mean", "normal std"};

/// `loss` is not linear, so the second order goes through each formula's dependence on its gradient.
constexpr std::string_view script = R"(
def loss(x: Tensor, y: Tensor) -> Tensor:
  torch.manual_seed(1)
  index = torch.tensor([[0, 2, 1], [0, 1, 1], [2, 2, 0]])
  z = torch.complex(x, y)
  spd = x @ x.mT + torch.eye(3, dtype=x.dtype)
  out = {}
  parts = (torch.view_as_real(out) if out.is_complex() else out).flatten()
  return (parts.sin() * (torch.arange(parts.numel()) + 1)).mean()

def along(value: Tensor, x: Tensor, y: Tensor, u: Tensor, v: Tensor) -> Tensor:
  total = torch.zeros([], dtype=x.dtype)
  for gradient, direction in zip(torch.autograd.grad([value], [x, y], None, True, True, True), [u, v]):
    if gradient is not None:
      total = total + (gradient * direction).sum()
  return total

def orders(x: Tensor, y: Tensor, u: Tensor, v: Tensor, step: float) -> List[float]:
  x, y = (x + u * step).requires_grad_(), (y + v * step).requires_grad_()
  value = loss(x, y)
  slope = along(value, x, y, u, v)
  return [float(value), float(slope), float(along(slope, x, y, u, v))]
)";

/// Interprets everything, and notes the formulas that it meets.
class NotingRunner final : public Runner {
 public:
  Value call(const Function& function, const Values& arguments) override {
    Values consumed = arguments;
    return interpret(function, span_of(consumed), context);
  }

  Values run_backward(const BackwardPlan& backward_plan, Values inputs) override {
    for (const BackwardPlan::Transfer& transfer : backward_plan.transfers) used.insert(transfer.function);
    const std::unique_ptr<Graph> graph = make_backward_graph(backward_plan);
    Values results(backward_plan.wanted.size());
    run(compile_bytecode(*graph, Profiling::Off), span_of(inputs), Inputs::Consume, span_of(results),
        context);
    return results;
  }

  Context context;
  std::set<const Function*> used;
};

Value random_matrix(double low, double high, std::mt19937& random) {
  const TensorRef matrix = Tensor::empty(DType::F64, {3, 3});
  std::generate_n(matrix->edit<double>(), 9,
                  [&] { return std::uniform_real_distribution(low, high)(random); });
  return matrix;
}

void check_against_differences(std::string_view expression, NotingRunner& runner) {
  constexpr double step = 1e-6;
  const Model model =
      model_from_script(std::make_shared<Source>(Source{"case.py", fmt::format(script, expression), {}}));
  std::mt19937 random(2);
  Values arguments{model.root,
                   random_matrix(0.2, 0.8, random),
                   random_matrix(0.2, 0.8, random),
                   random_matrix(-1, 1, random),
                   random_matrix(-1, 1, random),
                   0.0};
  const auto orders_at = [&](double distance) {
    const Tape tape(runner.context, runner, true);
    arguments.back() = distance;
    return runner.call(*model.root.object().type()->find_method("orders"), arguments).list().items();
  };
  const Values here = orders_at(0);
  const Values ahead = orders_at(step);
  const Values behind = orders_at(-step);
  for (const size_t order : {1, 2}) {
    const double difference = (ahead[order - 1].real() - behind[order - 1].real()) / (2 * step);
    EXPECT_NEAR(here[order].real(), difference, 1e-6 * (1 + std::abs(difference)))
        << expression << ", order " << order;
    EXPECT_NE(difference, 0) << expression;
  }
}

/// "add other" for each formula of the row that no overload of its operators has used.
std::set<std::string> unused_formulas(const Formulas& row, const std::set<const Function*>& used) {
  std::map<std::string, bool> is_used;
  std::istringstream names{std::string(row.operators)};
  std::string first;
  for (std::string name; names >> name;) {
    if (first.empty()) first = name;
    const auto& overloads = find_operators(name.find("::") == std::string::npos ? "aten::" + name : name);
    EXPECT_FALSE(overloads.empty()) << name;
    for (const Operator* op : overloads) {
      for (size_t index = 0; const Derivative& derivative : derivatives_of(*op).by_argument) {
        const std::string formula = first + " " + op->schema.parameters[index++].name;
        if (derivative.for_real == nullptr) continue;
        EXPECT_NO_THROW(derivative.for_real->graph()) << formula;
        is_used[formula] |= used.contains(derivative.for_real) || used.contains(derivative.for_complex);
      }
    }
  }
  std::set<std::string> unused;
  for (const auto& [formula, has_run] : is_used) {
    if (!has_run) unused.insert(formula);
  }
  return unused;
}

TEST(Derivatives, EachAgreesWithFiniteDifferencesToSecondOrder) {
  NotingRunner runner;
  for (const std::string_view expression : expressions) {
    try {
      check_against_differences(expression, runner);
    } catch (const Error& error) {
      ADD_FAILURE() << expression << ": " << error.what();
    }
  }
  std::set<std::string> unused;
  for (const Formulas& row : derivative_table()) unused.merge(unused_formulas(row, runner.used));
  EXPECT_EQ(unused, conventions);
}

}  // namespace
}  // namespace rushlight::core
