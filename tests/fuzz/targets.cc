#include "tests/fuzz/targets.h"

#include <algorithm>
#include <stdexcept>

#include "executor/training/checkpoint.h"
#include "framework/formats/npy.h"
#include "framework/formats/protobuf_format.h"
#include "framework/formats/text_format.h"
#include "operators/builtins.h"
#include "operators/import/onnx.h"
#include "operators/import/paddle.h"
#include "tests/fuzz/run_model.h"
#include "tests/support/fuzz_seeds.h"
#include "tests/support/scratch_folder.h"
#include "weir/onnx.h"
#include "weir/tuning.h"

namespace weir::fuzz {
namespace {

const ScratchFolder& Folder() {
  static const ScratchFolder folder;
  return folder;
}

// Not an Error, so that it counts as a finding.
void Require(bool holds, const std::string& claim) {
  if (!holds) throw std::logic_error("it is not true that " + claim);
}

template <typename Action>
auto WithoutRefusal(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw std::logic_error(std::string("Weir refuses what it wrote: ") + error.what());
  }
}

bool AreSame(const Tensor& a, const Tensor& b) {
  return ToString(a) == ToString(b) && BytesOf(a) == BytesOf(b);
}

void ReadArrays(std::string_view bytes) {
  const std::filesystem::path path = Folder().Write("array", bytes);
  if (bytes.starts_with("PK")) {
    ReadNpz(path);
  } else if (bytes.starts_with('\x93')) {
    const Tensor whole = ReadNpy(path);
    if (whole.size() == 0) return;
    const Tensor row = WithoutRefusal([&] { return MappedNpy(path).ReadRows(std::array{0L}); });
    Require(BytesOf(whole).starts_with(BytesOf(row)), "the first row starts the array");
  } else {
    ReadOnnxTensor(path);
  }
}

void ReadTuning(std::string_view bytes) {
  const std::filesystem::path path = Folder().Write("tuning", bytes);
  const Tuning tuning = Tuning::Load(path);
  const Tuning again = WithoutRefusal([&] {
    tuning.Save(path);
    return Tuning::Load(path);
  });
  Require(again.WhyStale() == tuning.WhyStale(), "a tuning's machine survives being saved");
}

std::string Serialized(const NamedTensors& tensors, const SafetensorsMetadata& metadata) {
  std::string bytes;
  SerializeSafetensors(tensors, [&](std::string_view piece) { bytes += piece; }, metadata);
  return bytes;
}

void ReadWeights(std::string_view bytes) {
  SafetensorsMetadata metadata;
  const NamedTensors tensors = ReadSafetensors({bytes, "the input"}, &metadata);
  const NamedTensors again =
      WithoutRefusal([&] { return ReadSafetensors({Serialized(tensors, metadata), "the copy"}); });
  const auto are_same = [](const auto& a, const auto& b) {
    return a.first == b.first && AreSame(a.second, b.second);
  };
  Require(std::ranges::equal(tensors, again, are_same), "weights survive being saved");

  // No mutation would get past the checksum by itself.
  if (metadata.erase("checksum") == 0) return;
  metadata.emplace("checksum", Checksum(metadata, tensors));
  Folder().Write(CheckpointPath(""), Serialized(tensors, metadata));
  Checkpoint(Folder().path(), {{"seed", "0"}}).Restore({{"w", Tensor(DType::kF32, {2})}});
}

// Writes the model and its second file under these names, and loads them.
Model LoadAs(std::string_view bytes, const char* model_name, const char* weights_name) {
  const size_t mark = bytes.find(kWeightsMark);
  std::filesystem::remove(Folder() / weights_name);
  if (mark != std::string_view::npos) {
    Folder().Write(weights_name, bytes.substr(mark + kWeightsMark.size()));
  }
  return Load(Folder().Write(model_name, bytes.substr(0, mark)));
}

void RunWeir(std::string_view bytes) {
  const Model model = LoadAs(bytes, "model.weir", "weights");
  const Program& program = model.program;
  WithoutRefusal([&] {
    const auto verified = [](const Program& /*program*/) {};
    Require(ParseText(PrintText(program, ""), "the copy", verified).model.program == program,
            "a program survives being saved as text");
    Require(ParseProtobuf(SerializeProtobuf(program, "")).model.program == program,
            "a program survives being saved as protobuf");
  });
  RunModel(model);
}

void RunOnnx(std::string_view bytes) {
  const Model model = LoadAs(bytes, "model.onnx", "weights");
  RunModel(model);
  // Writing weights back walks the source again, by other code.
  if (model.program.persistables().empty()) return;
  SaveOnnx(model, Folder() / "model.onnx", Folder() / "saved.onnx");
  WithoutRefusal([] { Load(Folder() / "saved.onnx"); });
}

void RunPaddle(std::string_view bytes) {
  RunModel(LoadAs(bytes, "model.pdmodel", "model.pdiparams"));
}

}  // namespace

std::span<const Target> AllTargets() {
  static const std::vector<Target> targets = {
      {"arrays",
       ReadArrays,
       ArraySeeds,
       {{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u8", "b1"}, {"True", "False"}}},
      {"weights",
       ReadWeights,
       WeightsSeeds,
       {{"F16", "BF16", "F32", "F64", "I8", "I32", "I64", "U8", "U16", "BOOL"}}},
      {"tuning", ReadTuning, TuningSeeds, {{"null", "true", "[]", "{}", "1e308"}}},
      {"weir",
       RunWeir,
       WeirSeeds,
       {KnownOps().PublicTypes(),
        {"f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u32", "u64", "bool"},
        {"input", "parameter", "persistable", "output"},
        {"true", "false"}}},
      {"onnx", RunOnnx, OnnxSeeds, {OnnxOpTypes()}},
      {"paddle",
       RunPaddle,
       PaddleSeeds,
       {PaddleOpTypes(),
        {"t_f16", "t_f32", "t_f64", "t_i8", "t_i32", "t_i64", "t_ui8", "t_bool"},
        {"a_bool", "a_i32", "a_i64", "a_f32", "a_f64", "a_str", "a_array"},
        {"float16", "float32", "float64", "int32", "int64", "uint8", "bool"},
        {"true", "false"}}}};
  return targets;
}

}  // namespace weir::fuzz
