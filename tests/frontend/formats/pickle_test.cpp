#include "frontend/formats/pickle.h"

#include "runtime/ir/text/value_text.h"
#include "tests/frontend/formats/test_archive.h"

namespace rushlight::core {
namespace {

using namespace fixtures::pickle;

Value unpickled(const std::string& value) {
  const auto find_global = [](const std::string& name) {
    if (name != "allowed.first") refuse("{} is not allowed", name);
    return PickleGlobal{.call = [](const Value& arguments) { return arguments.tuple().items().at(0); }};
  };
  return unpickle(file(value), {find_global, [](const Value& id) { return id; }});
}

std::string repeated(const std::string& piece, size_t count) {
  std::string all;
  while (count-- > 0) all += piece;
  return all;
}

TEST(Pickle, ReadsPlainValues) {
  const std::string numbers =
      "K\xff"
      "M\x01\x01"
      "J\xfe\xff\xff\xff"
      "\x8a\x01\x80" +
      integer(INT64_MIN) + real(0.5);
  EXPECT_EQ(to_text(unpickled(list(numbers))), "[255, 257, -2, -128, -9223372036854775808, 0.5]");
  EXPECT_EQ(to_text(unpickled(dict({{"a", tuple("N" + boolean(true))}, {"b", text("é") + "\x85"}}))),
            "{a: (None, True), b: (é,)}");
}

TEST(Pickle, KeepsTheIdentityOfWhatItRecalls) {
  const Value pair = unpickled(tuple("]" + put(1) +
                                     "(K\x07"
                                     "e" +
                                     get(1)));
  EXPECT_EQ(to_text(pair), "([7], [7])");
  EXPECT_TRUE(identical(children_of(pair)[0], children_of(pair)[1]));
}

TEST(Pickle, CallsOnlyWhatItsWorldAllows) {
  EXPECT_EQ(unpickled(call(global("allowed", "first"), integer(3))).integer(), 3);
  EXPECT_THROW_SAYING(unpickled(call(global("builtins", "len"), text("x"))), Unsupported, "builtins.len");
  EXPECT_THROW_SAYING(unpickled(call(text("allowed.first"), "")), Error, "no function");
}

TEST(Pickle, RefusesCycles) {
  EXPECT_THROW_SAYING(unpickled("]" + put(1) + get(1) + "a"), Error, "holds itself");
  EXPECT_THROW_SAYING(unpickled("]" + put(1) + tuple(get(1)) + "a"), Error, "holds itself");
  const std::string same_list_again = call(global("allowed", "first"), "]" + put(1));
  EXPECT_THROW_SAYING(unpickled(same_list_again + get(1) + "a"), Error, "holds itself");
}

TEST(Pickle, RefusesDeepNesting) {
  EXPECT_NO_THROW(unpickled("N" + repeated("\x85", 100)));
  EXPECT_THROW_SAYING(unpickled("N" + repeated("\x85", 100000)), Error, "nest more than");
  EXPECT_THROW_SAYING(unpickled(repeated("]", 100000) + repeated("a", 99999)), Error, "nest more than");
}

TEST(Pickle, RefusesAValueThatDoublesAtEachLevel) {
  EXPECT_THROW_SAYING(unpickled("N" + repeated(put(1) + get(1) + "\x86", 60)), Error, "holds more than");
}

TEST(Pickle, AHugeMemoKeyCostsNothing) {
  EXPECT_TRUE(unpickled("Nr\xff\xff\xff\xff"
                        "j\xff\xff\xff\xff")
                  .is_none());
}

TEST(Pickle, NamesEachKindOfDamage) {
  EXPECT_THROW_SAYING(unpickled("X\xff\xff\xff\x7f"), Error, "ends early");
  EXPECT_THROW_SAYING(unpickled(""), Error, "runs empty");
  EXPECT_THROW_SAYING(unpickled("Nt"), Error, "mark is missing");
  EXPECT_THROW_SAYING(unpickled(get(9)), Error, "never stored");
  EXPECT_THROW_SAYING(unpickled("}(Nu"), Error, "no value");
  EXPECT_THROW_SAYING(unpickled("NNb"), Error, "no new object");
  EXPECT_THROW_SAYING(unpickled("\x8a\x09"
                                "123456789"),
                      Error, "64 bits");
  EXPECT_THROW_SAYING(unpickled("i"), Error, "opcode 0x69");
}

}  // namespace
}  // namespace rushlight::core
