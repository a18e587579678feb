// What readies a model for one machine: the tuner and the compiler.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "python_stub/bindings/gil.h"
#include "python_stub/bindings/handles.h"
#include "python_stub/bindings/options.h"
#include "python_stub/bindings/parts.h"
#include "weir/compiler.h"
#include "weir/tuner.h"

namespace weir::python {
namespace {

nb::dict FieldsOf(const TuneResult& result) {
  nb::list changes;
  for (const auto& [problem, from, to, from_ms, to_ms] : result.changes) {
    changes.append(nb::make_tuple(problem, from, to, from_ms, to_ms));
  }
  nb::dict fields;
  fields["tuning"] = nb::cast(result.tuning, nb::rv_policy::copy);
  fields["timed_problems"] = result.timed_problems;
  fields["changes"] = changes;
  fields["automatic_ms"] = result.automatic_ms;
  fields["tuned_ms"] = result.tuned_ms;
  fields["rejected"] = result.rejected;
  return fields;
}

nb::dict TuneModel(const ModelHandle& handle, const Feeds& feeds, const Names& fetches,
                   const nb::dict& keywords, const nb::object& progress) {
  Options options(keywords);
  TuneOptions tune_options;
  options.Read("seconds", tune_options.seconds);
  const ExecutorOptions executor = options.ReadExecutorOptions();
  options.RefuseOthers();
  if (!progress.is_none()) {
    tune_options.progress = [&](const std::string& activity, double done) {
      WithGil([&] { progress(activity, done); });
    };
  }

  const LeasedModel model(handle, Access::kRead);
  TuneResult result;
  WithoutGil([&] {
    result = Tune(model.program(), model.scope(), feeds, fetches, executor, tune_options);
  });
  return FieldsOf(result);
}

nb::dict FieldsOf(const CompiledProject& project) {
  nb::list shape_sets;
  for (const auto& [inputs, outputs, steps, arena_bytes] : project.shape_sets) {
    shape_sets.append(
        nb::make_tuple(ToPython(inputs), ToPython(outputs), ToPython(steps), arena_bytes));
  }
  nb::dict fields;
  fields["files"] = project.files;
  fields["shape_sets"] = shape_sets;
  fields["weight_bytes"] = project.weight_bytes;
  fields["dependencies"] = project.dependencies;
  fields["notices"] = project.notices;
  return fields;
}

nb::dict CompileModel(const ModelHandle& handle, const std::vector<Feeds>& examples,
                      const std::filesystem::path& folder, const Names& fetches,
                      const Feeds& fixed_inputs, const std::string& place,
                      const nb::dict& keywords) {
  Options options(keywords);
  CompileOptions compile{
      .fetches = fetches, .fixed_inputs = fixed_inputs, .place = ParsePlace(place)};
  options.Read("name", compile.name);
  options.Read("embed_weights", compile.embed_weights);
  compile.executor = options.ReadExecutorOptions();
  options.RefuseOthers();

  const LeasedModel model(handle, Access::kRead);
  CompiledProject project;
  WithoutGil([&] { project = Compile(model.program(), model.scope(), examples, folder, compile); });
  return FieldsOf(project);
}

}  // namespace

void BindDeployment(nb::module_& module) {
  nb::class_<Tuning>(module, "Tuning", "The kernels that tune() chose, for an executor to replay.")
      .def_static("load", &Tuning::Load, nb::arg("path"))
      .def("save", &Tuning::Save, nb::arg("path"))
      .def("why_stale", &Tuning::WhyStale, nb::arg("threads") = 0,
           "What differs from when it was measured, or an empty str. A stale tuning is ignored.");
  module.def("tune", &TuneModel, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("compile", &CompileModel);
}

}  // namespace weir::python
