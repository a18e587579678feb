#pragma once

// Runs the real `weir` in a scratch folder, on files that the test writes.

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/scratch_folder.h"
#include "weir/tensor.h"

namespace weir {

using Words = std::vector<std::string>;

struct Outcome {
  // The exit status, or minus the signal that ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

::testing::AssertionResult Succeeds(const Outcome& outcome);
// Passes for this status with one error message on standard error, which holds all the phrases.
::testing::AssertionResult Ends(const Outcome& outcome, int status, const Words& phrases);

class CommandTest : public ::testing::Test {
 protected:
  // Writes dense.weir: y = relu(x @ {{1, 2}, {3, 4}} + {1, -100}), with x: f32[batch, 2].
  CommandTest();

  // `in_child` runs just before the command starts, and may redirect it.
  Outcome Weir(const Words& arguments, const std::function<void()>& in_child = {}) const;

  void WriteModel(const std::string& name, const std::string& statements) const;
  void WriteArray(const std::string& name, const Tensor& tensor) const;
  void WriteArchive(const std::string& name, const std::map<std::string, Tensor>& arrays) const;
  // An ONNX model that applies these op types in turn to x: f32[2]. Each node is named "/n/TYPE".
  void WriteOnnxChain(const std::string& name, const Words& types) const;

  // Runs `weir run` with an output folder, and reads back one output.
  Tensor Output(Words arguments, int index = 0) const;
  std::vector<double> Values(const Words& arguments, int index = 0) const;

  ScratchFolder folder_;
  // "NAME=value". The caller's own FLAGS_* are not passed on.
  Words environment_;
  // The path and arguments of a program that starts the command, if any.
  Words launcher_;
};

// A length-delimited field of a protobuf message, and a varint one.
std::string ProtoField(int number, const std::string& bytes);
std::string ProtoField(int number, uint64_t value);

}  // namespace weir
