#include "frontend/formats/pickle.h"

#include <unordered_map>
#include <vector>

#include "frontend/formats/byte_order.h"

namespace rushlight::core {
namespace {

constexpr int deepest_value = 256;
constexpr uint64_t most_values = uint64_t{1} << 26;
constexpr size_t most_pending = size_t{1} << 23;  // The most items on the stack, and the most in the memo.

enum class Opcode : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  Float = 'G',
  Int4 = 'J',
  Int1 = 'K',
  Int2 = 'M',
  None = 'N',
  Persistent = 'Q',
  Reduce = 'R',
  String = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  Get1 = 'h',
  Get4 = 'j',
  Put1 = 'q',
  Put4 = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Protocol = 0x80,
  NewObject = 0x81,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  True = 0x88,
  False = 0x89,
  Long = 0x8a,
};

/// A value under construction, shared by the stack and the memo.
struct Item {
  Value value;
  /// What a name stands for, or the class of an object that is still blank.
  std::shared_ptr<const PickleGlobal> global{};
  /// Set once another value holds it. It may not change after that, which rules out cycles.
  bool sealed = false;
  int depth = 1;
  uint64_t size = 1;

  bool is_blank_object() const { return global && value.is(Value::Tag::Object); }
};
using ItemPtr = std::shared_ptr<Item>;

void require(bool holds, std::string_view otherwise) {
  if (!holds) fail("a pickle in it is damaged ({}); fetch or save the file again", otherwise);
}

/// Accounts for `part` going into `whole`.
const Value& absorb(Item& whole, Item& part) {
  part.sealed = true;
  require(!whole.sealed, "a value holds itself, or changes after it was used");
  require(!part.is_blank_object(), "an object has no state");
  whole.depth = std::max(whole.depth, part.depth + 1);
  whole.size += part.size;
  if (whole.depth > deepest_value) fail("its values nest more than {} deep", deepest_value);
  if (whole.size > most_values) fail("it holds more than {} values besides tensors' elements", most_values);
  return part.value;
}

class Unpickler {
 public:
  Unpickler(std::string_view bytes, const PickleWorld& world) : rest_(bytes), world_(world) {}

  Value run() {
    for (Opcode opcode{}; (opcode = static_cast<Opcode>(number(1))) != Opcode::Stop;) {
      step(opcode);
      if (std::max({stack_.size(), marks_.size(), memo_.size()}) > most_pending) {
        fail("a pickle in it keeps more than {} values at hand", most_pending);
      }
    }
    Item result;
    return absorb(result, *pop());
  }

 private:
  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::Protocol: return require(number(1) == 2, "its protocol is not 2");
      case Opcode::Mark: return marks_.push_back(stack_.size());
      case Opcode::None: return push({});
      case Opcode::True: return push(true);
      case Opcode::False: return push(false);
      case Opcode::Int1: return push(number(1));
      case Opcode::Int2: return push(number(2));
      case Opcode::Int4: return push(signed_number(4));
      case Opcode::Long: return push(signed_number(number(1)));
      case Opcode::Float: return push(std::bit_cast<double>(__builtin_bswap64(number(8))));
      case Opcode::String: return push(std::string(take(number(4))));
      case Opcode::EmptyTuple: return push_tuple(0);
      case Opcode::Tuple1: return push_tuple(1);
      case Opcode::Tuple2: return push_tuple(2);
      case Opcode::Tuple3: return push_tuple(3);
      case Opcode::Tuple: return push_tuple(count_to_mark());
      case Opcode::EmptyList: return push(make_list());
      case Opcode::Append: return append(1);
      case Opcode::Appends: return append(count_to_mark());
      case Opcode::EmptyDict: return push(Ref<Dict>::make());
      case Opcode::SetItem: return set_items(2);
      case Opcode::SetItems: return set_items(count_to_mark());
      case Opcode::Put1: return remember(number(1));
      case Opcode::Put4: return remember(number(4));
      case Opcode::Get1: return recall(number(1));
      case Opcode::Get4: return recall(number(4));
      case Opcode::Global: return push_global();
      case Opcode::Persistent: return push(world_.find_persistent(pop()->value));
      case Opcode::Reduce: return call();
      case Opcode::NewObject: return instantiate();
      case Opcode::Build: return build();
      default:
        require(false, fmt::format("opcode {:#04x} is none that PyTorch writes", static_cast<int>(opcode)));
    }
  }

  std::string_view take(size_t count) {
    require(count <= rest_.size(), "it ends early");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  uint64_t number(size_t bytes) { return little_endian(take(bytes)); }
  int64_t signed_number(size_t bytes) {
    require(bytes <= 8, "an integer has more than 64 bits");
    const size_t unused = 64 - 8 * bytes;
    return bytes == 0 ? 0 : static_cast<int64_t>(number(bytes) << unused) >> unused;
  }
  std::string line() {
    std::string text(take(rest_.find('\n')));
    take(1);
    return text;
  }

  Item& push_item(Item item) { return *stack_.emplace_back(std::make_shared<Item>(std::move(item))); }
  void push(Value value) { push_item({std::move(value)}); }
  const ItemPtr& top() const {
    require(!stack_.empty(), "its stack runs empty");
    return stack_.back();
  }
  ItemPtr pop() {
    ItemPtr item = top();
    stack_.pop_back();
    return item;
  }
  std::vector<ItemPtr> pop(size_t count) {
    require(count <= stack_.size(), "its stack runs empty");
    std::vector<ItemPtr> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  size_t count_to_mark() {
    require(!marks_.empty() && marks_.back() <= stack_.size(), "a mark is missing");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void remember(uint64_t key) { memo_[key] = top(); }
  void recall(uint64_t key) {
    const auto found = memo_.find(key);
    require(found != memo_.end(), "it recalls a value that it never stored");
    stack_.push_back(found->second);
  }

  void push_tuple(size_t count) {
    Item tuple;
    Values items;
    for (const ItemPtr& item : pop(count)) items.push_back(absorb(tuple, *item));
    tuple.value = make_tuple_value(std::move(items));
    push_item(std::move(tuple));
  }
  void append(size_t count) {
    for (const ItemPtr& item : pop(count)) top()->value.list().edit().push_back(absorb(*top(), *item));
  }
  void set_items(size_t count) {
    require(count % 2 == 0, "a key has no value");
    const std::vector<ItemPtr> items = pop(count);
    for (size_t i = 0; i < count; i += 2) {
      top()->value.dict().set(absorb(*top(), *items[i]), absorb(*top(), *items[i + 1]));
    }
  }

  void push_global() {
    const std::string module = line();
    auto global = std::make_shared<const PickleGlobal>(world_.find_global(module + "." + line()));
    push_item({global->value, global});
  }
  void call() {
    const ItemPtr argument = pop();
    const ItemPtr callee = pop();
    require(callee->global && callee->global->call, "it calls what is no function");
    Item result;
    result.value = callee->global->call(absorb(result, *argument));
    result.sealed = true;  // It may be a part of the argument.
    push_item(std::move(result));
  }
  void instantiate() {
    pop();
    const ItemPtr type = pop();
    require(type->global && type->global->instantiate, "it makes an object of what is no class");
    push_item({type->global->instantiate(), type->global});
  }
  void build() {
    const ItemPtr state = pop();
    Item& object = *top();
    require(object.global && object.global->build, "it gives a state to what is no new object");
    object.value = object.global->build(object.value, absorb(object, *state));
    object.global = nullptr;
  }

  std::string_view rest_;
  const PickleWorld& world_;
  std::vector<ItemPtr> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, ItemPtr> memo_;
};

}  // namespace

Value unpickle(std::string_view bytes, const PickleWorld& world) { return Unpickler(bytes, world).run(); }

}  // namespace rushlight::core
