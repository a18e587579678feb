#include "weir/load_plugin.h"

#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "operators/registry.h"
#include "platform/fail.h"
#include "platform/plugin_file.h"
#include "platform/strings.h"
#include "weir/plugin.h"

namespace weir {
namespace {

class Loader {
 public:
  // Never destroyed: other static objects may still run programs while the process ends.
  static Loader& Get() {
    static Loader& loader = *new Loader;
    return loader;
  }

  const Registry& Current() {
    if (const Registry* registry = published_.load(std::memory_order_acquire)) return *registry;
    const std::scoped_lock lock(mutex_);
    if (!is_reading_environment_) ReadEnvironment();
    return registries_.back();
  }

  void Load(const std::filesystem::path& path) {
    const std::scoped_lock lock(mutex_);
    Current();
    Add(path, "");
    if (!is_reading_environment_) published_.store(&registries_.back(), std::memory_order_release);
  }

 private:
  Loader() { registries_.push_back(MakeBuiltinRegistry()); }

  // After a failure nothing is published, so the next use tries again and reports it again.
  void ReadEnvironment() {
    // A set-user-ID program must not run code that its caller names.
    const char* listed = secure_getenv("WEIR_PLUGINS");
    is_reading_environment_ = true;
    try {
      for (const std::string& path : SplitList(listed == nullptr ? "" : listed, ':')) {
        Add(path, ", which WEIR_PLUGINS lists");
      }
    } catch (...) {
      is_reading_environment_ = false;
      throw;
    }
    is_reading_environment_ = false;
    published_.store(&registries_.back(), std::memory_order_release);
  }

  void Add(const std::filesystem::path& path, std::string_view origin) {
    try {
      void* entry_point = OpenPluginFile(path, WEIR_PLUGIN_VERSION);
      if (loaded_.contains(entry_point)) return;
      Plugin plugin;
      reinterpret_cast<void (*)(Plugin&)>(entry_point)(plugin);
      registries_.push_back(Extended(registries_.back(), std::move(plugin)));
      loaded_.insert(entry_point);
    } catch (const std::exception& error) {
      Fail("cannot load the plugin {}{}: {}", Quoted(path.string()), origin, error.what());
    }
  }

  // Recursive, since a plugin may call Weir while it describes itself.
  std::recursive_mutex mutex_;
  bool is_reading_environment_ = false;
  std::deque<Registry> registries_;
  std::set<void*> loaded_;
  std::atomic<const Registry*> published_ = nullptr;
};

}  // namespace

const Registry& CurrentRegistry() { return Loader::Get().Current(); }

void LoadPlugin(const std::filesystem::path& path) { Loader::Get().Load(path); }

}  // namespace weir
