#include "framework/formats/model_files.h"

#include <gmock/gmock.h>

#include "framework/formats/safetensors.h"
#include "tests/framework/formats/samples.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::MatchesRegex;
using ::testing::SizeIs;

// The program and the weights both carry `mark`, so a mixed pair shows.
Model MarkedModel(int mark, int64_t size = 2) {
  Model model;
  model.program.SetMetadata("mark", std::to_string(mark));
  model.program.AddPersistable({"w", {DType::kI32, {size}}});
  model.program.SetOutputs(0, {{"w"}});
  model.scope.Set("w", Tensor::FromValues({size}, std::vector<int32_t>(size, mark)));
  return model;
}

Model Read(const fs::path& path) {
  const WeirFormat format = DetectWeirFormat(ByteSource(path).Head(4096)).value();
  return ReadWeirModel(path, format, [](const Program& program) { Verify(program); });
}

int MarkAt(const fs::path& path) {
  const Model model = Read(path);
  const int mark = model.scope.Get("w").values<int32_t>().back();
  EXPECT_EQ(model.program.metadata().at("mark"), std::to_string(mark));
  return mark;
}

class SavedModel : public ::testing::TestWithParam<const char*> {
 protected:
  const ScratchFolder& folder() const { return folder_; }
  fs::path path() const { return folder_ / GetParam(); }

  // Of a folder that holds one model.
  std::string WeightsName() const { return folder_.Names().at(1); }

 private:
  ScratchFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(BothForms, SavedModel, ::testing::Values("m.weir", "m.weirpb"));

TEST_P(SavedModel, IsAPairThatCanBeMoved) {
  WriteWeirModel(MarkedModel(1), path());
  EXPECT_THAT(folder().Names(),
              ElementsAre(GetParam(), MatchesRegex(R"(m\.weir(pb)?\.[0-9a-f]{8}\.safetensors)")));
  const ScratchFolder other;
  fs::rename(folder() / WeightsName(), other / WeightsName());
  fs::rename(path(), other / "renamed");
  EXPECT_TRUE(Read(other / "renamed").program == MarkedModel(1).program);
  EXPECT_EQ(MarkAt(other / "renamed"), 1);
}

TEST_P(SavedModel, ReplacesItsEarlierWeights) {
  for (const int mark : {1, 2, 2, 1}) {
    WriteWeirModel(MarkedModel(mark), path());
    EXPECT_EQ(MarkAt(path()), mark);
    EXPECT_THAT(folder().Names(), SizeIs(2));
  }
  WriteWeirModel({}, path());
  EXPECT_THAT(folder().Names(), ElementsAre(GetParam()));
  EXPECT_TRUE(Read(path()).program == Program());
}

TEST_P(SavedModel, CanBeSavedOverWhileLoaded) {
  WriteWeirModel(MarkedModel(1, 50000), path());
  Model loaded = Read(path());
  WriteWeirModel(loaded, path());
  loaded.program.AddPersistable({"more"});
  loaded.scope.Set("more", Tensor::Scalar(true));
  WriteWeirModel(loaded, path());
  EXPECT_THAT(folder().Names(), SizeIs(2));
  EXPECT_EQ(MarkAt(path()), 1);
  EXPECT_TRUE(SameTensor(loaded.scope.Get("w"), MarkedModel(1, 50000).scope.Get("w")));
}

TEST_P(SavedModel, SurvivesADiskThatFillsAtAnyPoint) {
  WriteWeirModel(MarkedModel(1), path());
  const std::vector<std::string> names = folder().Names();
  // The program is larger than its weights, so that each of the two files gets to fail.
  Model next = MarkedModel(2);
  next.program.SetMetadata("padding", std::string(100, '.'));
  size_t limit = 0;
  const auto save = [&] { WithFileSizeLimit(limit, [&] { WriteWeirModel(next, path()); }); };
  for (; FailsWith(save, {"too large"}); limit += 7) {
    ASSERT_EQ(MarkAt(path()), 1);
    ASSERT_EQ(folder().Names(), names);
  }
  EXPECT_GT(limit, fs::file_size(folder() / WeightsName()) + 7);
  EXPECT_EQ(MarkAt(path()), 2);
}

TEST_P(SavedModel, KeepsWeightsThatACopyOfTheProgramNames) {
  WriteWeirModel(MarkedModel(1), path());
  fs::copy_file(path(), folder() / "m.weir.bak");
  WriteWeirModel(MarkedModel(2), path());
  EXPECT_EQ(MarkAt(folder() / "m.weir.bak"), 1);
}

TEST_P(SavedModel, KeepsWeightsThatTheUserChanged) {
  WriteWeirModel(MarkedModel(1), path());
  const std::string name = WeightsName();
  folder().Write(name, "the user's own");
  for (const int mark : {2, 1, 1, 3}) {
    WriteWeirModel(MarkedModel(mark), path());
    EXPECT_EQ(MarkAt(path()), mark);
    EXPECT_EQ(folder().Read(name), "the user's own");
    EXPECT_THAT(folder().Names(), SizeIs(3));
  }
}

TEST_P(SavedModel, FollowsALink) {
  const ScratchFolder other;
  fs::create_symlink(path(), other / GetParam());
  for (const int mark : {1, 2}) WriteWeirModel(MarkedModel(mark), other / GetParam());
  EXPECT_EQ(MarkAt(other / GetParam()), 2);
  EXPECT_EQ(MarkAt(path()), 2);
  EXPECT_THAT(folder().Names(), SizeIs(2));
}

TEST_P(SavedModel, TakesAnyBytesInNames) {
  Model model = MarkedModel(1);
  for (const char* name : {"\xff", "__metadata__"}) {
    model.program.AddPersistable({name});
    model.scope.Set(name, Tensor::Scalar(2.0));
  }
  const fs::path odd = folder() / (std::string("a \"é\xff\\ ") + GetParam());
  WriteWeirModel(MarkedModel(2), odd);
  WriteWeirModel(model, odd);
  EXPECT_TRUE(SameTensor(Read(odd).scope.Get("\xff"), Tensor::Scalar(2.0)));
  EXPECT_THAT(folder().Names(), SizeIs(2));
}

TEST_P(SavedModel, NamesWhatIsMissing) {
  WriteWeirModel(MarkedModel(1), path());
  const std::string name = WeightsName();
  fs::resize_file(folder() / name, fs::file_size(folder() / name) - 1);
  EXPECT_TRUE(FailsWith([&] { Read(path()); }, {name, "truncated"}));
  fs::remove(folder() / name);
  EXPECT_TRUE(FailsWith([&] { Read(path()); }, {name, "\"w\"", "Copy it along"}));
}

TEST_P(SavedModel, IsVerifiedWhenRead) {
  Model model;
  model.program.SetOutputs(0, {{"nothing"}});
  WriteWeirModel(model, path());
  EXPECT_TRUE(FailsWith([&] { Read(path()); }, {GetParam(), "\"nothing\""}));
}

TEST(ModelFiles, BothFormsShareAFolder) {
  const ScratchFolder folder;
  WriteWeirModel(MarkedModel(1), folder / "m.weir");
  WriteWeirModel(MarkedModel(1), folder / "m.weirpb");
  WriteWeirModel(MarkedModel(2), folder / "m.weir");
  EXPECT_EQ(MarkAt(folder / "m.weirpb"), 1);
  WriteWeirModel(MarkedModel(3), folder / "m.weirpb");
  EXPECT_EQ(MarkAt(folder / "m.weir"), 2);
  EXPECT_THAT(folder.Names(), SizeIs(4));
}

TEST(ModelFiles, ReadsAndKeepsTheUsersOwnWeights) {
  const ScratchFolder folder;
  WriteSafetensors(folder / "m.safetensors",
                   {{"w", Tensor::Scalar(7)}, {"b", Tensor::Scalar(8)}, {"c", Tensor::Scalar(9)}});
  const std::string weights = folder.Read("m.safetensors");
  const Model model = Read(folder.Write(
      "m.weir", "weir 1\nweights m.safetensors\nparameter w\nparameter b: i32[] = {1}\noutput w"));
  EXPECT_TRUE(SameTensor(model.scope.Get("w"), Tensor::Scalar(7)));
  EXPECT_TRUE(SameTensor(model.scope.Get("b"), Tensor::Scalar(1)));
  WriteWeirModel(MarkedModel(1), folder / "m.weir");
  EXPECT_EQ(folder.Read("m.safetensors"), weights);
}

TEST(ModelFiles, RefusesWeightsThatDoNotFit) {
  const ScratchFolder folder;
  fs::create_directory(folder / "sub");
  WriteSafetensors(folder / "sub/w", {{"bias", Tensor(DType::kF32, {2})}});
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {"parameter bias", "no values for \"bias\""},
      {"weights w\nparameter bias: f32[3]", "declared f32[3], but is f32[2]"},
      {"weights w\nparameter bias: f16[n]", "declared f16[n], but is f32[2]"},
      {"weights w\nparameter bias: ?[?, ?]", "declared ?[?, ?], but is f32[2]"},
      {"weights w\nparameter biass\nparameter z", R"("biass", "z")"},
      {"weights \"../sub/w\"\nparameter bias", "outside"},
      {"weights \"" + (folder / "sub/w").string() + "\"\nparameter bias", "outside"}};
  for (const auto& entry : cases) {
    const fs::path path = folder.Write("sub/m.weir", "weir 1\noutput ()\n" + entry.first);
    EXPECT_TRUE(FailsWith([&] { Read(path); }, {"m.weir", entry.second}));
  }
  EXPECT_TRUE(FailsWith(
      [] {
        ReadWeirModel("weir 1; parameter w; output w", "", WeirFormat::kText, AcceptAnyProgram);
      },
      {"\"w\"", "safetensors"}));
}

TEST(ModelFiles, RefusesToSaveWhatCouldNotBeLoaded) {
  const ScratchFolder folder;
  Model model = MarkedModel(1);
  EXPECT_TRUE(FailsWith([&] { WriteWeirModel(model, folder / "m.onnx"); }, {"m.onnx", ".weirpb"}));
  EXPECT_TRUE(FailsWith([&] { WriteWeirModel(model, folder / "no/m.weir"); }, {"its folder"}));
  model.scope.Set("w", Tensor::Scalar(1.0F));
  EXPECT_TRUE(FailsWith([&] { WriteWeirModel(model, folder / "m.weir"); }, {"i32[2]", "f32[]"}));
  model.scope.Erase("w");
  EXPECT_TRUE(FailsWith([&] { WriteWeirModel(model, folder / "m.weir"); }, {"no value for \"w\""}));
  EXPECT_THAT(folder.Names(), ElementsAre());
}

}  // namespace
}  // namespace weir
