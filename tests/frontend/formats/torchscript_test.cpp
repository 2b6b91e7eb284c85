#include <random>

#include "frontend/formats/load.h"
#include "frontend/formats/source_map.h"
#include "interpreter/interpret.h"
#include "runtime/ir/text/value_text.h"
#include "tests/frontend/formats/test_archive.h"

namespace rushlight::core {
namespace {

using namespace fixtures;
using namespace fixtures::pickle;

Model load(const Input& input) {
  Context context;
  return load_model(input, [&](const Function& method, std::span<Value> arguments) {
    return interpret(method, arguments, context);
  });
}

Model load(const std::string& bytes) { return load(Input::over(bytes)); }

Value attribute(const Model& model, size_t slot = 0) { return model.root.object().get(slot); }

Value forward(const Model& model) {
  Context context;
  Value arguments[] = {model.root};
  return interpret(*model.root.object().type()->find_method("forward"), arguments, context);
}

/// A module with one attribute, `a`, and the storage "s" of six floats.
Archive holding(const std::string& type, const std::string& value, const std::string& more_code = "") {
  Archive archive("class M(Module):\n  __parameters__ = []\n  a : " + type + "\n" + more_code);
  archive.files["data/s"] = bytes_of<float>({0, 1, 2, 3, 4, 5});
  archive.set_root({{"a", value}});
  return archive;
}

Archive plain_archive() { return holding("Tensor", tensor(storage("s", 6), 1, {2, 2}, {1, 2})); }
constexpr std::string_view plain_text = "float32[2, 2] [[1, 3], [2, 4]]";

TEST(TorchScript, LoadsFromMemoryAndFromAPath) {
  EXPECT_EQ(to_text(attribute(load(plain_archive().bytes()))), plain_text);
  const TemporaryFile file;
  file.write(plain_archive().bytes());
  EXPECT_EQ(to_text(attribute(load(Input::open(file.path())))), plain_text);
}

TEST(TorchScript, LoadsWhatWasZippedAgain) {
  for (const char* folder : {"", "any name/", "outer/inner/", "windows\\"}) {
    const Value value = attribute(load(plain_archive().bytes(folder, true)));
    EXPECT_EQ(to_text(value), plain_text) << folder;
    EXPECT_EQ(reinterpret_cast<uintptr_t>(value.tensor().storage().data()) % 64, 0);
  }
}

TEST(TorchScript, ViewsOfOneStorageShareIt) {
  const std::string on_gpu = storage("s", 6, "Float", "cuda:1");
  const Value views = attribute(
      load(holding("List[Tensor]", list(tensor(on_gpu, 0, {2}, {1}) + tensor(on_gpu, 5, {}, {}))).bytes()));
  EXPECT_EQ(to_text(views), "[float32[2] [0, 1], float32[] 5]");
  EXPECT_EQ(&children_of(views)[0].tensor().storage(), &children_of(views)[1].tensor().storage());
}

TEST(TorchScript, SwapsBigEndianStorages) {
  Archive archive = holding("Tensor", tensor(storage("s", 2, "Short"), 0, {2}, {1}));
  archive.files["data/s"] = "\x01\x02\xff\xfe";
  archive.files["byteorder"] = "big";
  EXPECT_EQ(to_text(attribute(load(archive.bytes()))), "int16[2] [258, -2]");
}

TEST(TorchScript, RefusesTensorsOutsideTheirStorage) {
  for (const std::string& bad :
       {tensor(storage("s", 7), 0, {1}, {1}), tensor(storage("s", 6), 5, {2}, {1}),
        tensor(storage("s", 6), -1, {1}, {1}), tensor(storage("s", 6), 0, {2}, {-1}),
        tensor(storage("s", 6), 0, {-2}, {1}), tensor(storage("s", 6), 0, {2, 2}, {1}),
        tensor(storage("s", 6), 0, {3}, {INT64_MIN}), tensor(storage("s", 6), INT64_MAX, {2}, {1}),
        tensor(storage("s", 6, "Double"), 0, {6}, {1}), tensor(storage("t", 6), 0, {1}, {1})}) {
    EXPECT_THROW(load(holding("Tensor", bad).bytes()), Error);
  }
}

TEST(TorchScript, PutsAttributesInTheirSlotsByName) {
  Archive archive("class M(Module):\n  a : int\n  b : str\n");
  archive.set_root({{"b", text("x")}, {"a", integer(1)}});
  EXPECT_EQ(attribute(load(archive.bytes()), 0).integer(), 1);
  archive.set_root({{"b", text("x")}});
  EXPECT_THROW_SAYING(load(archive.bytes()), Error, "no value for the attribute \"__torch__.M.a\"");
  archive.set_root({{"a", text("x")}, {"b", text("x")}});
  EXPECT_THROW_SAYING(load(archive.bytes()), Error, "should be int but is 'x'");
}

TEST(TorchScript, RestoresNamedTuplesEnumsAndDevices) {
  const std::string pair = "class Pair(NamedTuple):\n  x : int\n  y : int\n";
  const std::string tagged = call(global("torch.jit._pickle", "restore_type_tag"),
                                  list(tuple(integers({1, 2}))) + text("List[__torch__.Pair]"));
  const Value pairs = attribute(load(holding("List[__torch__.Pair]", tagged, pair).bytes()));
  EXPECT_EQ(children_of(pairs)[0].tuple().type()->name, "__torch__.Pair");

  const std::string colour = "class Colour(Enum):\n  RED = 1\n  BLUE = 2\n";
  const auto member = [&](int value) {
    return holding("__torch__.Colour", global("__torch__", "Colour") + integer(value) + "R", colour);
  };
  EXPECT_EQ(to_text(attribute(load(member(2).bytes()))), "Enum<Colour.BLUE>");
  EXPECT_THROW(load(member(3).bytes()), Error);

  EXPECT_EQ(
      to_text(attribute(load(holding("Device", call(global("torch", "device"), text("cuda:1"))).bytes()))),
      "cuda:1");
}

TEST(TorchScript, RunsSetState) {
  Archive archive =
      holding("int", "", R"(  def __setstate__(self: __torch__.M, state: Tuple[int, int]) -> NoneType:
    self.a = torch.add((state)[0], (state)[1])
    return None
)");
  archive.files["data.pkl"] = file(object("M", tuple(integers({3, 4}))));
  EXPECT_EQ(attribute(load(archive.bytes())).integer(), 7);
}

TEST(TorchScript, RefusesAnObjectWithoutState) {
  Archive archive = plain_archive();
  archive.files["data.pkl"] = file(global("__torch__", "M") + ")\x81");
  EXPECT_THROW_SAYING(load(archive.bytes()), Error, "no state");
}

TEST(TorchScript, ReadsConstantsAndExtraFiles) {
  Archive archive =
      holding("int", integer(0), "  def forward(self: __torch__.M) -> Tensor:\n    return CONSTANTS.c0\n");
  archive.files["constants/0"] = bytes_of<float>({9});
  archive.files["constants.pkl"] = file(tuple(tensor(storage("0", 1), 0, {1}, {1})));
  archive.files["extra/version"] = "the host's";
  const Model model = load(archive.bytes());
  EXPECT_EQ(to_text(forward(model)), "float32[1] [9]");
  EXPECT_THAT(model.extra_files, testing::ElementsAre(testing::Pair("version", "the host's")));
}

TEST(TorchScript, RefusesWhatItCannotLoadByName) {
  const auto load_with = [](const std::string& module, const std::string& name) {
    load(holding("int", global(module, name)).bytes());
  };
  EXPECT_THROW_SAYING(load_with("__torch__.torch.classes.mine", "Queue"), Unsupported, "custom class");
  EXPECT_THROW_SAYING(load_with("torch", "Float8_e4m3fnuzStorage"), Unsupported, "dtype");
  EXPECT_THROW_SAYING(load_with("builtins", "len"), Unsupported, "\"builtins.len\"");
  Archive future = plain_archive();
  future.files[".data/version"] = "99\n";
  EXPECT_THROW_SAYING(load(future.bytes()), Unsupported, "version 99");
}

TEST(TorchScript, NoticesDamagedWeights) {
  std::string bytes = plain_archive().bytes();
  bytes[bytes.find(bytes_of<float>({4, 5}))] ^= 1;
  EXPECT_THROW_SAYING(load(bytes), Error, "\"data/s\" is damaged");
}

TEST(Zip, ReadsLongEntriesAndNoticesDamageAnywhereInThem) {
  std::mt19937 random(1);
  std::string contents(1 << 20, '\0');
  std::generate_n(contents.begin(), 600'000, [&] { return static_cast<char>(random()); });
  for (const bool deflate : {false, true}) {
    const std::string whole = zipped({{"a", contents}}, deflate);
    const Input input = Input::over(whole);
    EXPECT_TRUE(ZipReader(input).text("a") == contents);
    for (const size_t offset : {0, 100, 590'000}) {
      std::string damaged = whole;
      damaged[offset] ^= 1;
      EXPECT_THROW_SAYING(ZipReader(Input::over(damaged)).text("a"), Error, "is damaged");
    }
  }
}

TEST(TorchScript, RefusesAnArchiveThatClaimsToExpandHugely) {
  std::string bytes = plain_archive().bytes("model/", true);
  constexpr size_t size_field = 24;
  bytes.replace(bytes.find("PK\1\2") + size_field, 4, bytes_of<uint32_t>({0xf0000000}));
  EXPECT_THROW_SAYING(load(bytes), Error, "would expand to more than");
}

TEST(TorchScript, RandomDamageLoadsOrFailsCleanly) {
  std::mt19937 random(1);
  const auto damaged = [&](std::string bytes) {
    for (int i = 0; i < 2; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    return bytes;
  };
  const std::string intact = plain_archive().bytes();
  int failures = 0;
  for (int round = 0; round < 1000; ++round) {
    Archive archive = plain_archive();
    archive.files["data.pkl"] = damaged(archive.files["data.pkl"]);
    try {
      load(round % 2 == 0 ? archive.bytes() : damaged(intact));
    } catch (const Error&) {
      ++failures;
    }
  }
  EXPECT_GT(failures, 500);
}

std::string map_entry(int offset, const std::string& source, int start) {
  return tuple(integer(offset) + tuple(tuple(source) + integers({start, start + 1})));
}

TEST(SourceMap, ReadsBothFormats) {
  const std::string in_place = text("one\ntwo\n") + text("net.py") + integer(10);
  const std::string by_index =
      call(global("torch.jit._pickle", "build_intlist"), list(integers({0, 1}))) + integers({2, 10});
  const std::string table =
      text("FORMAT_WITH_STRING_TABLE") + tuple(text("one\n") + text("two\n") + text("net.py"));
  for (const std::string& map :
       {tuple(map_entry(5, in_place, 0) + map_entry(20, in_place, 4)),
        tuple(table + tuple(map_entry(5, by_index, 0) + map_entry(20, by_index, 4)))}) {
    EXPECT_EQ(find_original_line(file(map), 4), "");
    EXPECT_EQ(find_original_line(file(map), 19), "net.py:10");
    EXPECT_EQ(find_original_line(file(map), 20), "net.py:11");
    EXPECT_EQ(find_original_line(file(map).substr(0, 30), 20), "");
  }
}

TEST(SourceMap, NamesTheAuthorsLineInAnError) {
  Archive archive =
      holding("List[int]", list(""), "  def forward(self: __torch__.M) -> int:\n    return (self.a)[0]\n");
  archive.files["code/__torch__.py.debug_pkl"] =
      file(tuple(map_entry(0, text("x") + text("net.py") + integer(7), 0)));
  EXPECT_THROW_SAYING(forward(load(archive.bytes())), Error,
                      "code/__torch__.py:5 in forward (written at net.py:7)");
}

}  // namespace
}  // namespace rushlight::core
