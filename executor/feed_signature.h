#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/passes/graph.h"

namespace weir {

// Throws unless the names are variables of block 0, and no feed is named twice.
void CheckNames(const Program& program, const std::vector<std::string>& feeds,
                const std::vector<std::string>& fetches);

// Checks feeds against their declared types, and says what a Plan may assume about them.
//
// A plan assumes that dimensions of one name are equal, but files are often wrong about that. So
// feeds that break the promise, like those of an undeclared type, get a plan of their own.
class FeedSignature {
 public:
  FeedSignature(const Program& program, const std::vector<std::string>& names);

  // Throws if a feed does not fit. Otherwise writes a key that is equal for feeds which can share a
  // plan, and empty if they are as declared. Does not allocate once `key` has grown.
  void Check(std::span<const Tensor> feeds, std::string& key) const;

  bool is_fully_declared() const;
  // Sets the facts of the feeds; as declared if `feeds` is empty.
  void Describe(std::span<const Tensor> feeds, Graph& graph) const;
  // A sentence for each named dimension on which the feeds disagree.
  std::string Disagreements(std::span<const Tensor> feeds) const;

 private:
  // An axis that shares its name with an earlier one.
  struct Twin {
    size_t feed;
    size_t axis;
    size_t first_feed;
    size_t first_axis;

    bool Differs(std::span<const Tensor> feeds) const {
      return feeds[feed].shape()[axis] != feeds[first_feed].shape()[first_axis];
    }
  };

  std::vector<Variable> declared_;
  std::vector<Twin> twins_;
  std::vector<std::string> twin_names_;
};

}  // namespace weir
