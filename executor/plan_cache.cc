#include "executor/plan_cache.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "framework/ir/type_relations.h"
#include "operators/builtins.h"

namespace weir {
namespace {

constexpr size_t kMaxPlans = 8;

}  // namespace

PlanCache::PlanCache(const Program& program, Scope scope, const std::vector<std::string>& feeds,
                     const std::vector<std::string>& fetches, const LibraryRules& rules,
                     PlanOptions options)
    : pruned_(program, KnownOps(), feeds, fetches, [&](const Op& op) { return rules.Resolve(op); }),
      scope_(std::move(scope)),
      signature_(program, feeds),
      options_(std::move(options)) {
  pruned_.Prune();
  NameMap<int> unfed_reads = pruned_.CountReads();
  for (const std::string& feed : feeds) unfed_reads[feed] = 0;
  std::string missing;
  for (const auto& [name, type] : program.inputs()) {
    if (unfed_reads[name] == 0) continue;
    missing += fmt::format("{}{} {}", missing.empty() ? "" : ", ", Quoted(name), ToString(type));
  }
  if (!missing.empty()) Fail("the fetches need inputs that are not fed. Feed {}.", missing);
  const std::unordered_set<std::string> updated = pruned_.UpdatedPersistables();
  for (const std::string& feed : feeds) {
    if (!updated.contains(feed)) continue;
    Fail("{} is fed, but the program updates it. Set it in the scope instead.", Quoted(feed));
  }
  for (const Persistable& persistable : program.persistables()) {
    if (unfed_reads[persistable.name] == 0) continue;
    watched_.push_back({persistable, updated.contains(persistable.name)});
  }
  ReadPersistables();
  if (signature_.is_fully_declared()) Build({}, "");
}

std::shared_ptr<const Plan> PlanCache::PlanFor(std::span<const Tensor> feeds,
                                               const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (!IsCurrent()) {
    plans_.clear();
    ReadPersistables();
  }
  const auto found =
      std::ranges::find_if(plans_, [&](const auto& entry) { return entry.first == key; });
  if (found == plans_.end()) return Build(feeds, key);
  plans_.splice(plans_.begin(), plans_, found);
  return found->second;
}

bool PlanCache::Reads(const Tensor& tensor) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(
      watched_, [&](const Watched& watched) { return Storage::Overlap(watched.value, tensor); });
}

bool PlanCache::IsCurrent() {
  if (scope_.revision() != scope_revision_) {
    for (const Watched& watched : watched_) {
      const Tensor now = scope_.Find(watched.declared.name);
      if (Storage::Of(now) != Storage::Of(watched.value) || now.shape() != watched.value.shape()) {
        return false;
      }
    }
    scope_revision_ = scope_.revision();
  }
  return std::ranges::all_of(watched_, [](const Watched& watched) {
    return watched.is_state || Storage::Of(watched.value)->version() == watched.version;
  });
}

void PlanCache::RefuseSharedState() const {
  std::unordered_map<const Storage*, const Watched*> owners;
  for (const Watched& watched : watched_) {
    const auto [owner, is_new] =
        owners.emplace(Storage::Of(scope_.Get(watched.declared.name)).get(), &watched);
    if (is_new || !(watched.is_state || owner->second->is_state)) continue;
    Fail("{} and {} share their elements, but the program updates one. Set a Clone() as the other.",
         Quoted(owner->second->declared.name), Quoted(watched.declared.name));
  }
}

void PlanCache::ReadPersistables() {
  if (std::ranges::any_of(watched_, &Watched::is_state)) RefuseSharedState();
  for (Watched& watched : watched_) {
    const Persistable& declared = watched.declared;
    const Tensor value = scope_.Get(declared.name);
    if (!Fits(value, declared.type)) {
      Fail("{} is {} in the scope, but the program declares {}. Set a tensor of that type.",
           Quoted(declared.name), ToString(value), ToString(declared.type));
    }
    watched.value = value;
    watched.version = Storage::Of(value)->version();
  }
  scope_revision_ = scope_.revision();
}

std::shared_ptr<const Plan> PlanCache::Build(std::span<const Tensor> feeds,
                                             const std::string& key) {
  Graph graph = pruned_;
  std::vector<Tensor> state;
  for (const Watched& watched : watched_) {
    Facts& facts = graph.facts[watched.declared.name] = Facts::Of(watched.value);
    if (!watched.is_state) continue;
    facts = {.type = facts.type, .is_state = true};
    graph.blocks[0].inputs.push_back(watched.declared.name);
    state.push_back(watched.value);
  }
  signature_.Describe(feeds, graph);
  plans_.emplace_front(key,
                       std::make_shared<const Plan>(std::move(graph), std::move(state), options_));
  if (plans_.size() > kMaxPlans) plans_.pop_back();
  return plans_.front().second;
}

}  // namespace weir
