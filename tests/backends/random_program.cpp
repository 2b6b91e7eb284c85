#include "tests/backends/random_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "autograd/host_operator.h"
#include "interpreter/interpret.h"
#include "operators/registry.h"

namespace rushlight::core {
namespace {

constexpr const char* hinted_body = R"(def body(u: Tensor, times: int) -> Tensor:
  v = u * 1
  for trip in range(times):
    v = v * 2 + u
  return v
)";

constexpr size_t highest_rank = 5;

struct Variable {
  std::string name;
  Shape sizes;
};

class Writer {
 public:
  Writer(const Shape& sizes, std::mt19937& random, bool takes_gradients)
      : random_(random),
        takes_gradients_(takes_gradients),
        variables_{{"a", sizes}, {"b", {sizes[1]}}, {"self.state", sizes}} {
    text_ = "def forward(self, a: Tensor, b: Tensor, n: int, k: float, flag: bool) -> List[Tensor]:\n";
    if (takes_gradients) {
      line("x, y = a.detach().requires_grad_(), b.requires_grad_()");
      line("a, b = x * self.weight.requires_grad_(), y.clone()");
      variables_.pop_back();
    }
    define("self.weight * 0.5", sizes);
  }

  std::string write() {
    for (int64_t left = 4 + below(14); left > 0; --left) statement();
    if (takes_gradients_) return finish_with_gradients();
    line("return [{}, {}, {}, {}]", any().name, any().name, any().name, variables_.back().name);
    return text_;
  }

 private:
  int64_t below(size_t bound) { return static_cast<int64_t>(random_() % bound); }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }
  /// Recent ones are likelier, which makes chains.
  Variable any() { return variables_[std::max(below(variables_.size()), below(variables_.size()))]; }
  std::string number() { return one_of({"2", "-1", "0.5", "k", "n", "self.count", "0", "1", "b.size(0)"}); }

  template <class... Ts>
  void line(fmt::format_string<Ts...> format, Ts&&... args) {
    text_ += std::string(2 * depth_, ' ') + fmt::format(format, std::forward<Ts>(args)...) + "\n";
  }

  void define(const std::string& expression, const Shape& sizes) {
    variables_.push_back({fmt::format("t{}", names_++), sizes});
    line("{} = {}", variables_.back().name, expression);
  }

  /// One that broadcasts to these sizes.
  std::string fitting(const Shape& sizes) {
    for (int tries = 0; tries < 8; ++tries) {
      const Variable other = any();
      const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
      if (other.sizes.size() <= sizes.size() &&
          std::equal(other.sizes.rbegin(), other.sizes.rend(), sizes.rbegin(), fits))
        return other.name;
    }
    return "torch.tensor(3)";
  }

  std::string whole(const std::string& name) const {
    return takes_gradients_ ? name + ".sin()" : name + ".float().clamp(-6.0, 6.0).round()";
  }

  /// Rounding moves neither these nor their gradients far.
  std::string smooth(const Variable& x) {
    switch (below(4)) {
      case 0:
        return fmt::format("torch.{}({})", one_of({"tanh", "sigmoid", "cos", "silu", "gelu", "atan"}),
                           x.name);
      case 1: return fmt::format("{} {} {}", x.name, one_of({"+", "*"}), number());
      case 2: return fmt::format("torch.where({} > 0.3, {}, {})", x.name, x.name, fitting(x.sizes));
      default: return fmt::format("{} {} {}", x.name, one_of({"+", "-", "*", "*"}), fitting(x.sizes));
    }
  }

  void gradient_statement(const Variable& x) {
    switch (below(4)) {
      case 0: return line("cut = annotate(List[int], {}.flatten().long().tolist())", x.name);
      case 1:
        line("with torch.no_grad():");
        ++depth_;
        if (below(2) == 0) line("cut = annotate(List[int], b.long().tolist())");
        define(smooth(x), x.sizes);
        --depth_;
        return;
      default:
        define(x.name + " * 0", x.sizes);
        line("if {}.requires_grad:", x.name);
        line("  found = torch.autograd.grad([({}.sum() + y.sum()).sin()], [{}], None, True, {}, True)[0]",
             any().name, x.name, one_of({"True", "True", "False"}));
        line("  {0} = {0} if found is None else unchecked_cast(Tensor, found)", variables_.back().name);
    }
  }

  std::string finish_with_gradients() {
    line("loss = {}.sum() + ({} * 2).cos().sum() + (x * y * self.weight).sum()", any().name,
         variables_.back().name);
    line("loss.backward()");
    line("results = [loss.detach(), x.grad, y.grad, self.weight.grad.clone()]");
    line("with torch.no_grad():");
    line("  self.weight.sub_((self.weight.grad + 0.01).sin().round(), alpha=0.125)");
    if (below(2) == 0) line("  self.weight.grad.zero_()");
    line("return results");
    return text_;
  }

  std::string elementwise(const Variable& x) {
    if (takes_gradients_) return smooth(x);
    switch (below(7)) {
      case 0:
        return fmt::format("torch.{}({}.float())",
                           one_of({"exp", "tanh", "sigmoid", "sin", "cos", "erf", "log", "sqrt", "relu",
                                   "floor", "atan", "elu"}),
                           x.name);
      case 1: return fmt::format("{} {} {}", x.name, one_of({"+", "*", "/"}), number());
      case 2:
        return fmt::format("{}.to(torch.{})", x.name,
                           one_of({"float64", "float32", "float32", "float16", "bfloat16", "int64", "int32",
                                   "int8", "uint8"}));
      case 3: return fmt::format("torch.where({} > {}, {}, {})", x.name, number(), x.name, fitting(x.sizes));
      case 4:
        return fmt::format("torch.{}({}, {})", one_of({"maximum", "minimum", "sub", "remainder", "div"}),
                           x.name, fitting(x.sizes));
      default: return fmt::format("{} {} {}", x.name, one_of({"+", "*"}), fitting(x.sizes));
    }
  }

  void view(const Variable& x) {
    Shape sizes = x.sizes;
    const int64_t dim = below(sizes.size());
    const int64_t start = below(sizes[dim]);
    const int64_t step = 1 + below(2);
    switch (below(9)) {
      case 8:
        sizes[dim] = (sizes[dim] + 1) / 2;
        return define(fmt::format("{}.chunk(2, {})[0]", x.name, dim), sizes);
      case 7:
        sizes[dim] = std::min<int64_t>(sizes[dim], 12);
        return define(fmt::format("torch.slice({}, {}, {})", x.name, dim, one_of({"0, 12", "-12"})), sizes);
      case 6:
        sizes[dim] = std::min(sizes[dim], sizes[dim] * 3 / 4 + 1);
        return define(
            fmt::format("torch.slice({0}, {1}, 0, int((torch.tensor({0}.size({1})) * 0.75).long()) + 1)",
                        x.name, dim),
            sizes);
      case 0:
        std::swap(sizes[dim], sizes.back());
        return define(fmt::format("{}.transpose({}, -1)", x.name, dim), sizes);
      case 1:
        sizes.erase(sizes.nth(dim));
        return define(fmt::format("{}.select({}, {})", x.name, dim, start), sizes);
      case 2: return define(x.name + ".reshape([-1])", {Layout::contiguous(DType::F32, sizes).numel()});
      case 3:
        return define(
            fmt::format("{}.{}", x.name, one_of({"contiguous()", "clone()", "detach()", "flip([0])"})),
            sizes);
      default:
        sizes[dim] = (sizes[dim] - start + step - 1) / step;
        return define(fmt::format("torch.slice({}, {}, {}, None, {})", x.name, dim,
                                  start == 2 ? "n" : std::to_string(start), step),
                      sizes);
    }
  }

  void combine(const Variable& x) {
    Shape sizes = x.sizes;
    const int64_t dim = below(sizes.size());
    switch (below(5)) {
      case 0:
        sizes[dim] *= 2;
        return define(fmt::format("torch.cat([{}, {}], {})", x.name, elementwise(x), dim), sizes);
      case 1: {
        const bool by_weight = sizes.back() == variables_[1].sizes[0];
        const std::string right =
            by_weight ? "self.weight.t()" : fmt::format("{0}.reshape([-1, {0}.size(-1)])[:1].t()", x.name);
        sizes.back() = by_weight ? variables_[0].sizes[0] : 1;
        return define(fmt::format("{} @ {} + 0.0", whole(x.name), whole(right)), sizes);
      }
      case 2:
        return define(fmt::format("torch.index_select({0}, 0, torch.arange({0}.size(0)) + n // 3)", x.name),
                      sizes);
      default:
        sizes[dim] = 1;
        return define(fmt::format("{}.{}([{}], True) + 0.0", whole(x.name),
                                  takes_gradients_ ? "sum" : one_of({"sum", "amax", "amin"}), dim),
                      sizes);
    }
  }

  void raise_rank(const Variable& x) {
    Shape sizes = x.sizes;
    const int64_t dim = below(sizes.size() + 1);
    const int64_t kind = below(3);
    sizes.insert(sizes.nth(dim), 1 + kind);
    if (kind == 0) return define(fmt::format("{}.unsqueeze({})", x.name, dim), sizes);
    if (kind == 1)
      return define(fmt::format("torch.stack([{}, {}], {})", x.name, elementwise(x), dim), sizes);
    define(fmt::format("{0}.unsqueeze({1}).expand({0}.size()[:{1}] + [3] + {0}.size()[{1}:])", x.name, dim),
           sizes);
  }

  /// Along the last dimension, or the last two.
  void slide_window(const Variable& x) {
    Shape sizes = x.sizes;
    const int64_t rank = sizes.size() > 1 && below(2) == 0 ? 2 : 1;
    const int64_t stride = 1 + below(3);
    for (auto size = sizes.end() - rank; size != sizes.end(); ++size) *size = (*size - 1) / stride + 1;
    const std::string images =
        fmt::format("{0}.reshape([-1, 1] + {1}.size()[-{2}:])", whole(x.name), x.name, rank);
    const std::string taps = fmt::format("(torch.arange({}) - 2).view([1, 1] + [3] * {}).to({}.dtype)",
                                         rank == 1 ? 3 : 9, rank, whole(x.name));
    const std::string windows = fmt::format("w{}", names_++);
    if (takes_gradients_ || below(3) > 0) {
      line("{0} = torch.conv{1}d({2}, {3}, None, [{4}], [1]) + 0.0", windows, rank, images, taps, stride);
    } else {
      line("{0} = torch.max_pool{1}d({2}, [3], [{3}], [1]) + 0.0", windows, rank, images, stride);
    }
    define(fmt::format("{0}.view({1}.size()[:-{2}] + {0}.size()[2:])", windows, x.name, rank), sizes);
  }

  /// The number of elements that a mask picks depends on the data.
  void use_mask(const Variable& x) {
    const std::string mask = fmt::format("({} > 0.3)", x.name);
    switch (below(7)) {
      case 6: return define(fmt::format("{0}[:int({1}.sum()) % 5 + 1].sum() + 0.0", whole(x.name), mask), {});
      case 5:
        return define(fmt::format("{0}.flatten().repeat_interleave({1}.flatten().long() + 1).sum() + 0.0",
                                  whole(x.name), mask),
                      {});
      case 4:
        return define(
            fmt::format("torch._unique2({}.long() + ({} > 2).long(), True, True)[1].double()", mask, x.name),
            x.sizes);
      case 3: return define(fmt::format("({}.nonzero() % 3).sum().double()", mask), {});
      case 0: return define(fmt::format("{}.masked_fill({}, 2)", x.name, mask), x.sizes);
      case 1: return define(fmt::format("({}[{}] * 2).sum() + 0.0", whole(x.name), mask), {});
      default:
        define(x.name + " * 2", x.sizes);
        line("{0}[{1}] = {0}[{1}] * 3", variables_.back().name, mask);
    }
  }

  void order(const Variable& x) {
    const int64_t dim = below(x.sizes.size());
    if (takes_gradients_ || below(3) == 0)
      return define(fmt::format("{}.cumsum({})", whole(x.name), dim), x.sizes);
    define(fmt::format("torch.sort({}, stable=True, dim={}, descending={})[{}]", x.name, dim,
                       one_of({"True", "False"}), below(2)),
           x.sizes);
  }

  /// Overwriting what a gradient needs is an error, which should be rare.
  Variable unsaved_like(const Variable& x) {
    define(x.name + " + 1", x.sizes);
    if (!x.sizes.empty() && below(3) > 0) view(Variable(variables_.back()));
    return variables_.back();
  }

  /// The position is out of range when `n` is 3.
  void write_by_index(const Variable& x) {
    const int64_t dim = below(x.sizes.size());
    const std::string at = fmt::format("torch.tensor([0]) + n // 3 * 99 + {}.size({}) // 2", x.name, dim);
    const std::string part = fmt::format("{}.narrow({}, 0, 1){}", x.name, dim, one_of({"", " * 2"}));
    const std::string write = one_of({"index_copy", "index_add"});
    switch (below(4)) {
      case 0: return line("{}.index_fill_({}, {}, 1)", x.name, dim, at);
      case 1: return line("{0}.copy_({0}.{1}({2}, {3}, {4}))", x.name, write, dim, at, part);
      default: return line("{}.{}_({}, {}, {})", x.name, write, dim, at, part);
    }
  }

  void write_to(const Variable& x) {
    switch (below(takes_gradients_ ? 6 : 8)) {
      case 6:
      case 7:
        return define(fmt::format("ops.differential.{2}({0}, {1}.to({0}.dtype))", x.name, fitting(x.sizes),
                                  one_of({"add_", "shaped_add_", "shaped_add_"})),
                      x.sizes);
      case 0: return line("{}.copy_({})", x.name, fitting(x.sizes));
      case 1: return line("{}.fill_({})", x.name, number());
      case 2: return line("self.kept = {}{}", x.name, takes_gradients_ ? ".detach()" : "");
      case 3: return line("self.count = self.count % 5 + 1");
      default: return line("{0}.{1}({2}.to({0}.dtype))", x.name, one_of({"add_", "mul_"}), fitting(x.sizes));
    }
  }

  /// `carried` gets a new value in it.
  void block(const Variable& carried) {
    const size_t visible = variables_.size();
    ++depth_;
    for (int64_t left = below(3); left > 0; --left) statement();
    line("{} = {}", carried.name, elementwise(carried));
    --depth_;
    variables_.resize(visible);
  }

  void control(const Variable& x) {
    define(x.name, x.sizes);
    const Variable carried = variables_.back();
    const bool loops = below(2) == 0;
    const std::string on_data = fmt::format("bool({}.sum() > 0)", whole(x.name));
    loops ? line("for i{} in range({}):", depth_, one_of({"3", "n"}))
          : line("if {}:", one_of({"flag", "n > 1", "self.count == 2", on_data}));
    block(carried);
    if (loops || below(2) == 0) return;
    line("else:");
    block(carried);
  }

  /// A `while` loop, or a `for` loop that may leave early. Each trip appends to a list.
  void collecting_loop(const Variable& x) {
    define(x.name, x.sizes);
    const Variable carried = variables_.back();
    const std::string list = fmt::format("list{}", names_++);
    line("{} = [{}]", list, carried.name);
    below(2) == 0 ? line("while len({}) <= {}:", list, one_of({"2", "n"}))
                  : line("for i{} in range({}):", depth_, one_of({"4", "n"}));
    block(carried);
    line("  {}.append({})", list, carried.name);
    if (below(2) == 0) {
      line("  if {}:", one_of({"flag", fmt::format("len({}) > 2", list),
                               fmt::format("bool({}.sum() > 0.3)", whole(carried.name))}));
      line("    break");
    }
    define(fmt::format("torch.stack({}){}", list, one_of({"[-1]", "[0]", ".flip([0])[0]"})), x.sizes);
  }

  void hinted(const Variable& x) {
    define(fmt::format("hints_wrapper(__torch__.body, ({}, n), hints={{{}}})", x.name,
                       one_of({"'fuse': False", "'unroll': False", "'unroll': 2, 'name': 'inner'",
                               "'unknown': 0.5", "'recompute': True"})),
           x.sizes);
  }

  void statement() {
    const Variable x = any();
    const int64_t rare = below(24);
    if (rare < 2 && x.sizes.size() < highest_rank && Layout::contiguous(DType::F32, x.sizes).numel() < 300)
      return raise_rank(x);
    if (rare == 2 && depth_ < 3) return collecting_loop(x);
    if ((rare == 3 || rare == 6) && !x.sizes.empty()) return use_mask(x);
    if (rare == 4 && !x.sizes.empty()) return slide_window(x);
    if (rare == 5 && !x.sizes.empty()) return order(x);
    if ((rare == 7 || rare == 8) && !x.sizes.empty() && !takes_gradients_) return write_by_index(x);
    const int64_t kind = below(takes_gradients_ ? 15 : 12);
    if (kind == 11 && below(2) == 0) return hinted(x);
    if (kind >= 12) return gradient_statement(x);
    if (kind < 2) return write_to(takes_gradients_ && below(8) > 0 ? unsaved_like(x) : x);
    if (kind < 3 && depth_ < 3) return control(x);
    if (kind < 6 && !x.sizes.empty()) return view(x);
    if (kind < 8 && !x.sizes.empty()) return combine(x);
    define(elementwise(x), x.sizes);
  }

  std::mt19937& random_;
  bool takes_gradients_;
  std::vector<Variable> variables_;
  std::string text_;
  int depth_ = 1;
  int names_ = 0;
};

/// Running it twice, or on a stale tensor, shows in the sums. Gives what `total` held before.
Value add_on_host(const Schema& /*schema*/, std::span<const Value> arguments) {
  Context context;
  const auto call = [&](const Operator& op, Values inputs) {
    return interpret(*op.body, span_of(inputs), context);
  };
  Value before = call(the_operator("rl::preserved"), {arguments[0]});
  const std::vector<const Operator*>& adders = find_operators("aten::add_");
  const auto takes_tensors = [](const Operator* op) {
    return op->schema.parameters[1].type->is(TypeKind::Tensor);
  };
  call(**std::ranges::find_if(adders, takes_tensors), {arguments[0], arguments[1], 1});
  return before;
}

/// Now and then it fails after it has written.
Value add_or_throw(const Schema& schema, std::span<const Value> arguments) {
  Value before = add_on_host(schema, arguments);
  const Tensor& total = arguments[0].tensor();
  if (total.numel() > 0 && read_element(total.data(), total.dtype()).real() == 1.5) fail("an unlucky total");
  return before;
}

}  // namespace

std::string random_program(const Shape& sizes, std::mt19937& random, bool takes_gradients) {
  if (find_operators("differential::add_").empty()) {
    register_host_operator("differential::add_(Tensor(a!) total, Tensor x) -> Tensor", add_on_host, {});
    register_host_operator("differential::shaped_add_(Tensor(a!) total, Tensor x) -> Tensor", add_or_throw,
                           {}, "empty_like(total)");
  }
  return Writer(sizes, random, takes_gradients).write() + hinted_body;
}

}  // namespace rushlight::core
