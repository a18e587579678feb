// How Paddle's files are found, and what is said about bad ones.

#include <random>

#include "tests/operators/import/paddle_maker.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"
#include "weir/onnx.h"

namespace weir::paddle_test {
namespace {

class PaddleFileTest : public ::testing::Test {
 protected:
  // Both compute (x - w2) * w10, and so show whether w10 is taken to come first.
  PaddleFileTest() {
    legacy_.Input("x", TypeOf(w2_)).Stored("w2", w2_).Stored("w10", w10_);
    legacy_.Op("elementwise_sub", {{"X", {"x"}}, {"Y", {"w2"}}}, {{"Out", {"a"}}}, {{"axis", 0}});
    legacy_.Op("elementwise_mul", {{"X", {"a"}}, {"Y", {"w10"}}}, {{"Out", {"y"}}}).Output("y");
    const int difference =
        json_.Op("1.subtract", {json_.Input("x", TypeOf(w2_)), json_.Stored("w2", w2_)});
    const int product = json_.Op("1.multiply", {difference, json_.Stored("w10", w10_)});
    json_.Output("y", json_.Op("1.reshape", {product, json_.List({-1})}));
  }

  static ::testing::AssertionResult Works(const std::filesystem::path& path) {
    return Gives(Load(path), {{"x", F32({1}, {5})}}, {F32({1}, {30})});
  }

  ::testing::AssertionResult Refuses(const std::string& name, const std::string& bytes,
                                     std::string_view phrase) const {
    folder_.Write(name, bytes);
    const std::string program = name.ends_with(".pdiparams") ? "m.pdmodel" : name;
    return FailsWith([&] { Load(folder_ / program); }, {name, phrase});
  }

  Tensor w2_ = F32({1}, {2});
  Tensor w10_ = F32({1}, {10});
  LegacyMaker legacy_;
  JsonMaker json_;
  ScratchFolder folder_;
};

TEST_F(PaddleFileTest, OpensAFileOrItsFolder) {
  folder_.Write("modèle 1.pdiparams", legacy_.Parameters());
  folder_.Write("config.json", R"({"model": "other"})");
  EXPECT_TRUE(Works(folder_.Write("modèle 1.pdmodel", legacy_.Bytes())));
  EXPECT_TRUE(Works(folder_.path()));
  EXPECT_TRUE(Works(folder_.Write("modèle 1.json", json_.Bytes())));
  EXPECT_TRUE(Load(folder_.path()).program.metadata().contains("pir_version"));
  folder_.Write("other.pdmodel", legacy_.Bytes());
  EXPECT_TRUE(FailsWith([&] { Load(folder_.path()); }, {"several", "other.pdmodel"}));
  // A folder that also holds a conversion stands for that.
  Save(legacy_.Load(), folder_ / "converted.weir");
  EXPECT_EQ(Load(folder_.path()).program, legacy_.Load().program);
}

TEST_F(PaddleFileTest, OpensTheOldNamesAndAFileForEachVariable) {
  folder_.Write("__model__", legacy_.Bytes());
  EXPECT_TRUE(FailsWith([&] { Load(folder_.path()); }, {".pdiparams", "is missing"}));
  folder_.Write("w2", Record(w2_));
  EXPECT_TRUE(FailsWith([&] { Load(folder_.path()); }, {"no file for", "\"w10\""}));
  folder_.Write("w10", Record(w10_));
  EXPECT_TRUE(Works(folder_.path()));
  EXPECT_TRUE(Works(folder_.Write("__model__.json", json_.Bytes())));
  std::filesystem::remove(folder_ / "w2");
  folder_.Write("__params__", legacy_.Parameters());
  EXPECT_TRUE(Works(folder_ / "__model__"));
}

TEST_F(PaddleFileTest, AVariableCannotNameAFileOutsideTheFolder) {
  std::filesystem::create_directory(folder_ / "inner");
  for (const std::string& name : Names{"../w", folder_.Write("w", Record(w2_))}) {
    const std::string bytes = LegacyMaker().Stored(name, w2_).Output(name).Bytes();
    EXPECT_TRUE(Refuses("inner/__model__", bytes, "is missing"));
  }
}

TEST_F(PaddleFileTest, ReadsJsonAsWindowsSavesIt) {
  folder_.Write("m.pdiparams", json_.Parameters());
  std::string text = "\xEF\xBB\xBF\r\n";
  for (const char letter : json_.Bytes()) text += letter == '\n' ? "\r\n" : std::string(1, letter);
  folder_.Write("m.json", text + "\r\n");
  EXPECT_TRUE(Works(folder_.path()));
}

TEST_F(PaddleFileTest, LeavesLargeTensorsInTheirFile) {
  const Tensor large = Counting({128, 128});
  const auto path =
      folder_.Write("m.pdmodel", LegacyMaker().Stored("w", large).Output("w").Bytes());
  const auto parameters = folder_.Write("m.pdiparams", Record(large));
  const Model read = Load(path);
  const Model unread = Load(path);
  EXPECT_TRUE(Gives(read, {}, {large}));
  std::filesystem::resize_file(parameters, 100);
  EXPECT_TRUE(FailsWith([&] { unread.scope.Get("w").data(); }, {"m.pdiparams"}));
}

TEST_F(PaddleFileTest, SaysWhatIsWrongWithTheParameters) {
  folder_.Write("m.pdmodel", legacy_.Bytes());
  const std::string whole = legacy_.Parameters();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(Refuses("m.pdiparams", whole.substr(0, size), "truncated"));
  }
  EXPECT_TRUE(Refuses("m.pdiparams", whole + "xyz", "3 bytes more"));
  EXPECT_TRUE(Refuses("m.pdiparams", Record(Counting({2})) + Record(w2_),
                      "\"w10\" is declared f32[1], but is f32[2]"));
  EXPECT_TRUE(Refuses("m.pdiparams", Record(I64({1}, {1})) + Record(w2_), "but is i64[1]"));
  EXPECT_TRUE(Refuses("m.pdiparams", RecordHeader(DType::kF32, {int64_t{1} << 62}),
                      "but is f32[4611686018427387904]"));
  EXPECT_TRUE(Refuses("m.pdiparams", RecordHeader(DType::kF32, {-1}), "damaged"));
  EXPECT_TRUE(
      Refuses("m.pdiparams", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"));
  EXPECT_TRUE(FailsWith([&] { Load(folder_.Write("m.pdiparams", whole)); }, {"only weights"}));
}

TEST_F(PaddleFileTest, SaysWhatIsWrongWithAProgram) {
  EXPECT_TRUE(Refuses("m.pdmodel", "", "empty"));
  EXPECT_TRUE(Refuses("m.pdmodel", legacy_.Bytes().substr(0, 50), "truncated"));
  EXPECT_TRUE(Refuses("m.pdmodel", LegacyMaker().Bytes(), "no outputs"));
  EXPECT_TRUE(Refuses("m.pdmodel", LegacyMaker().Output("y").Bytes(), "read before it is written"));
  EXPECT_TRUE(Refuses("m.pdparams", "\x80\x04", "paddle.jit.save"));
  std::string text = json_.Bytes();
  EXPECT_TRUE(Refuses("m.json", text.substr(0, 200), "truncated"));
  EXPECT_TRUE(Refuses("m.json", "\xFF\xFE{", "UTF-16"));
  EXPECT_TRUE(Refuses("m.json", R"({"layers": 2})", "no Paddle program"));
  EXPECT_TRUE(Refuses("m.json", std::string(100'000, '[') + std::string(100'000, ']'),
                      "no Paddle program"));
  EXPECT_TRUE(Refuses("m.json", R"({"base_code": {"magic": "pir", "version": 1}})", "'program'"));
  EXPECT_TRUE(Refuses("m.json", text.replace(text.find(":1}"), 3, ":9}"), "version 9"));
}

TEST_F(PaddleFileTest, RefusesARealNumberInPlaceOfAnInteger) {
  for (const std::string key : {"\"version\":", "\"%\":"}) {
    std::string text = json_.Bytes();
    text.insert(text.find_first_of(",}", text.find(key)), "e30");
    EXPECT_TRUE(Refuses("m.json", text, "in place of an integer")) << key;
  }
}

TEST_F(PaddleFileTest, DoesNotWriteOnnx) {
  const auto source = folder_.Write("m.pdmodel", legacy_.Bytes());
  EXPECT_TRUE(FailsWith([&] { SaveOnnx(legacy_.Load(), source, folder_ / "m.onnx"); },
                        {"only from an ONNX source"}));
}

TEST_F(PaddleFileTest, DamageGivesAnErrorOrAModel) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string program = round % 2 == 0 ? legacy_.Bytes() : json_.Bytes();
    std::string parameters = legacy_.Parameters();
    std::string& damaged = round % 5 == 0 ? parameters : program;
    damaged[random() % damaged.size()] =
        static_cast<char>(round % 3 == 0 ? random() : '0' + random() % 10);
    try {
      LoadFromBytes(std::as_bytes(std::span(program)), std::as_bytes(std::span(parameters)));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace weir::paddle_test
