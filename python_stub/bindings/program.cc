// Programs, their ops and scopes, and the builder.

#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "python_stub/bindings/handles.h"
#include "python_stub/bindings/parts.h"
#include "weir/builder.h"

namespace weir::python {
namespace {

using AttributeValues = std::map<std::string, Attribute::Value>;

Variable ToVariable(nb::handle fields) {
  const DType dtype = ParseDType(nb::cast<std::string>(fields[1])).value_or(DType::kUnknown);
  Variable variable = {nb::cast<std::string>(fields[0]), TensorType(dtype)};
  const nb::object sizes = fields[2];
  if (sizes.is_none()) return variable;
  Dims& dims = variable.type.dims.emplace();
  for (const nb::handle size : sizes) {
    if (size.is_none()) {
      dims.emplace_back();
    } else if (nb::isinstance<nb::str>(size)) {
      dims.emplace_back(nb::cast<std::string>(size));
    } else {
      dims.emplace_back(nb::cast<int64_t>(size));
    }
  }
  return variable;
}

AttributeValues GetAttributes(const Op& op) {
  AttributeValues values;
  for (const auto& [name, attribute] : op.attributes) values.emplace(name, attribute.value());
  return values;
}

void SetAttributes(Op& op, const AttributeValues& values) {
  op.attributes.clear();
  for (const auto& [name, value] : values) {
    op.attributes[name] = std::visit([](const auto& held) { return Attribute(held); }, value);
  }
}

void BindOp(nb::module_& module) {
  nb::class_<Op>(module, "Op")
      .def(nb::init())
      .def_rw("type", &Op::type)
      .def_rw("name", &Op::name)
      .def_rw("inputs", &Op::inputs)
      .def_rw("outputs", &Op::outputs)
      .def_rw("blocks", &Op::blocks)
      .def_prop_rw("attributes", &GetAttributes, &SetAttributes)
      .def_prop_rw(
          "role", [](const Op& op) { return static_cast<int>(op.role); },
          [](Op& op, int role) { op.role = static_cast<OpRole>(role); });
}

Names NamesIn(const ScopeHandle& handle) {
  Names names = handle.parent ? handle.parent->LocalNames() : Names();
  std::ranges::move(handle.scope.LocalNames(), std::back_inserter(names));
  return names;
}

void BindScope(nb::module_& module) {
  nb::class_<ScopeHandle>(module, "Scope")
      .def(nb::init())
      .def("names", &NamesIn)
      .def("has", [](const ScopeHandle& self,
                     const std::string& name) { return self.scope.Find(name).defined(); })
      .def("get",
           [](const ScopeHandle& self, const std::string& name) {
             const ScopeLease lease(self, Access::kRead);
             return self.scope.Get(name).Clone();
           })
      .def("set",
           [](ScopeHandle& self, const std::string& name, const Tensor& value) {
             const ScopeLease lease(self, Access::kWrite);
             self.OwnerOf(name).Set(name, value.Clone());
           })
      .def("erase",
           [](ScopeHandle& self, const std::string& name) {
             const ScopeLease lease(self, Access::kWrite);
             return self.OwnerOf(name).Erase(name);
           })
      .def("is_same", [](const ScopeHandle& self, const ScopeHandle& other) {
        return self.scope == other.scope;
      });
}

// `hint` is where the op was last seen.
size_t FindOp(const ModelHandle& model, int block, const std::string& name, size_t hint) {
  const std::vector<Op>& ops = model.program().block(block).ops;
  if (hint < ops.size() && ops[hint].name == name) return hint;
  const auto found = std::ranges::find(ops, name, &Op::name);
  if (found != ops.end()) return found - ops.begin();
  throw Error("the op \"" + name + "\" was removed from its block. Take another from block.ops.");
}

void BindReading(nb::class_<ModelHandle>& model) {
  model.def("verify", [](const ModelHandle& self) { Verify(self.program()); })
      .def("block_count", [](const ModelHandle& self) { return self.program().blocks().size(); })
      .def("parent",
           [](const ModelHandle& self, int block) { return self.program().block(block).parent; })
      .def("inputs", [](const ModelHandle& self,
                        int block) { return ToPython(self.program().block(block).inputs); })
      .def("outputs", [](const ModelHandle& self,
                         int block) { return ToPython(self.program().block(block).outputs); })
      .def("op_names",
           [](const ModelHandle& self, int block) {
             Names names;
             for (const Op& op : self.program().block(block).ops) names.push_back(op.name);
             return names;
           })
      .def("op_count", [](const ModelHandle& self,
                          int block) { return self.program().block(block).ops.size(); })
      .def("find_op", &FindOp)
      .def("op", [](const ModelHandle& self, int block,
                    size_t index) { return self.program().block(block).ops.at(index); })
      .def("persistables",
           [](const ModelHandle& self) {
             nb::list list;
             for (const auto& [name, type, is_parameter] : self.program().persistables()) {
               list.append(nb::make_tuple(ToPython(Variable{name, type}), is_parameter));
             }
             return list;
           })
      .def("metadata", [](const ModelHandle& self) { return self.program().metadata(); });
}

bool Defines(const Program& program, const std::string& name) {
  const auto writes = [&](const Op& op) { return std::ranges::count(op.outputs, name) > 0; };
  return std::ranges::count(program.persistables(), name, &Persistable::name) > 0 ||
         std::ranges::any_of(program.blocks(), [&](const Block& block) {
           return std::ranges::count(block.inputs, name, &Variable::name) > 0 ||
                  std::ranges::any_of(block.ops, writes);
         });
}

void AddPersistable(ModelHandle& model, const std::string& name, const Tensor& value,
                    bool is_parameter) {
  const ScopeLease lease(model.scope(), Access::kWrite);
  Scope scope = model.scope().scope;
  if (scope.Find(name).defined() || Defines(model.program(), name)) {
    throw Error("the name \"" + name +
                "\" is in use in the program or its scope. Choose another, or assign to it.");
  }
  scope.Set(name, value.Clone());
  model.Edit().AddPersistable({name, TensorType::Of(value.dtype(), value.shape()), is_parameter});
}

void BindEditing(nb::class_<ModelHandle>& model) {
  model.def("add_block", [](ModelHandle& self, int parent) { return self.Edit().AddBlock(parent); })
      .def("add_input",
           [](ModelHandle& self, int block, nb::handle fields) {
             const Variable input = ToVariable(fields);
             self.Edit().AddInput(block, input);
           })
      .def("set_outputs",
           [](ModelHandle& self, int block, const nb::list& variables) {
             std::vector<Variable> outputs;
             for (const nb::handle fields : variables) outputs.push_back(ToVariable(fields));
             self.Edit().SetOutputs(block, std::move(outputs));
           })
      .def("add_persistable", &AddPersistable)
      .def("set_metadata", [](ModelHandle& self, const std::string& key,
                              const std::string& value) { self.Edit().SetMetadata(key, value); })
      .def("insert_op", [](ModelHandle& self, int block, size_t index,
                           const Op& op) { return self.Edit().InsertOp(block, index, op).name; })
      .def("remove_op",
           [](ModelHandle& self, int block, size_t index) { self.Edit().RemoveOp(block, index); })
      .def("replace_op", [](ModelHandle& self, int block, const Op& op) {
        const size_t index = FindOp(self, block, op.name, 0);
        self.Edit().RemoveOp(block, index);
        self.Edit().InsertOp(block, index, op);
      });
}

void BindBuilder(nb::module_& module) {
  nb::class_<Builder>(module, "Builder")
      .def(nb::init())
      .def("input",
           [](Builder& self, nb::handle fields) {
             const Variable input = ToVariable(fields);
             return self.Input(input.name, input.type);
           })
      .def("parameter", [](Builder& self, const std::string& name,
                           const Tensor& value) { return self.Parameter(name, value.Clone()); })
      .def("constant",
           [](Builder& self, const Tensor& value) { return self.Constant(value.Clone()); })
      .def("append", &Builder::Append)
      .def("if_",
           [](Builder& self, const std::string& condition, const nb::callable& then_branch,
              const nb::callable& else_branch) {
             return self.If(
                 condition, [&] { return nb::cast<Names>(then_branch()); },
                 [&] { return nb::cast<Names>(else_branch()); });
           })
      .def("while_",
           [](Builder& self, const std::string& condition, const Names& state,
              const nb::callable& body) {
             return self.While(condition, state,
                               [&](const Names& names) { return nb::cast<Names>(body(names)); });
           })
      .def("output", &Builder::Output)
      .def("build", [](Builder& self) { return ModelHandle(self.Build()); });
}

}  // namespace

nb::object ToPython(const Variable& variable) {
  const std::string dtype(ToString(variable.type.dtype));
  if (!variable.type.dims) return nb::make_tuple(variable.name, dtype, nb::none());
  nb::list sizes;
  for (const Dim& dim : *variable.type.dims) {
    if (dim.is_number()) {
      sizes.append(dim.value());
    } else if (dim.is_named()) {
      sizes.append(dim.name());
    } else {
      sizes.append(nb::none());
    }
  }
  return nb::make_tuple(variable.name, dtype, nb::tuple(sizes));
}

void BindProgram(nb::module_& module) {
  BindOp(module);
  BindScope(module);
  nb::class_<ModelHandle> model(module, "Model");
  model.def_static("empty", [] { return ModelHandle(Model()); })
      .def("scope", [](const ModelHandle& self) { return self.scope(); })
      .def("with_scope", [](const ModelHandle& self, const ScopeHandle& scope) {
        return ModelHandle(self.program(), scope);
      });
  BindReading(model);
  BindEditing(model);
  BindBuilder(module);
}

}  // namespace weir::python
