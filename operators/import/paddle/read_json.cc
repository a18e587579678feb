#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "framework/ir/unique_names.h"
#include "framework/tensor_values.h"
#include "operators/import/paddle/read.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

// Values are never copied or compared, since both recurse as deep as the file nests.
using Json = nlohmann::json;

constexpr int64_t kNewestVersion = 4;

const std::string& TagOf(const Json& object) {
  return object.at("#").get_ref<const std::string&>();
}

// The library would also cast a real number, whatever its size.
int64_t IntegerOf(const Json& value) {
  if (value.is_number_float()) {
    Fail("it has {} in place of an integer. Export the model again.", value.dump());
  }
  return value.is_boolean() ? int64_t{value.get<bool>()} : value.get<int64_t>();
}

// Empty if the key is missing.
const Json::array_t& ListAt(const Json& object, const char* key) {
  static const Json::array_t none;
  return object.contains(key) ? object.at(key).get_ref<const Json::array_t&>() : none;
}

const Json& PayloadOf(const Json& tagged) {
  if (tagged.contains("VD")) return tagged.at("VD");
  return TagOf(tagged) == "1.a_scalar" ? tagged.at("D").at(1) : tagged.at("D");
}

std::optional<double> RealOf(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  const std::string* text = value.get_ptr<const std::string*>();
  if (text == nullptr) return std::nullopt;
  if (*text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (*text != "INF" && *text != "-INF") return std::nullopt;
  return std::numeric_limits<double>::infinity() * (*text == "INF" ? 1 : -1);
}

Attribute NumbersOf(const std::vector<const Json*>& values) {
  Ints integers;
  std::vector<double> reals;
  for (const Json* value : values) {
    const std::optional<double> real = RealOf(*value);
    if (!real) return "of an unknown kind";
    reals.push_back(*real);
    if (value->is_number_integer()) integers.push_back(value->get<int64_t>());
  }
  if (integers.size() == reals.size()) return IntsTensor(integers);
  return Tensor::FromValues({std::ssize(reals)}, reals);
}

Attribute ValueOf(const Json& tagged) {
  if (!tagged.contains("D") && !tagged.contains("VD")) return "of an unknown kind";
  const Json& payload = PayloadOf(tagged);
  if (payload.is_string() && !tagged.contains("VD")) return payload.get<std::string>();
  if (!payload.is_array()) return NumbersOf({&payload});
  std::vector<const Json*> values;
  for (const Json& item : payload) values.push_back(item.is_object() ? &PayloadOf(item) : &item);
  return NumbersOf(values);
}

TensorType TypeOf(const Json& type) {
  if (TagOf(type) != "0.t_dtensor") return {};
  const Json& parts = type.at("D");
  Ints sizes;
  for (const Json& size : parts.at(1).get_ref<const Json::array_t&>()) {
    sizes.push_back(IntegerOf(size));
  }
  return DeclaredType(DTypeOfName(TagOf(parts.at(0))), sizes);
}

const Json& OnlyBlockOf(const Json& region) {
  if (ListAt(region, "blocks").size() != 1) {
    Fail("a region has other than one block. Export the model again.");
  }
  return region.at("blocks").at(0);
}

const Json& AttributeOf(const Json& op, std::string_view name) {
  for (const Json& attribute : ListAt(op, "A")) {
    if (attribute.at("N").get_ref<const std::string&>() == name) return attribute.at("AT").at("D");
  }
  Fail("its op {} lacks {}. Export the model again.", Quoted(TagOf(op)), Quoted(name));
}

class Reader {
 public:
  Source Read(const Json& file) {
    const Json& block = OnlyBlockOf(file.at("program").at("regions").at(0));
    // Made-up names must keep clear of those that come later in the file.
    for (const Json& op : ListAt(block, "ops")) {
      if (const std::optional<std::string> name = GivenName(op)) variables_.Reserve(*name);
    }
    source_.format = PaddleFormat::kJson;
    source_.main = ReadBody(block, 0);
    source_.main.arguments = inputs_;
    source_.main.results.clear();
    for (const auto& [name, variable] : InColumns(fetches_, "outputs")) {
      source_.output_names.push_back(name);
      source_.main.results.push_back(variable);
    }
    for (const auto& [name, type] : stored_) source_.stored.push_back({name, type});
    return std::move(source_);
  }

 private:
  static std::optional<std::string> GivenName(const Json& op) {
    if (TagOf(op) == "p") return op.at("A").at(3).get<std::string>();
    if (TagOf(op) != "1.data" && TagOf(op) != "1.feed") return std::nullopt;
    return AttributeOf(op, "name").get<std::string>();
  }

  Body ReadBody(const Json& block, int depth) {
    if (depth > kMaxNesting) FailNesting();
    Body body;
    for (const Json& argument : ListAt(block, "args")) {
      for (const std::string& name : Define(argument, "#", "state", body)) {
        body.arguments.push_back(name);
      }
    }
    for (const Json& op : ListAt(block, "ops")) {
      if (!ReadStructuralOp(op, depth, body)) body.nodes.push_back(ReadNode(op, depth, body));
    }
    return body;
  }

  // A value that is a list of tensors gets one variable for each.
  Names Define(const Json& value, const char* id_key, const std::string& stem, Body& body) {
    const int64_t id = IntegerOf(value.at(id_key));
    if (id == 0 || TagOf(value.at("TT")) == "NULL") return {};
    Names names;
    const auto add = [&](const Json& type) {
      names.push_back(variables_.Take(stem));
      source_.declared[names.back()] = TypeOf(type);
      body.locals.insert(names.back());
    };
    if (TagOf(value.at("TT")) == "0.t_vec") {
      std::ranges::for_each(ListAt(value.at("TT"), "D"), add);
    } else {
      add(value.at("TT"));
    }
    return values_[id] = names;
  }

  Names Resolve(const Json& operand) const {
    const int64_t id = IntegerOf(operand.at("%"));
    if (id == 0) return {};
    const auto found = values_.find(id);
    if (found == values_.end())
      Fail("the value {} is read before it is defined. Export the model again.", id);
    return found->second;
  }

  Names SingleOperands(const Json& op) const {
    Names names;
    for (const Json& operand : ListAt(op, "I")) {
      const Names parts = Resolve(operand);
      if (parts.size() != 1) {
        Fail("its op {} has an operand that is not one tensor. Export the model again.",
             Quoted(TagOf(op)));
      }
      names.push_back(parts[0]);
    }
    return names;
  }

  void Alias(const Json& result, Names names) {
    values_[IntegerOf(result.at("%"))] = std::move(names);
  }

  // Reads an op that only names, packs or unpacks values, and tells whether it was one.
  bool ReadStructuralOp(const Json& op, int depth, Body& body) {
    const std::string& tag = TagOf(op);
    if (const std::optional<std::string> name = GivenName(op); name && depth == 0) {
      const Json& result = tag == "p" ? op.at("O") : op.at("O").at(0);
      Alias(result, {*name});
      source_.declared[*name] = TypeOf(result.at("TT"));
      if (tag != "p") {
        inputs_.push_back(*name);
      } else if (!op.contains("OA") || IntegerOf(op.at("OA").at(0)) != 0) {
        stored_[*name] = source_.declared[*name];
      }
    } else if (tag == "1.fetch" && depth == 0) {
      const Names operands = SingleOperands(op);
      if (operands.size() != 1) FailColumns("outputs");
      fetches_.emplace(IntegerOf(AttributeOf(op, "col")),
                       std::pair(AttributeOf(op, "name").get<std::string>(), operands[0]));
    } else if (tag == "2.yield") {
      body.results = SingleOperands(op);
    } else if (tag == "0.combine") {
      Alias(op.at("O").at(0), SingleOperands(op));
    } else if (tag == "0.split" || tag == "0.slice") {
      const Names parts = Resolve(op.at("I").at(0));
      size_t index = tag == "0.slice" ? IntegerOf(AttributeOf(op, "index")) : 0;
      for (const Json& result : ListAt(op, "O")) {
        if (index >= parts.size()) Fail("it reads past the end of a list. Export the model again.");
        Alias(result, {parts[index++]});
      }
    } else {
      return false;
    }
    return true;
  }

  Node ReadNode(const Json& op, int depth, Body& body) {
    const std::string& tag = TagOf(op);
    Node node = {.type = tag.starts_with("1.") ? tag.substr(2) : tag};
    const bool is_in_place = node.type.ends_with('_');
    if (is_in_place) node.type.pop_back();
    if (tag == "p") Fail("a sub-block declares a parameter. Export the model again.");
    for (const Json& attribute : ListAt(op, "A")) {
      node.attributes[attribute.at("N").get<std::string>()] = ValueOf(attribute.at("AT"));
    }
    if (const auto layer = node.attributes.extract("struct_name"))
      node.name = layer.mapped().AsString();
    node.name += fmt::format("{}_{}", node.type, counts_[node.type]++);
    size_t position = 0;
    for (const Json& operand : ListAt(op, "I")) {
      const std::string slot = std::to_string(position++);
      if (Names names = Resolve(operand); !names.empty()) node.inputs[slot] = std::move(names);
    }
    // The state of its dropout is for training, and a parameter that no file holds.
    if (node.type == "rnn") node.inputs.erase("4");
    // What batch_norm overwrites is its statistics, and only in training.
    const auto target = node.inputs.find(node.type == "assign_out" ? "1" : "0");
    if (is_in_place && node.type != "batch_norm" && target != node.inputs.end()) {
      node.overwrites = target->second[0];
    }
    for (const Json& region : ListAt(op, "regions")) {
      node.bodies.push_back(ReadBody(OnlyBlockOf(region), depth + 1));
    }
    position = 0;
    for (const Json& result : ListAt(op, "O")) {
      for (const std::string& name : Define(result, "%", node.name + ".out", body)) {
        if (position == 0 || !node.bodies.empty()) {
          node.results.push_back(name);
        } else {
          node.by_products.emplace(std::to_string(position), name);
        }
      }
      ++position;
    }
    // The result of an in-place op is its operand, so a later change of either changes both.
    if (!node.overwrites.empty() && node.results.size() == 1 &&
        source_.TypeOf(node.overwrites) == source_.TypeOf(node.results[0])) {
      Alias(op.at("O").at(0), {node.overwrites});
    }
    return node;
  }

  Source source_;
  UniqueNames variables_;
  std::unordered_map<int64_t, Names> values_;
  std::unordered_map<std::string, int> counts_;
  Names inputs_;
  std::map<std::string, TensorType> stored_;
  // The output's name, and its variable.
  std::multimap<int64_t, std::pair<std::string, std::string>> fetches_;
};

}  // namespace

Source ReadJson(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    Fail("it is in UTF-16. Save it as UTF-8.");
  }
  try {
    const Json file = Json::parse(text);
    if (!file.contains("base_code") ||
        file.at("base_code").at("magic").get<std::string>() != "pir") {
      Fail("it is JSON, but no Paddle program. Give the file that paddle.jit.save wrote.");
    }
    const int64_t version = IntegerOf(file.at("base_code").at("version"));
    if (version < 1 || version > kNewestVersion) {
      Fail("its format has version {}, and Weir reads 1 to {}. Export it with Paddle 3.0 to 3.3.",
           version, kNewestVersion);
    }
    Source source = Reader().Read(file);
    source.metadata = {{"producer", "PaddlePaddle"}, {"pir_version", std::to_string(version)}};
    return source;
  } catch (const Json::parse_error& error) {
    Fail("it is {} at byte {}. Copy or export it again.",
         error.byte > text.size() ? "truncated" : "not valid JSON",
         std::min(error.byte, text.size()));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    Fail("its structure is not that of a Paddle program:{}. Export the model again.",
         Printable(cause.substr(cause.find(']') + 1, 200)));
  }
}

}  // namespace weir::paddle_import
