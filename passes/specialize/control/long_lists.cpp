#include "passes/specialize/control/long_lists.h"

#include <algorithm>

#include "runtime/ir/operator.h"

namespace rushlight::core::partial {
namespace {

/// `unbind` gives a plain list of up to this many views.
constexpr int64_t most_plain_views = 16;
constexpr int64_t most_spelled_out = 4096;

Run* run_in(const Value& item) { return as_unknown(item) != nullptr ? as_unknown(item)->run.get() : nullptr; }

Run* first_run_of(const Value& list) {
  if (!list.is(Value::Tag::List)) return nullptr;
  const auto found = std::ranges::find_if(children_of(list), run_in);
  return found == children_of(list).end() ? nullptr : run_in(*found);
}

[[noreturn]] void refuse_use(const Run& run) {
  throw Unsuitable{run.site, "the list that it fills is used item by item"};
}

}  // namespace

Run* open_run_of(const Value& list) {
  Run* last =
      list.is(Value::Tag::List) && !children_of(list).empty() ? run_in(children_of(list).back()) : nullptr;
  return last != nullptr && last->append ? last : nullptr;
}

bool appends(const Operator& op) {
  const std::string& name = op.schema.name;
  return op.role == Role::Container &&
         (name == "aten::append" || name == "aten::extend" || name == "aten::add_");
}

Value make_run(std::shared_ptr<Run> run) {
  Value value = make_unknown(nullptr, {}, false, false);
  as_unknown(value)->run = std::move(run);
  return value;
}

LongLists::LongLists(const Evaluation& evaluation, bool may_record)
    : evaluation_(evaluation), may_record_(may_record) {
  evaluation.heap.escape_run = [this](Run& run) { return escape(run); };
}

std::optional<Value> LongLists::apply(const Node& node, Values& arguments) {
  if (node.op->schema.name == "aten::unbind") return unbind(node, arguments);
  if (std::ranges::none_of(arguments, first_run_of)) return std::nullopt;
  if (std::optional<Value> result = apply_to_runs(*node.op, arguments)) return result;
  if (node.op->role == Role::Composite) return std::nullopt;
  constexpr std::string_view movers[] = {"aten::append", "aten::extend", "aten::add_",   "aten::add",
                                         "aten::copy",   "aten::list",   "aten::__is__", "aten::__isnot__"};
  const bool only_moves = std::ranges::count(movers, node.op->schema.name) > 0;
  for (size_t index = 0; index < arguments.size(); ++index) {
    Value& list = arguments[index];
    const Parameter* parameter =
        index < node.op->schema.parameters.size() ? &node.op->schema.parameters[index] : nullptr;
    if (const Run* open = open_run_of(list)) refuse_use(*open);
    const bool is_an_item =
        parameter != nullptr && parameter->type->is(TypeKind::Variable) && node.op->role == Role::Container;
    if (first_run_of(list) == nullptr || only_moves || is_an_item) continue;
    if (parameter != nullptr && parameter->written) {
      list.list().edit() = items_of(list);
    } else {
      list = make_list(items_of(list));
    }
  }
  return std::nullopt;
}

std::optional<Value> LongLists::unbind(const Node& node, const Values& arguments) {
  const Size count =
      arguments[0].tensor().symbolic_size(evaluation_.residual.concrete(arguments[1]).integer());
  if (proven(count <= most_plain_views) || evaluation_.notes.refusal_of(site_of(node)) != nullptr)
    return std::nullopt;
  if (!may_record_ && evaluation_.has_history(arguments[0])) return std::nullopt;
  const Value rows = evaluation_.runner.call_helper("rl::rows_along", arguments);
  return make_list({make_run(std::make_shared<Run>(Run{site_of(node), rows, true}))});
}

std::optional<Value> LongLists::apply_to_runs(const Operator& op, Values& arguments) {
  const std::string& name = op.schema.name;
  const Value& list = arguments[0];
  if (first_run_of(list) == nullptr) return std::nullopt;
  if (name == "aten::cat" || name == "aten::stack")
    return arguments.size() == 2 ? std::optional(join(list, arguments[1], name == "aten::stack"))
                                 : std::nullopt;
  if (name == "aten::__getitem__" || name == "aten::select") return item_at(list, arguments[1]);
  if (name == "aten::len") {
    Value total = std::ssize(children_of(list)) - std::ranges::count_if(children_of(list), run_in);
    for (const Value& item : children_of(list)) {
      if (Run* run = run_in(item))
        total = evaluation_.runner.call_helper("rl::sum_of_counts", {total, length_of(*run)});
    }
    return total;
  }
  Run* open = open_run_of(list);
  if (open == nullptr || !appends(op)) return std::nullopt;
  for (const Value& item : name == "aten::append" ? Values{arguments[1]} : items_of(arguments[1]))
    open->append(item);
  return op.schema.results.empty() ? Value() : list;
}

void LongLists::push(Run& run, const Value& item) {
  const auto& [residual, sizes, heap, notes, context, runner] = evaluation_;
  if (!sample_of_number(item).is_none()) {
    run.holds_numbers = true;
    residual.apply("rl::push", {run.list, heap.operand(item)});
    return;
  }
  const int depth = depth_of(*run.list);
  if (!item.is_tensor() || evaluation_.has_history(item) || !can_stand_in_for(item.tensor()) ||
      !is_known_outside(item.tensor().symbolic_layout(), depth + 1))
    throw Unsuitable{run.site, "what it appends to a list is not alike in all trips, or has a gradient"};
  const Value copy = evaluation_.call_unrecorded("rl::own_item", {item});
  if (!run.item.is_none() && !have_one_layout(run.item.tensor(), copy.tensor()))
    throw Unsuitable{run.site, "what it appends to a list is not alike in all trips"};
  run.keeps_strides &= have_one_layout(copy.tensor(), item.tensor());
  Var* contents = heap.operand(copy);
  residual.apply("rl::push", {run.list, residual.builder().make(NodeKind::Own, {contents}, contents->type)});
  if (run.item.is_none()) {
    const Residual::Scope beside_the_list(residual, depth);
    const TypePtr type = contents->type;
    run.item = evaluation_.add_stand_in(residual.builder().make(NodeKind::Allocate, {}, type), run.site);
  }
  note_item(run, run.item.tensor(), item.tensor());
}

void LongLists::note_item(Run& run, const Tensor& copies, Tensor& item) const {
  StandIns& stand_ins = evaluation_.heap.stand_ins;
  stand_ins.lose_identity(item, run.site);
  for (const Tensor* original : stand_ins.originals_of(item))
    run.may_repeat |= evaluation_.heap.depth_of(*original) < stand_ins.open_loops.back().depth ||
                      stand_ins.may_be(copies, *original);
  stand_ins.may_share(copies, item);
}

Value LongLists::length_of(Run& run) {
  if (run.ask_for_list) run.ask_for_list();
  if (run.list == nullptr) return run.rows.tensor().symbolic_size(0);
  if (!run.length.is_none()) return run.length;
  Residual& residual = evaluation_.residual;
  const Residual::Scope where_it_holds(residual, run.append ? residual.depth() : depth_of(*run.list));
  const Value length = make_unknown(residual.apply("rl::length", {run.list}), most_plain_views, false, false);
  return run.append ? length : run.length = length;
}

const Value& LongLists::rows_of(Run& run) {
  if (run.append || run.holds_numbers || (run.rows.is_none() && run.item.is_none())) refuse_use(run);
  if (!run.rows.is_none()) return run.rows;
  const auto& [residual, sizes, heap, notes, context, runner] = evaluation_;
  const Size count = sizes.with_sizes(length_of(run)).size();
  if (!expect(count > 0)) refuse_use(run);
  SymbolicLayout layout = run.item.tensor().symbolic_layout();
  layout.strides.insert(layout.strides.begin(), layout.numel());
  layout.sizes.insert(layout.sizes.begin(), count);
  const Residual::Scope beside_the_list(residual, depth_of(*run.list));
  Var* rows = residual.apply("rl::stack_items", {run.list});
  rows->type = Type::tensor(layout);
  heap.stand_ins.note_read(run.item.tensor(), residual.depth());
  run.rows = evaluation_.add_stand_in(rows, run.site);
  heap.stand_ins.may_share(run.rows.tensor(), run.item.tensor());
  return run.rows;
}

Value LongLists::row_of(Run& run, Size position) {
  const Value& rows = rows_of(run);
  if (!run.keeps_strides) refuse_use(run);
  Value row = evaluation_.runner.call_helper("rl::row_of_trip", {rows, position});
  StandIns& stand_ins = evaluation_.heap.stand_ins;
  if (run.are_views) {
    run.has_loose_views |= evaluation_.residual.depth() == 0;
    stand_ins.lose_identity(row.tensor(), run.site);
    if (evaluation_.has_history(row))
      stand_ins.lose_identity(*evaluation_.context.tape->history.edge_of(row.tensor()).entry, run.site);
    return row;
  }
  // The other items would get a gradient of zero instead of none, which turns an infinity into NaN.
  if (evaluation_.has_history(rows)) refuse_use(run);
  // The item has a storage of its own.
  row = evaluation_.runner.call_helper("rl::own_item", {row});
  stand_ins.add(row.tensor(), run.site);
  stand_ins.may_share(row.tensor(), rows.tensor());
  return row;
}

Values LongLists::items_of(const Value& list) {
  Values items;
  for (const Value& item : children_of(list)) {
    Run* run = run_in(item);
    const Size count = run != nullptr ? rows_of(*run).tensor().symbolic_size(0) : 0;
    if (run == nullptr) items.push_back(item);
    if (!count.is_constant() || count.exact() > most_spelled_out) refuse_use(*run);
    for (int64_t position = 0; position < count.exact(); ++position) items.push_back(row_of(*run, position));
  }
  return items;
}

Value LongLists::item_at(const Value& list, const Value& index) {
  const Size wanted = evaluation_.sizes.with_sizes(index).size();
  const bool is_from_end = decide(wanted < 0);
  Size distance = is_from_end ? -wanted - 1 : wanted;
  Values items = list.list().items();
  if (is_from_end) std::ranges::reverse(items);
  for (const Value& item : items) {
    Run* run = run_in(item);
    const Size count = run != nullptr ? rows_of(*run).tensor().symbolic_size(0) : 1;
    if (&item == &items.back() ? expect(distance < count) : decide(distance < count))
      return run == nullptr ? item : row_of(*run, is_from_end ? count - 1 - distance : distance);
    distance -= count;
  }
  fail("a list index is out of range");
}

Value LongLists::join(const Value& list, const Value& dim, bool stacks) {
  Run& first = *first_run_of(list);
  Values pieces;
  for (const Value& item : children_of(list)) {
    Run* run = run_in(item);
    pieces.push_back(run != nullptr ? rows_of(*run)
                                    : evaluation_.runner.call_helper("rl::as_one_row", {item}));
    const SymbolicLayout piece = pieces.back().tensor().symbolic_layout();
    const SymbolicLayout like = pieces[0].tensor().symbolic_layout();
    const auto of_row = [](const Sizes& numbers) { return Sizes(numbers.begin() + 1, numbers.end()); };
    const SymbolicLayout row{piece.dtype, of_row(piece.sizes), of_row(piece.strides)};
    // Other items might make the result channels-last.
    const bool is_plain = row.rank() < (stacks ? 3 : 4) ||
                          (is_proven_contiguous(row) && (run == nullptr || run->keeps_strides));
    if (!is_plain || row.is_empty() || piece.dtype != like.dtype ||
        !decide_equal(row.sizes, of_row(like.sizes)))
      refuse_use(first);
  }
  return evaluation_.runner.call_helper("rl::join_rows", {make_list(std::move(pieces)), dim, stacks});
}

Var* LongLists::escape(Run& run) {
  const auto& [residual, sizes, heap, notes, context, runner] = evaluation_;
  // The tape would have to know each item.
  if (!run.keeps_strides || run.may_repeat || run.has_loose_views ||
      (context.tape != nullptr && !run.rows.is_none()))
    refuse_use(run);
  if (run.are_views)
    return residual.apply("aten::unbind", {heap.escape(run.rows), residual.builder().constant(0)});
  if (const Value& items = run.list != nullptr ? run.item : run.rows; items.is_tensor()) {
    heap.stand_ins.prepare_escape(items.tensor());
    heap.stand_ins.expose(items.tensor());
  }
  // Two lists may hold the run, and must then hold the same tensors.
  if (run.list == nullptr) run.list = residual.apply("rl::unstack_items", {heap.operand(run.rows)});
  run.item = run.item.is_none() ? run.rows : run.item;
  return run.list;
}

}  // namespace rushlight::core::partial
