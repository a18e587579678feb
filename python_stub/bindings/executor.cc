// The executor and its profile.

#include "weir/executor.h"

#include <nanobind/stl/map.h>

#include <atomic>

#include "python_stub/bindings/gil.h"
#include "python_stub/bindings/handles.h"
#include "python_stub/bindings/options.h"
#include "python_stub/bindings/parts.h"

namespace weir::python {
namespace {

Executor MakeExecutor(const std::string& place, const nb::dict& keywords) {
  Options options(keywords);
  const ExecutorOptions executor_options = options.ReadExecutorOptions();
  options.RefuseOthers();
  return Executor(ParsePlace(place), executor_options);
}

std::vector<Tensor> Run(const Executor& executor, const ModelHandle& handle, const Feeds& feeds,
                        const Names& fetches) {
  const Access access = handle.RunAccess();
  const LeasedModel model(handle, access);
  // A training step that was cancelled would have updated only some of the weights.
  std::atomic<bool> stop_after_run = false;
  std::vector<Tensor> results;
  WithoutGil([&] { results = executor.Run(model.program(), model.scope(), feeds, fetches); },
             access == Access::kWrite ? &stop_after_run : nullptr);
  return results;
}

nb::list Explain(const Executor& executor, const ModelHandle& handle, const Feeds& feeds,
                 const Names& fetches) {
  const LeasedModel model(handle, Access::kRead);
  std::vector<StepInfo> steps;
  WithoutGil([&] { steps = executor.Explain(model.program(), model.scope(), feeds, fetches); });
  return ToPython(steps);
}

// Findings need the machine's limits, which take a while to measure, so they are made on demand.
nb::object Report(const Profile& profile, const std::function<std::string(const Profile&)>& write) {
  std::string text;
  WithoutGil([&] {
    Profile diagnosed = profile;
    diagnosed.Diagnose();
    text = write(diagnosed);
  });
  return Printable(text);
}

void BindProfile(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def_ro("runs", &Profile::runs)
      .def_ro("run_ms", &Profile::run_ms)
      .def("table",
           [](const Profile& self, int order) {
             return Report(self, [order](const Profile& diagnosed) {
               return diagnosed.Table(static_cast<ProfileOrder>(order));
             });
           })
      .def("json", [](const Profile& self) { return Report(self, &Profile::Json); })
      .def("html", [](const Profile& self) { return Report(self, &Profile::Html); })
      .def("chrome_trace", [](const Profile& self) { return Printable(self.ChromeTrace()); });
}

// Python's `with` takes the place of the ScopedEvent's lifetime.
void BindEvent(nb::module_& module) {
  struct Event {
    std::shared_ptr<ScopedEvent> open;
  };
  nb::class_<Event>(module, "Event")
      .def_static(
          "begin",
          [](const Executor& executor, const std::string& name) {
            // NOLINTNEXTLINE(modernize-make-shared): a ScopedEvent cannot be moved.
            return Event{std::shared_ptr<ScopedEvent>(new auto(executor.ProfileEvent(name)))};
          })
      .def("end", [](Event& self) { self.open.reset(); });
}

}  // namespace

nb::object ToPython(const StepInfo& step) {
  nb::dict fields;
  fields["name"] = step.name;
  fields["type"] = step.type;
  fields["library"] = step.library;
  fields["kernel"] = step.kernel;
  fields["sources"] = step.sources;
  fields["reason"] = step.reason;
  fields["declined"] = step.declined;
  fields["override_unmet"] = step.override_unmet;
  fields["block"] = step.block;
  fields["inputs"] = step.inputs;
  fields["outputs"] = step.outputs;
  fields["output_types"] = step.output_types;
  fields["flops"] = step.flops;
  fields["bytes"] = step.bytes;
  fields["role"] = static_cast<int>(step.role);
  fields["forward_op"] = step.forward_op;
  fields["near_misses"] = step.near_misses;
  return fields;
}

void BindExecutor(nb::module_& module) {
  BindProfile(module);
  nb::class_<Executor>(module, "Executor")
      .def_static("create", &MakeExecutor)
      .def("run", &Run)
      .def("explain", &Explain)
      .def("threads", &Executor::threads)
      .def("profiling", &Executor::profiling)
      .def("profile", &Executor::profile)
      .def("reset_profile", &Executor::ResetProfile);
  BindEvent(module);
}

}  // namespace weir::python
