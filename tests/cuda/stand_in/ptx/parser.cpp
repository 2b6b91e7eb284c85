#include "tests/cuda/stand_in/ptx/parser.h"

#include <algorithm>

#include "tests/cuda/stand_in/ptx/flow.h"
#include "tests/cuda/stand_in/ptx/instructions.h"
#include "tests/cuda/stand_in/refusal.h"

namespace stand_in::ptx {
namespace {

class KernelParser {
 public:
  explicit KernelParser(Tokens& tokens) : tokens_(tokens), scope_(tokens, kernel_) {}

  /// Reads what follows .entry.
  Kernel parse() {
    kernel_.name = tokens_.identifier();
    parameters();
    tuning_directives();
    tokens_.expect("{");
    while (!tokens_.accept("}")) statement();
    kernel_.code.push_back({.run = end_thread});
    resolve_branches();
    kernel_.maybe_unset = find_maybe_unset(statements_, kernel_.slot_count);
    return std::move(kernel_);
  }

 private:
  struct Place {
    size_t statement;
    size_t instruction;
  };
  struct Branch {
    Place from;
    std::string_view label;
  };

  void parameters() {
    if (!tokens_.accept("(") || tokens_.accept(")")) return;
    do {
      tokens_.expect(".param");
      scope_.declare_variable(Space::Parameter);
    } while (tokens_.accept(","));
    tokens_.expect(")");
  }

  void tuning_directives() {
    if (tokens_.accept(".maxntid")) {
      Extent extent{1, 1, 1};
      size_t axis = 0;
      do {
        extent[axis++] = tokens_.count(1024);
      } while (axis < extent.size() && tokens_.accept(","));
      kernel_.max_threads = std::min(kernel_.max_threads, volume(extent));
    }
    if (tokens_.accept(".minnctapersm")) tokens_.count(32);
  }

  void statement() {
    if (tokens_.accept(".reg")) {
      scope_.declare_registers();
    } else if (tokens_.accept(".shared")) {
      scope_.declare_variable(Space::Shared);
    } else if (tokens_.accept(".pragma")) {
      tokens_.expect("\"nounroll\"");
    } else if (Tokens ahead = tokens_; !ahead.take().empty() && ahead.peek() == ":") {
      return label();
    } else {
      instruction();
    }
    tokens_.expect(";");
  }

  void label() {
    const std::string_view name = tokens_.identifier();
    if (!labels_.emplace(name, Place{statements_.size(), kernel_.code.size()}).second)
      tokens_.reject(quoted(name) + " is declared twice");
    tokens_.expect(":");
  }

  void instruction() {
    std::vector<Instruction>& code = kernel_.code;
    const Place start{statements_.size(), code.size()};
    Effects& effects = statements_.emplace_back();
    Operands operands(tokens_, scope_, kernel_, effects);

    // A guard becomes a jump over the instruction, or the branch itself.
    effects.is_guarded = tokens_.accept("@");
    if (effects.is_guarded) {
      const bool is_negated = tokens_.accept("!");
      code.push_back(
          {.run = jump_if, .operands = {operands.register_for(Role::Source, pred)}, .mode = is_negated});
    }
    const std::string_view opcode = tokens_.take();
    effects.line = tokens_.line();
    if (opcode == "bra" || opcode == "bra.uni") {
      if (effects.is_guarded)
        code.back().mode ^= 1;
      else
        code.push_back({.run = jump});
      effects.leaves = true;
      branches_.push_back({start, tokens_.identifier()});
      return;
    }
    effects.leaves = opcode == "ret" || opcode == "exit" || opcode == "trap";
    if (effects.leaves)
      code.push_back({.run = opcode == "trap" ? trap : end_thread});
    else
      decode_instruction(opcode, tokens_, operands, kernel_);
    if (effects.is_guarded) code[start.instruction].offset = code.size() - start.instruction;
    for (size_t place = start.instruction; place < code.size(); ++place) code[place].line = effects.line;
  }

  void resolve_branches() {
    for (const Branch& branch : branches_) {
      Effects& effects = statements_[branch.from.statement];
      const auto label = labels_.find(branch.label);
      if (label == labels_.end()) reject(effects.line, quoted(branch.label) + " is not a label");
      effects.target = label->second.statement;
      kernel_.code[branch.from.instruction].offset = label->second.instruction - branch.from.instruction;
    }
  }

  Tokens& tokens_;
  Kernel kernel_;
  Scope scope_;
  std::vector<Effects> statements_;
  std::unordered_map<std::string_view, Place> labels_;
  std::vector<Branch> branches_;
};

struct Target {
  std::string_view name;
  unsigned architecture;
  unsigned first_isa_version;
};
constexpr Target targets[] = {{"sm_50", 50, 40}, {"sm_52", 52, 41}, {"sm_60", 60, 50}, {"sm_61", 61, 50},
                              {"sm_70", 70, 60}, {"sm_75", 75, 63}, {"sm_80", 80, 70}, {"sm_86", 86, 71},
                              {"sm_89", 89, 78}, {"sm_90", 90, 78}};

void check_header(Tokens& tokens, Newest supported) {
  tokens.expect(".version");
  const std::string_view written = tokens.take();
  // Shuffles with .sync came in 6.0.
  const bool is_known = written.size() == 3 && written[0] >= '6' && written[0] <= '9' && written[1] == '.' &&
                        written[2] >= '0' && written[2] <= '9';
  if (!is_known) tokens.reject(quoted(written) + " is not a known version");
  const unsigned version = (written[0] - '0') * 10 + (written[2] - '0');
  if (version > supported.isa_version)
    throw Refusal{CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                  "PTX " + std::string(written) + " is newer than the driver"};

  tokens.expect(".target");
  const std::string_view name = tokens.take();
  const Target* target = std::find_if(std::begin(targets), std::end(targets),
                                      [&](const Target& known) { return known.name == name; });
  if (target == std::end(targets)) tokens.reject(quoted(name) + " is not a known target");
  if (target->first_isa_version > version) tokens.reject(quoted(name) + " needs a later .version");
  if (target->architecture > supported.architecture)
    tokens.reject(quoted(name) + " is newer than the device");

  tokens.expect(".address_size");
  tokens.expect("64");
}

}  // namespace

std::vector<Kernel> parse_module(std::string_view text, Newest supported) {
  Tokens tokens(text);
  check_header(tokens, supported);
  std::vector<Kernel> kernels;
  while (!tokens.peek().empty()) {
    tokens.accept(".visible");
    const std::string_view directive = tokens.take();
    if (directive != ".entry") tokens.reject(quoted(directive) + " is not a known directive");
    for (const Kernel& earlier : kernels) {
      if (earlier.name == tokens.peek()) tokens.reject(quoted(earlier.name) + " is declared twice");
    }
    kernels.push_back(KernelParser(tokens).parse());
  }
  return kernels;
}

}  // namespace stand_in::ptx
