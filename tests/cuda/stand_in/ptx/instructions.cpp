#include "tests/cuda/stand_in/ptx/instructions.h"

#include <algorithm>

#include "tests/cuda/stand_in/ptx/flow.h"
#include "tests/cuda/stand_in/ptx/forms.h"
#include "tests/cuda/stand_in/ptx/matrix_product.h"

namespace stand_in::ptx {
namespace {

// For these two the whole comes first, then `count` parts of `mode` bits each, the lowest first.
const Instruction* pack(const Instruction* at, Frame frame, Machine&) {
  const uint64_t mask = (uint64_t{1} << at->mode) - 1;
  uint64_t whole = 0;
  for (unsigned part = at->count; part > 0; --part)
    whole = whole << at->mode | (frame[at->operands[part]] & mask);
  frame[at->operands[0]] = whole;
  return at + 1;
}

const Instruction* unpack(const Instruction* at, Frame frame, Machine&) {
  uint64_t whole = frame[at->operands[0]];
  for (unsigned part = 1; part <= at->count; ++part, whole >>= at->mode) frame[at->operands[part]] = whole;
  return at + 1;
}

class Decoder {
 public:
  Decoder(std::string_view opcode, Tokens& tokens, Operands& operands, Kernel& kernel)
      : opcode_(opcode), rest_(opcode), tokens_(tokens), operands_(operands), kernel_(kernel) {}

  Instruction decode() {
    if (accept("mov"))
      move();
    else if (accept("ld"))
      load();
    else if (accept("st"))
      store();
    else if (accept("atom"))
      atomic(true);
    else if (accept("red"))
      atomic(false);
    else if (accept("shfl.sync"))
      shuffle();
    else if (accept("mma.sync.aligned"))
      multiply_matrices();
    else if (opcode_ == "bar.warp.sync")
      meet_warp();
    else if (opcode_ == "bar.sync")
      block_barrier();
    else
      computation();
    return result_;
  }

 private:
  [[noreturn]] void reject_opcode() const { tokens_.reject(quoted(opcode_) + " is not a known instruction"); }

  /// Takes whole parts from the front of the opcode.
  bool accept(std::string_view parts) {
    if (!rest_.starts_with(parts) || (rest_.size() > parts.size() && rest_[parts.size()] != '.'))
      return false;
    rest_.remove_prefix(parts.size());
    return true;
  }

  /// The type that ends the opcode of a memory access.
  Type memory_type() const {
    const std::optional<Type> type = type_named(rest_);
    if (!type || type == pred || type == Type{Type::Float, 16} || type->bytes() * result_.count > 16)
      reject_opcode();
    return *type;
  }

  const Form& form() const {
    const Form* found = find_form(opcode_);
    if (!found) reject_opcode();
    return *found;
  }

  void computation() {
    const Form& known = form();
    const bool converts = accept("cvt");
    const Width width = converts ? Width::OrWider : Width::Exact;
    result_.run = known.run;
    result_.operands[0] = operands_.register_for(Role::Destination, known.types[0], width);
    for (unsigned place = 1; place < known.operand_count; ++place) {
      tokens_.expect(",");
      const Type type = known.types[place];
      result_.operands[place] = converts && known.types[0].is_integer()
                                    ? operands_.source_or_special(type, width)
                                    : operands_.source(type, width);
    }
  }

  void move() {
    const Form& known = form();
    const Type type = known.types[0];
    if (tokens_.peek() == "{") {
      result_.run = unpack;
      parts(Role::Destination, type);
      result_.operands[0] = operands_.next_source(type);
      return;
    }
    result_.operands[0] = operands_.register_for(Role::Destination, type);
    tokens_.expect(",");
    if (tokens_.peek() == "{") {
      result_.run = pack;
      parts(Role::Source, type);
      return;
    }
    result_.run = known.run;
    const std::optional<Slot> address = operands_.variable_address(type);
    result_.operands[1] = address ? *address : operands_.source_or_special(type, Width::Exact);
  }

  void parts(Role role, Type whole) {
    unsigned count = 1;
    for (Tokens ahead = tokens_; ahead.peek() != "}" && !ahead.peek().empty();) count += ahead.take() == ",";
    if (whole.kind != Type::Bits || (count != 2 && count != 4) || whole.bits / count < 8) {
      tokens_.reject("a " + whole.name() + " does not split into " + std::to_string(count) + " parts");
    }
    result_.count = count;
    result_.mode = whole.bits / count;
    elements(role, {Type::Bits, result_.mode}, Width::Exact);
  }

  void elements(Role role, Type type, Width width) {
    const std::vector<Slot> slots = operands_.vector(role, type, width);
    if (slots.size() != result_.count)
      tokens_.reject("expected a vector of " + std::to_string(result_.count));
    std::copy(slots.begin(), slots.end(), result_.operands.begin() + 1);
  }

  Space access_modifiers(bool is_load) {
    result_.is_volatile = accept(".volatile");
    const bool is_plain_load = is_load && !result_.is_volatile;
    Space space = Space::Global;
    if (accept(".shared"))
      space = Space::Shared;
    else if (is_plain_load && accept(".param"))
      space = Space::Parameter;
    else if (!(is_plain_load && accept(".global.nc")) && !accept(".global"))
      reject_opcode();
    result_.count = accept(".v2") ? 2 : accept(".v4") ? 4 : 1;
    return space;
  }

  void data(Role role, Type type) {
    if (result_.count > 1 || tokens_.peek() == "{") return elements(role, type, Width::OrWider);
    result_.operands[1] = role == Role::Source ? operands_.source(type, Width::OrWider)
                                               : operands_.register_for(role, type, Width::OrWider);
  }

  void load() {
    const Space space = access_modifiers(true);
    const Type type = memory_type();
    result_.run = load_handler(space, type);
    data(Role::Destination, type);
    tokens_.expect(",");
    operands_.address(space, result_);
  }

  void store() {
    const Space space = access_modifiers(false);
    const Type type = memory_type();
    result_.run = store_handler(space, type);
    operands_.address(space, result_);
    tokens_.expect(",");
    data(Role::Source, type);
  }

  void atomic(bool has_result) {
    if (!accept(".global")) reject_opcode();
    const std::string_view operation = rest_.substr(0, rest_.rfind('.'));
    rest_.remove_prefix(operation.size());
    const Type type = memory_type();
    result_.run = atomic_handler(operation, type);
    if (!result_.run || (!has_result && (operation == ".cas" || operation == ".exch"))) reject_opcode();
    result_.operands[1] = sink;
    if (has_result) {
      if (!tokens_.accept("_")) result_.operands[1] = operands_.register_for(Role::Destination, type);
      tokens_.expect(",");
    }
    operands_.address(Space::Global, result_);
    result_.operands[2] = operands_.next_source(type);
    if (operation == ".cas") result_.operands[3] = operands_.next_source(type);
  }

  void meet(Meeting meeting) {
    result_.run = wait_for_others;
    result_.mode = meeting;
    kernel_.synchronizes = true;
  }

  void shuffle() {
    if (rest_ == ".up.b32")
      meet(shuffle_up);
    else if (rest_ == ".down.b32")
      meet(shuffle_down);
    else if (rest_ == ".bfly.b32")
      meet(shuffle_butterfly);
    else if (rest_ == ".idx.b32")
      meet(shuffle_index);
    else
      reject_opcode();
    result_.operands[shuffle_result] = operands_.register_for(Role::Destination, b32);
    result_.operands[shuffle_in_range] =
        tokens_.accept("|") ? operands_.register_for(Role::Destination, pred) : sink;
    result_.operands[shuffle_value] = operands_.next_source(b32);
    for (const auto place : {shuffle_lane, shuffle_clamp, shuffle_members})
      result_.operands[place] = operands_.next_source(u32);
  }

  void meet_warp() {
    meet(warp_barrier);
    result_.operands[shuffle_members] = operands_.source(u32);
  }

  void multiply_matrices() {
    const std::optional<ProductForm> form = find_product_form(rest_);
    if (!form) reject_opcode();
    meet(matrix_product);
    result_.offset = static_cast<int32_t>(kernel_.products.size());
    const auto fragment = [&](Role role, size_t count) {
      if (role == Role::Source) tokens_.expect(",");
      std::vector<Slot> slots = operands_.vector(role, b32, Width::Exact);
      if (slots.size() != count) tokens_.reject("expected a fragment of " + std::to_string(count));
      return slots;
    };
    kernel_.products.push_back({form->left, form->right, fragment(Role::Destination, 4),
                                fragment(Role::Source, form->words / 2),
                                fragment(Role::Source, form->words / 4), fragment(Role::Source, 4)});
  }

  void block_barrier() {
    meet(barrier);
    if (tokens_.integer() > 15) tokens_.reject("barriers are numbered from 0 to 15");
  }

  const std::string_view opcode_;
  std::string_view rest_;
  Tokens& tokens_;
  Operands& operands_;
  Kernel& kernel_;
  Instruction result_;
};

}  // namespace

void decode_instruction(std::string_view opcode, Tokens& tokens, Operands& operands, Kernel& kernel) {
  // Threads take turns and see each other's stores at once, so a fence has nothing left to do.
  if (opcode == "membar.cta" || opcode == "membar.gl" || opcode == "membar.sys") return;
  kernel.code.push_back(Decoder(opcode, tokens, operands, kernel).decode());
}

}  // namespace stand_in::ptx
