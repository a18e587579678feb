#pragma once

// Writes small Paddle models in both formats, byte by byte and without the importer's schema.

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "weir/executor.h"
#include "weir/model.h"

namespace weir::paddle_test {

using Names = std::vector<std::string>;
using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;
using Tensors = std::vector<Tensor>;

struct SubBlock {
  int index;
};
using Setting = std::variant<bool, int, double, std::string, Ints, Reals, SubBlock>;
using Settings = std::map<std::string, Setting>;
using Slots = std::map<std::string, Names>;

Tensor F32(const Shape& shape, const Reals& values);
Tensor I64(const Shape& shape, const Reals& values);
Tensor I32(const Shape& shape, const Reals& values);
Tensor Bools(const Shape& shape, const Reals& values);
// 0, 1, 2 and so on, as f32.
Tensor Counting(const Shape& shape);
TensorType TypeOf(const Tensor& tensor);

// Stands for the type of a tensor array.
inline const TensorType kArray;

// One record of a parameter file.
std::string Record(const Tensor& tensor);
std::string RecordHeader(DType dtype, const Ints& sizes);

class Maker {
 public:
  virtual ~Maker() = default;
  virtual std::string Bytes() const = 0;
  std::string Parameters() const;
  Model Load() const;

 protected:
  std::map<std::string, Tensor> stored_;
};

class LegacyMaker : public Maker {
 public:
  LegacyMaker& Declare(const std::string& name, const TensorType& type);
  LegacyMaker& Input(const std::string& name, const TensorType& type, bool is_checked = true);
  LegacyMaker& Stored(const std::string& name, const Tensor& value);
  LegacyMaker& Op(const std::string& type, const Slots& inputs, const Slots& outputs,
                  const Settings& settings = {});
  LegacyMaker& Output(const std::string& name, int column = 0);
  // What comes between these two goes into a new block.
  LegacyMaker& Begin();
  SubBlock End();
  std::string Bytes() const override;

 private:
  void AddVariable(const std::string& name, const TensorType& type, const std::string& flags);

  Names blocks_ = {""};
  std::vector<int> open_ = {0};
  int inputs_ = 0;
};

// Values are ids, and 0 is an absent operand.
class JsonMaker : public Maker {
 public:
  using Ids = std::vector<int>;

  int Input(const std::string& name, const TensorType& type);
  int Stored(const std::string& name, const Tensor& value);
  // A parameter that is not persistable.
  int Unsaved(const std::string& name, const TensorType& type);
  int Full(double value, const std::string& dtype = "float32");
  int List(const Ints& values);
  // Returns the first result; the others follow it.
  int Op(const std::string& tag, const Ids& operands, const Settings& settings = {},
         const std::vector<TensorType>& results = {TensorType(DType::kF32, {1})},
         const Names& regions = {});
  // For an op whose one result is a list, which is unpacked.
  int ListOp(const std::string& tag, const Ids& operands, const Settings& settings,
             const std::vector<TensorType>& parts);
  void Output(const std::string& name, int value, int column = 0);
  // What comes between these two goes into a region. Begin returns the ids of its arguments.
  Ids Begin(const std::vector<TensorType>& arguments = {});
  std::string End(const Ids& results);
  std::string Bytes() const override;

 private:
  struct OpenBlock {
    Names arguments;
    Names ops;
  };

  int Parameter(const std::string& name, const TensorType& type, bool is_persistable);
  void Append(const std::string& tag, const Ids& operands, const Settings& settings,
              const Names& types, const Names& regions);

  std::vector<OpenBlock> open_ = {{}};
  int next_value_ = 1;
  int next_argument_ = -1;
};

// Runs the model with passes on and off. Floats may be off by 1e-5.
::testing::AssertionResult Gives(const Model& model, const Feeds& feeds, const Tensors& expected);

}  // namespace weir::paddle_test
