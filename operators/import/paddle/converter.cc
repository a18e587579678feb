#include "operators/import/paddle/converter.h"

#include <algorithm>
#include <utility>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {

Model Converter::Convert(const std::vector<Tensor>& tensors) {
  if (source_.main.results.empty()) {
    Fail(
        "it has no outputs, so it is truncated or no inference model. Export it with "
        "paddle.jit.save.");
  }
  // Made-up names must keep clear of those that come later in the file.
  for (const auto& [name, type] : source_.declared) names_.Reserve(name);
  for (const std::string& name : source_.output_names) names_.Reserve(name);
  CountWrites(source_.main);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string& name = source_.stored[i].name;
    draft_.AddInitializer(name, tensors[i]);
    exact_names_.insert(current_[name] = name);
    stored_[name] = false;
  }
  for (const std::string& name : source_.main.arguments) {
    const TensorType type = source_.TypeOf(name);
    if (type.dtype == DType::kUnknown) {
      refusals_.Add("an input that is no dense tensor of real numbers", Quoted(name));
    }
    draft_.AddInput(0, name, type);
    exact_names_.insert(current_[name] = name);
  }
  ConvertNodes(source_.main, 0);
  SetOutputs();
  refusals_.FailIfAny("Paddle");
  Model model = draft_.Finish();
  for (const auto& [key, value] : source_.metadata) model.program.SetMetadata(key, value);
  return model;
}

void Converter::CountWrites(const Body& body) {
  for (const Node& node : body.nodes) {
    names_.Reserve(node.name);
    for (const std::string& name : WrittenBy(node)) ++write_counts_[name];
    for (const Body& inner : node.bodies) CountWrites(inner);
  }
}

void Converter::SetOutputs() {
  std::vector<Variable> outputs;
  for (size_t i = 0; i < source_.output_names.size(); ++i) {
    const std::string variable = Read(source_.main.results[i]);
    std::string name = source_.output_names[i];
    if (name != variable) {
      if (!exact_names_.insert(name).second) name = names_.Take(name);
      const std::string op = names_.Take(fmt::format("fetch_{}", i));
      draft_.Append(0, {{.type = kIdentityOp,
                         .inputs = {variable},
                         .outputs = {name},
                         .name = op,
                         .sources = {{op, "fetch"}}}});
    }
    outputs.push_back({name, source_.TypeOf(source_.main.results[i])});
  }
  draft_.SetOutputs(0, std::move(outputs));
}

void Converter::ConvertNodes(const Body& body, int block) {
  converted_.insert(&body);
  for (const Node& node : body.nodes) ConvertNode(node, block);
}

void Converter::ConvertNode(const Node& node, int block) {
  const std::string example = "op " + Quoted(node.name);
  const std::string type = Printable(node.type);
  Op origin = {.name = op_names_.insert(node.name).second ? node.name : names_.Take(node.name),
               .sources = {{node.name, node.type}}};
  NodeContext context(*this, node, origin, block);
  for (const auto& [slot, names] : node.inputs) context.SetInput(slot, ReadAll(names));
  Names written = WrittenBy(node);
  Names variables;
  bool is_converted = false;
  try {
    origin.role = context.Role();
    variables = ApplyRule(context, block, written);
    if (variables.size() != written.size()) Fail("with {} outputs", written.size());
    for (const auto& [name, variable] : context.other_outputs()) {
      written.push_back(name);
      variables.push_back(variable);
    }
    for (const std::string& leftover : context.Leftovers()) {
      refusals_.Add(fmt::format("the op {} {}", type, leftover), example);
    }
    Names wanted;
    for (const std::string& name : written) wanted.push_back(NewVariable(name));
    draft_.Append(block, context.TakeFinalOps(variables, wanted));
    variables = wanted;
    is_converted = true;
  } catch (const Error& error) {
    refusals_.Add(std::string(Trim(fmt::format("the op {} {}", type, error.what()))), example);
    variables.clear();
    for (const std::string& name : written) variables.push_back(names_.Take(name));
    // The bodies of a node that was refused may hold more to report.
    for (const Body& body : node.bodies) {
      if (!converted_.contains(&body)) ConvertNodes(body, draft_.AddBlock(block));
    }
  }
  for (const auto& [slot, name] : node.by_products) {
    // A batch norm lists its statistics as outputs too, and leaves them as they are.
    if (stored_.contains(name) || variables.empty()) continue;
    current_.erase(name);
    const std::string what =
        is_converted ? fmt::format("the op {} whose output {} is used", type, Printable(slot)) : "";
    uncomputed_[name] = {what, example};
  }
  for (size_t i = 0; i < written.size(); ++i) {
    if (const auto stored = stored_.find(written[i]); stored != stored_.end() && stored->second) {
      refusals_.Add(fmt::format("the op {} that updates a stored variable", type), example);
    }
    stored_.erase(written[i]);
    Bind(written[i], variables[i]);
  }
}

Names Converter::ApplyRule(NodeContext& context, int block, const Names& written) {
  const Node& node = context.node();
  if (node.type == "if" || node.type == "conditional_block") return If(context, block, written);
  if (node.type == "while") return While(context, block, written);
  if (!node.bodies.empty()) Fail("with a block");
  if (node.type == "select_input") return SelectInput(context, block);
  const auto& rules = AllRules().Of(source_.format);
  const auto rule = rules.find(node.type);
  if (rule == rules.end()) Fail("");
  context.Respell(rule->second.spellings);
  Names results = rule->second.write(context);
  if (!node.overwrites.empty() && !results.empty()) results.push_back(results[0]);
  return results;
}

void Converter::Bind(const std::string& name, const std::string& variable) {
  current_[name] = variable;
  declared_[variable] = source_.TypeOf(name);
}

// A name that is written several times stays free for the output that may bear it.
std::string Converter::NewVariable(const std::string& name) {
  const bool is_exact = write_counts_[name] == 1 && source_.declared.contains(name) &&
                        exact_names_.insert(name).second;
  return is_exact ? name : names_.Take(name);
}

std::string Converter::Read(const std::string& name) {
  if (const auto stored = stored_.find(name); stored != stored_.end()) stored->second = true;
  if (const auto found = current_.find(name); found != current_.end()) return found->second;
  if (const auto found = uncomputed_.find(name); found != uncomputed_.end()) {
    if (!found->second.first.empty()) refusals_.Add(found->second.first, found->second.second);
  } else if (refusals_.empty()) {
    refusals_.Add("a variable that is read before it is written", Quoted(name));
  }
  Bind(name, names_.Take(name));
  return current_[name];
}

Names Converter::ReadAll(const Names& names) {
  Names variables;
  for (const std::string& name : names) variables.push_back(Read(name));
  return variables;
}

TensorType Converter::TypeOf(const std::string& variable) {
  TensorType type = draft_.FactsOf(variable).type;
  const TensorType& declared = declared_[variable];
  if (type.dtype == DType::kUnknown) type.dtype = declared.dtype;
  // Declared sizes are those of a sample, but a rank holds.
  if (!type.dims && declared.dims) type.dims = Dims(declared.dims->size());
  return type;
}

Tensor Converter::ConstantOf(const std::string& variable) {
  if (stored_.contains(variable)) return {};
  const Facts& facts = draft_.FactsOf(variable);
  return facts.constant.defined() ? facts.constant : ValueFromElements(facts);
}

}  // namespace weir::paddle_import
