// weir._core, which is private: the package's Python files give it its public form.

#include <nanobind/stl/filesystem.h>

#include <span>

#include "python_stub/bindings/gil.h"
#include "python_stub/bindings/handles.h"
#include "python_stub/bindings/parts.h"
#include "weir/flags.h"
#include "weir/load_plugin.h"
#include "weir/onnx.h"

namespace weir::python {
namespace {

using Path = std::filesystem::path;

void BindError(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "weir.Error", "A bad file, name, type or value. The message gives the cause and the remedy.",
      PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_SetObject(static_cast<PyObject*>(python_type), Printable(error.what()).ptr());
        }
      },
      type);
}

ModelHandle Loaded(const std::function<Model()>& load) {
  Model model;
  WithoutGil([&] { model = load(); });
  return ModelHandle(std::move(model));
}

void BindFiles(nb::module_& module) {
  module.def("load", [](const Path& path) { return Loaded([&] { return Load(path); }); })
      .def("load_from_bytes",
           [](const nb::bytes& model, const nb::bytes& weights) {
             const auto model_bytes = std::as_bytes(std::span(model.c_str(), model.size()));
             const auto weight_bytes = std::as_bytes(std::span(weights.c_str(), weights.size()));
             return Loaded([&] { return LoadFromBytes(model_bytes, weight_bytes); });
           })
      .def("save",
           [](const ModelHandle& handle, const Path& path) {
             const LeasedModel model(handle, Access::kRead);
             WithoutGil([&] { Save(model.ToModel(), path); });
           })
      .def("save_onnx", [](const ModelHandle& handle, const Path& source, const Path& path) {
        const LeasedModel model(handle, Access::kRead);
        WithoutGil([&] { SaveOnnx(model.ToModel(), source, path); });
      });
}

void BindProcess(nb::module_& module) {
  module.attr("version") = WEIR_VERSION;
  module.def("load_plugin", &LoadPlugin)
      .def("set_flag",
           [](const std::string& name, const std::string& value) { SetFlag(name, value); })
      .def("reset_flag", [](const std::string& name) { ResetFlag(name); })
      .def("get_flag", [](const std::string& name) { return GetFlag(name); });
}

void Bind(nb::module_& module) {
  // Objects that a daemon thread holds at exit are not leaks.
  nb::set_leak_warnings(false);
  CancelWorkAtExit();
  BindError(module);
  BindProcess(module);
  BindTensor(module);
  BindProgram(module);
  BindFiles(module);
  BindExecutor(module);
  BindTraining(module);
  BindDeployment(module);
}

}  // namespace
}  // namespace weir::python

NB_MODULE(_core, module) { weir::python::Bind(module); }
