#pragma once

#include <functional>
#include <map>
#include <string>

namespace weir {

// A candidate for each problem's key. A problem that has none is left to the automatic rule.
using Choices = std::map<std::string, std::string>;

// By problem and then by candidate, the time that its steps take in a run. The automatic rule's is
// under the empty name.
using CandidateTimes = std::map<std::string, std::map<std::string, double>>;

// The choices whose steps and reorders together take least. Since a layout may pay only where
// neighbours share it, the search starts from the best plan that uses one candidate throughout, and
// then changes one problem at a time. A candidate must beat the automatic rule by more than noise.
Choices ChooseForGraph(const CandidateTimes& times,
                       const std::function<double(const Choices&)>& time_in_reorders);

}  // namespace weir
