#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "executor/feed_signature.h"
#include "executor/plan/plan.h"
#include "executor/plan/preferences.h"
#include "framework/storage.h"
#include "weir/scope.h"

namespace weir {

// The plans of one program, for one set of feed names and fetch names. A plan has folded and packed
// the persistables, so all are dropped when one of those is replaced or written. Those that the
// program itself updates are its state: they are never folded, so they may be written.
class PlanCache {
 public:
  PlanCache(const Program& program, Scope scope, const std::vector<std::string>& feeds,
            const std::vector<std::string>& fetches, const LibraryRules& rules,
            PlanOptions options);

  const Scope& scope() const { return scope_; }
  const FeedSignature& signature() const { return signature_; }

  // The plan for feeds to which the signature has given this key.
  std::shared_ptr<const Plan> PlanFor(std::span<const Tensor> feeds, const std::string& key);

  // Whether the tensor shares memory with a persistable that the plans read.
  bool Reads(const Tensor& tensor);

 private:
  struct Watched {
    Persistable declared;
    bool is_state = false;
    Tensor value;
    uint64_t version = 0;
  };

  bool IsCurrent();
  void ReadPersistables();
  void RefuseSharedState() const;
  std::shared_ptr<const Plan> Build(std::span<const Tensor> feeds, const std::string& key);

  Graph pruned_;
  Scope scope_;
  FeedSignature signature_;
  PlanOptions options_;

  std::mutex mutex_;
  std::vector<Watched> watched_;
  uint64_t scope_revision_ = 0;
  std::list<std::pair<std::string, std::shared_ptr<const Plan>>> plans_;
};

}  // namespace weir
