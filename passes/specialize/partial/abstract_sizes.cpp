#include "passes/specialize/partial/abstract_sizes.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "passes/specialize/hoist_guards.h"
#include "passes/specialize/partial/size_arithmetic.h"
#include "runtime/kernel/lowered_nodes.h"

namespace rushlight::core::partial {
namespace {

/// An int that took more steps to compute becomes a variable itself.
constexpr int deepest_formula = 12;

TypePtr with_simplified_sizes(const TypePtr& type) {
  if (type->layout) return is_constant(*type->layout) ? type : Type::tensor(simplified(*type->layout));
  if (!type->is(TypeKind::Tuple) || !type->name.empty()) return type;
  std::vector<TypePtr> parts;
  for (const TypePtr& part : type->parts) parts.push_back(with_simplified_sizes(part));
  return Type::tuple(std::move(parts));
}

void simplify_sizes(Node& node) {
  for (Var* output : node.outputs()) output->type = with_simplified_sizes(output->type);
  for (const auto& block : node.blocks()) {
    for (Var* parameter : block->parameters()) parameter->type = with_simplified_sizes(parameter->type);
  }
  if (node.is(NodeKind::View) || node.is(NodeKind::Alias))
    node.payload = std::make_shared<Window>(node.output()->layout(), Window::of(node).offset.simplified());
  if (!node.is(NodeKind::Size)) return;
  Size& size = node.payload_as<SizeValue>().size;
  size = size.simplified();
  if (!size.is_constant()) return;
  node.output()->replace_uses_with(Builder(node).constant(size));
  node.erase();
}

}  // namespace

AbstractSizes::AbstractSizes(Residual& residual, const SizeRequest& request)
    : residual_(residual), request_(request) {
  stages_[0] = &residual.builder().add(NodeKind::BindSizes, {}, {Type::of(TypeKind::Any)});
  stages_[0]->payload = std::make_shared<SizeBinding>(space_, 0);
  stages_[0]->output()->name = "sizes";
  if (!request.inputs_vary) return;
  for (const auto& [tensor, dims] : request.open) {
    std::vector<bool>& changed = changes_[tensor] = std::vector<bool>(2 * tensor->rank());
    for (const int64_t dim : dims) changed[dim] = true;
  }
}

void AbstractSizes::note(const Value& real, const SizeHistory& history) {
  int64_t position = 0;
  const auto next_has_changed = [&] { return std::ranges::binary_search(history.changed, position++); };
  for (const Value* leaf : sized_leaves_of(real)) {
    if (!leaf->is_tensor()) {
      if (next_has_changed()) changed_ints_.insert(leaf->integer());
      continue;
    }
    const Tensor& tensor = leaf->tensor();
    for (int64_t index = 0; index < 2 * tensor.rank(); ++index) {
      if (next_has_changed() && request_.inputs_vary)
        changes_.try_emplace(&tensor, 2 * tensor.rank()).first->second[index] = true;
    }
  }
}

Size AbstractSizes::add_input_variable(int64_t sample, int64_t least) {
  return space_->add_variable(fmt::format("n{}", name_count_++), {.least = least}, sample);
}

/// A stride that steps over a whole dimension is taken to do so always.
SymbolicLayout AbstractSizes::import_layout(const Tensor& real, Var* var) {
  SymbolicLayout layout = real.symbolic_layout();
  const std::vector<bool>& changed = changes_.at(&real);
  const int64_t rank = real.rank();
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (changed[dim] && real.sizes()[dim] > 0) layout.sizes[dim] = add_input_variable(real.sizes()[dim], 1);
  }
  Shape order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t dim) { return real.strides()[dim]; });
  const bool is_open = request_.open.contains(&real);
  Sizes spans;
  for (const int64_t dim : order) {
    const int64_t stride = real.strides()[dim];
    if (stride <= 0) continue;
    const auto fits = [&](Size span) { return !span.is_constant() && span.sample() == stride; };
    const auto span = std::find_if(spans.rbegin(), spans.rend(), fits);
    if (span != spans.rend() && (changed[rank + dim] || is_open)) {
      layout.strides[dim] = space_->add_variable(
          fmt::format("{}.stride({})", var->name.empty() ? "input" : var->name, dim), {}, stride);
      space_->assume(layout.strides[dim] == *span);
    } else if (changed[rank + dim]) {
      layout.strides[dim] = add_input_variable(stride, 1);
    }
    spans.push_back((layout.strides[dim] * layout.sizes[dim]).simplified());
  }
  Sizes& source = first_stage().sources.emplace_back(layout.sizes);
  source.insert(source.end(), layout.strides.begin(), layout.strides.end());
  stages_[0]->add_input(var);
  if (!stages_[0]->location) stages_[0]->location = residual_.builder().location;
  of_inputs_.insert(of_inputs_.end(), source.begin(), source.end());
  of_inputs_.push_back(layout.numel());
  return simplified(std::move(layout));
}

/// An int that is passed beside a tensor and equals one of its varying sizes is taken to be that size.
std::optional<Size> AbstractSizes::input_like(int64_t sample) const {
  const auto found = std::ranges::find_if(
      of_inputs_, [&](Size size) { return !size.simplified().is_constant() && size.sample() == sample; });
  return sample < 2 || found == of_inputs_.end() ? std::nullopt : std::optional(*found);
}

Size AbstractSizes::define(const Unknown& unknown) {
  const int64_t sample = unknown.sample.integer();
  if (unknown.is_input) {
    const Size variable = add_input_variable(sample, Range::lowest);
    first_stage().sources.push_back({variable});
    stages_[0]->add_input(unknown.var);
    if (const std::optional<Size> twin = input_like(sample)) space_->assume(variable == *twin);
    return variable;
  }
  if (trips_by_counter_.contains(unknown.var)) return define_counter(*unknown.var);
  const Residual::Scope beside_its_definition(residual_, depth_of(*unknown.var));
  Builder& builder = residual_.builder();
  if (std::ranges::count(request_.unsteady, builder.location) > 0)
    throw Barrier{"the guards on a size that it computes keep failing"};
  const auto number = static_cast<int>(stages_.size());
  // Within its block, it must come after the counter, whenever that is defined.
  const int stage =
      residual_.depth() * stages_per_depth + (residual_.depth() > 0 ? stages_per_depth / 2 : 0) + number;
  const Size variable =
      space_->add_variable(fmt::format("k{}", number), {}, sample, stage, !unknown.is_exact);
  add_stage(builder, stage, variable, unknown.var);
  return variable;
}

Size AbstractSizes::define_counter(Var& counter) {
  const Block& body = *counter.block();
  const Value& count = trips_by_counter_.at(&counter);
  const std::optional<Size> trips = count.is_none() ? std::nullopt : std::optional(size_of(count, 0));
  const auto number = static_cast<int>(stages_.size());
  const int stage = depth_of(body) * stages_per_depth + number;
  const Size variable = space_->add_counter(fmt::format("i{}", number), trips, stage);
  const std::vector<Node*> nodes = body.nodes();
  Builder builder(nodes.empty() ? body.end() : *nodes[0], body.owner()->location);
  add_stage(builder, stage, variable, &counter);
  return variable;
}

void AbstractSizes::add_stage(Builder& builder, int stage, Size variable, Var* source) {
  // Taking the table of the stage before keeps the passes from reordering stages. They move no node out of a
  // block.
  const auto before = std::prev(stages_.lower_bound(stage < stages_per_depth ? stage : 1));
  Node& node =
      builder.add(NodeKind::BindSizes, {before->second->output(), source}, {Type::of(TypeKind::Any)});
  node.payload = std::make_shared<SizeBinding>(space_, stage);
  node.payload_as<SizeBinding>().sources.push_back({variable});
  node.output()->name = "sizes";
  stages_[stage] = &node;
}

Size AbstractSizes::size_of(const Value& number, int depth) {
  Unknown* unknown = as_unknown(number);
  if (unknown == nullptr)
    return number.is(Value::Tag::Size) ? number.size() : residual_.concrete(number).size();
  if (unknown->size) return unknown->size->simplified();
  const int64_t sample = unknown->sample.integer();
  const bool is_like_an_input = unknown->is_input && has_changed(sample) && input_like(sample);
  if (unknown->is_exact && !unknown->keeps_changing && !is_like_an_input)
    return residual_.concrete(number).size();
  if (unknown->op != nullptr && is_size_arithmetic(*unknown->op) && depth < deepest_formula) {
    Sizes operands;
    for (const Value& operand : unknown->operands) operands.push_back(size_of(operand, depth + 1));
    unknown->size = size_arithmetic(*unknown->op, operands);
  }
  if (!unknown->size) unknown->size = define(*unknown);
  return unknown->size->simplified();
}

Value AbstractSizes::with_sizes(const Value& value, int depth) {
  check_nesting(depth);
  if (value.is(Value::Tag::Size)) return value.size();
  if (const Unknown* unknown = as_unknown(value); unknown != nullptr && unknown->sample.is(Value::Tag::Int))
    return size_of(value, 0);
  if (!value.is(Value::Tag::List)) return residual_.deeply_concrete(value, depth);
  Values items;
  for (const Value& item : children_of(value)) items.push_back(with_sizes(item, depth + 1));
  if (std::ranges::equal(items, children_of(value), identical)) return value;
  // The strides that go with these sizes may follow as plain ints.
  Size span = 1;
  for (auto item = items.rbegin();
       item != items.rend() && (item->is(Value::Tag::Int) || item->is(Value::Tag::Size)); ++item) {
    if (stage_of(item->size()) > 0 ||
        !stays_within(saturating_mul(span.sample(), item->size().sample()), SizeSpace::largest))
      break;
    of_inputs_.push_back(span *= item->size());
  }
  // In place, so that the list keeps its identity. The old and new items are equal.
  value.list().edit() = std::move(items);
  return value;
}

std::optional<Condition> AbstractSizes::condition_of(const Unknown& comparison) {
  if (comparison.op == nullptr || !is_size_comparison(*comparison.op)) return {};
  Sizes operands;
  for (const Value& operand : comparison.operands) operands.push_back(size_of(operand, 1));
  return size_comparison(*comparison.op, operands);
}

Var* AbstractSizes::var_of(Size size) {
  Node& node = residual_.builder().add(NodeKind::Size, {stages_.at(stage_of(size))->output()},
                                       {Type::of(TypeKind::Int)});
  node.payload = std::make_shared<SizeValue>(size);
  return node.output();
}

Var* AbstractSizes::var_of(const Condition& condition) {
  constexpr std::string_view names[] = {"aten::eq", "aten::ne", "aten::lt", "aten::le"};
  const auto takes_ints = [](const Operator* op) {
    return std::ranges::all_of(op->schema.parameters,
                               [](const Parameter& parameter) { return parameter.type->is(TypeKind::Int); });
  };
  const Operator& op =
      **std::ranges::find_if(find_operators(names[static_cast<size_t>(condition.relation)]), takes_ints);
  const Vars operands{var_of(condition.left), var_of(condition.right)};
  return residual_.builder().apply(op, operands, op.schema.results).output();
}

void AbstractSizes::describe_sources(SizeBinding& binding) const {
  for (const Sizes& source : binding.sources) {
    const Sizes numbers = simplified(source);
    const auto middle = numbers.nth(numbers.size() / 2);
    binding.text += binding.text.empty() ? "" : "; ";
    binding.text += numbers.size() == 1 ? to_string(source[0])
                                        : to_string(Sizes(numbers.begin(), middle)) + " strides " +
                                              to_string(Sizes(middle, numbers.end()));
  }
}

void AbstractSizes::finish() {
  if (stages_.size() == 1 && first_stage().sources.empty()) return stages_[0]->erase();
  space_->seal();
  Graph& graph = residual_.graph();
  for (Node* node : graph.all_nodes()) simplify_sizes(*node);
  for (const auto& [number, stage] : stages_) describe_sources(stage->payload_as<SizeBinding>());
  // The first stage began before the nodes that read its sources.
  hoist_reads(graph);
  const std::vector<Node*> nodes = graph.nodes();
  const std::unordered_set<const Node*> later(std::ranges::find(nodes, stages_[0]), nodes.end());
  for (const Var* source : stages_[0]->inputs()) {
    if (later.contains(source->node()))
      throw InexactSize("an input whose sizes vary is found only after work has begun");
  }
}

}  // namespace rushlight::core::partial
