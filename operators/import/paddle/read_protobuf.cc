#include <algorithm>
#include <limits>

#include "framework/ir/unique_names.h"
#include "framework/tensor_values.h"
#include "operators/import/paddle/program_desc.pb.h"
#include "operators/import/paddle/read.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

enum VariableKind : uint8_t {
  kDense = 7,
  kFeeds = 9,
  kFetches = 10,
  kArray = 13,
  kReader = 15,
  kRaw = 17
};
enum ScalarKind : uint8_t { kReal = 3, kComplex = 4 };
enum AttributeKind : uint8_t {
  kInt,
  kFloat,
  kText,
  kInts,
  kFloats,
  kTexts,
  kFlag,
  kFlags,
  kBlock,
  kLong,
  kBlocks,
  kLongs,
  kDoubles,
  kVariable,
  kVariables,
  kDouble,
  kScalar,
  kScalars
};

template <typename T, typename List>
Tensor ListOf(const List& list) {
  return Tensor::FromValues({list.size()}, std::vector<T>(list.begin(), list.end()));
}

template <typename List>
Attribute ScalarsOf(const List& scalars) {
  Ints integers;
  std::vector<double> reals;
  for (const paddle_pb::Scalar& scalar : scalars) {
    if (scalar.kind() == kComplex) return "complex";
    if (scalar.kind() != kReal) integers.push_back(scalar.flag() ? 1 : scalar.i64());
    reals.push_back(scalar.kind() == kReal ? scalar.f64() : static_cast<double>(integers.back()));
  }
  if (integers.size() == reals.size()) return IntsTensor(integers);
  return Tensor::FromValues({std::ssize(reals)}, reals);
}

Attribute ValueOf(const paddle_pb::Attribute& attribute) {
  switch (attribute.kind()) {
    case kInt:
      return Tensor::Scalar<int64_t>(attribute.i32());
    case kLong:
      return Tensor::Scalar<int64_t>(attribute.i64());
    case kFlag:
      return Tensor::Scalar<int64_t>(attribute.flag() ? 1 : 0);
    case kFloat:
      return Tensor::Scalar<double>(attribute.f32());
    case kDouble:
      return Tensor::Scalar<double>(attribute.f64());
    case kInts:
      return ListOf<int64_t>(attribute.i32s());
    case kLongs:
      return ListOf<int64_t>(attribute.i64s());
    case kFlags:
      return ListOf<int64_t>(attribute.flags());
    case kFloats:
      return ListOf<double>(attribute.f32s());
    case kDoubles:
      return ListOf<double>(attribute.f64s());
    case kScalar:
      return ScalarsOf(std::vector{attribute.scalar()});
    case kScalars:
      return ScalarsOf(attribute.scalars());
    case kText:
      return attribute.text();
    case kTexts:
      return attribute.texts().empty() ? "" : "a list of texts";
    default:
      return "of an unknown kind";
  }
}

TensorType TypeOf(const paddle_pb::TensorType& type) {
  return DeclaredType(DTypeOfCode(type.dtype()), {type.dims().begin(), type.dims().end()});
}

bool HoldsResults(const std::string& slot) {
  return slot == "Out" || slot == "Output" || slot == "Y" || slot == "Result" || slot == "Boxes" ||
         slot == "out";
}

class Reader {
 public:
  explicit Reader(const paddle_pb::Program& program)
      : program_(program), is_read_(program.blocks_size()) {}

  Source Read() {
    source_.main = ReadBody(0, 0);
    source_.main.arguments = InColumns(feeds_, "inputs");
    source_.main.results = source_.output_names = InColumns(fetches_, "outputs");
    for (const std::string& input : source_.main.arguments) OpenUncheckedSizes(input);
    std::ranges::sort(source_.stored, {}, &Variable::name);
    if (const int64_t version = program_.version().number(); version > 0) {
      source_.metadata["producer"] = fmt::format("PaddlePaddle {}.{}.{}", version / 1'000'000,
                                                 version / 1000 % 1000, version % 1000);
    }
    return std::move(source_);
  }

 private:
  // Exporters leave the size of a sample image there, and Paddle runs the model on any other.
  void OpenUncheckedSizes(const std::string& input) {
    std::optional<Dims>& dims = source_.declared[input].dims;
    if (checked_.contains(input) || !dims || dims->size() < 4) return;
    source_.metadata["declared shape of " + input] = ToString(*dims);
    std::fill(dims->begin() + 2, dims->end(), Dim());
  }

  Body ReadBody(int index, int depth) {
    if (depth > kMaxNesting) FailNesting();
    if (index < 0 || index >= program_.blocks_size() || is_read_[index]) {
      Fail("its block {} is missing or has two owners. Export the model again.", index);
    }
    is_read_[index] = true;
    Body body;
    scopes_.emplace_back();
    for (const auto& variable : program_.blocks(index).variables()) Declare(variable, body);
    for (const paddle_pb::Op& op : program_.blocks(index).ops()) {
      Node node = ReadNode(op, depth);
      if (depth == 0 && node.type == "feed" && node.results.size() == 1) {
        feeds_.emplace(ColumnOf(op), node.results[0]);
      } else if (depth == 0 && node.type == "fetch" && node.inputs["X"].size() == 1) {
        fetches_.emplace(ColumnOf(op), node.inputs["X"][0]);
      } else {
        body.nodes.push_back(std::move(node));
      }
    }
    scopes_.pop_back();
    return body;
  }

  void Declare(const paddle_pb::Variable& variable, Body& body) {
    // Wherever a persistable is declared, it is the one of block 0.
    if (variable.persistable() && scopes_.size() > 1) return;
    const auto [entry, is_new] = scopes_.back().emplace(variable.name(), "");
    if (!is_new) return;
    const std::string& name = entry->second = variables_.Take(variable.name());
    body.locals.insert(name);
    const int kind = variable.type().kind();
    const paddle_pb::DenseTensor& dense = variable.type().dense();
    // The shape that some ops save for training has one axis more than their input.
    if (kind == kDense && std::cmp_less_equal(dense.type().dims_size(), Shape::kMaxRank)) {
      source_.declared[name] = TypeOf(dense.type());
    }
    // The JSON format has an op for this.
    if (kind == kArray) {
      const auto dtype = Tensor::Scalar<int64_t>(variable.type().array().type().dtype());
      body.nodes.push_back({.type = "create_array",
                            .name = fmt::format("create_array_{}", counts_["create_array"]++),
                            .results = {name},
                            .attributes = {{"dtype", dtype}}});
    }
    if (variable.need_check_feed()) checked_.insert(name);
    const bool has_data = kind != kFeeds && kind != kFetches && kind != kReader && kind != kRaw;
    if (variable.persistable() && has_data) source_.stored.push_back({name, source_.TypeOf(name)});
  }

  // A name that no block declares belongs to the outermost.
  std::string Resolve(const std::string& name) {
    for (size_t depth = scopes_.size(); depth-- > 0;) {
      const auto found = scopes_[depth].find(name);
      if (found != scopes_[depth].end()) return found->second;
    }
    return scopes_.front()[name] = variables_.Take(name);
  }

  template <typename List>
  Names ResolveAll(const List& list) {
    Names names;
    for (const std::string& name : list) names.push_back(Resolve(name));
    return names;
  }

  static int64_t ColumnOf(const paddle_pb::Op& op) {
    for (const paddle_pb::Attribute& attribute : op.attributes()) {
      if (attribute.name() == "col") return attribute.i32();
    }
    return 0;
  }

  Node ReadNode(const paddle_pb::Op& op, int depth) {
    Node node = {.type = op.type(), .name = fmt::format("{}_{}", op.type(), counts_[op.type()]++)};
    for (const paddle_pb::Slot& slot : op.inputs()) {
      if (!slot.variables().empty()) node.inputs[slot.name()] = ResolveAll(slot.variables());
    }
    for (const paddle_pb::Slot& slot : op.outputs()) {
      for (const std::string& name : ResolveAll(slot.variables())) {
        if (HoldsResults(slot.name())) {
          node.results.push_back(name);
        } else {
          node.by_products.emplace(slot.name(), name);
        }
      }
    }
    for (const paddle_pb::Attribute& attribute : op.attributes()) {
      if (attribute.kind() == kBlock) {
        node.bodies.push_back(ReadBody(attribute.block(), depth + 1));
      } else if (attribute.kind() == kVariable) {
        node.inputs[attribute.name()] = {Resolve(attribute.variable())};
      } else if (attribute.kind() == kVariables) {
        node.inputs[attribute.name()] = ResolveAll(attribute.variables());
      } else {
        node.attributes[attribute.name()] = ValueOf(attribute);
      }
    }
    if (node.type == "write_to_array") node.inputs["Array"] = node.results;
    if (node.bodies.size() == 1) SpellControlAsJsonDoes(node);
    return node;
  }

  // These two list what their bodies read and write, which the bodies themselves tell.
  static void SpellControlAsJsonDoes(Node& node) {
    if (node.type != "while" && node.type != "conditional_block") return;
    const Names condition = node.inputs[node.type == "while" ? "Condition" : "Cond"];
    if (node.type == "while") node.bodies[0].results = condition;
    node.inputs = {{"0", condition}};
    node.results.clear();
  }

  const paddle_pb::Program& program_;
  Source source_;
  std::vector<bool> is_read_;
  // For each open block, from the file's names to unique ones.
  std::vector<std::unordered_map<std::string, std::string>> scopes_;
  UniqueNames variables_;
  std::unordered_set<std::string> checked_;
  std::unordered_map<std::string, int> counts_;
  std::multimap<int64_t, std::string> feeds_;
  std::multimap<int64_t, std::string> fetches_;
};

template <typename Message>
bool Parse(std::string_view bytes, Message& message) {
  return bytes.size() <= std::numeric_limits<int>::max() &&
         message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

Source ReadProtobuf(std::string_view bytes) {
  paddle_pb::Program program;
  if (!Parse(bytes, program) || program.blocks().empty()) {
    Fail("it is truncated, or no Paddle program. Copy or export it again.");
  }
  return Reader(program).Read();
}

TensorType ReadRecordType(std::string_view bytes) {
  paddle_pb::TensorType type;
  return Parse(bytes, type) && type.has_dtype() ? TypeOf(type) : TensorType();
}

}  // namespace weir::paddle_import
