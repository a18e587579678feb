#include "executor/tuner/search.h"

#include <limits>
#include <utility>

namespace weir {
namespace {

// Both are added to a candidate's time: shares of its own, and of the whole run's.
constexpr double kStepNoise = 0.03;
constexpr double kRunNoise = 0.0005;

class Search {
 public:
  Search(const CandidateTimes& times, const std::function<double(const Choices&)>& reorders)
      : times_(times), time_in_reorders_(reorders) {
    for (const auto& [problem, by_candidate] : times)
      least_gain_ += kRunNoise * by_candidate.at("");
  }

  // Takes the choices if they are better than the best so far.
  void Consider(Choices choices) {
    const double steps = TimeInSteps(choices);
    // Counting reorders takes binding the whole program.
    if (steps >= best_time_) return;
    const double time = steps + time_in_reorders_(choices);
    if (time >= best_time_) return;
    best_time_ = time;
    best_ = std::move(choices);
  }

  const Choices& best() const { return best_; }

 private:
  double TimeInSteps(const Choices& choices) const {
    double total = 0;
    for (const auto& [problem, by_candidate] : times_) {
      const auto choice = choices.find(problem);
      total += choice == choices.end()
                   ? by_candidate.at("")
                   : by_candidate.at(choice->second) * (1 + kStepNoise) + least_gain_;
    }
    return total;
  }

  const CandidateTimes& times_;
  const std::function<double(const Choices&)>& time_in_reorders_;
  double least_gain_ = 0;
  Choices best_;
  double best_time_ = std::numeric_limits<double>::infinity();
};

}  // namespace

Choices ChooseForGraph(const CandidateTimes& times,
                       const std::function<double(const Choices&)>& time_in_reorders) {
  Search search(times, time_in_reorders);
  search.Consider({});
  // For each candidate: wherever it can serve, and wherever it is the faster.
  std::map<std::string, std::pair<Choices, Choices>> starts;
  for (const auto& [problem, by_candidate] : times) {
    for (const auto& [candidate, time] : by_candidate) {
      if (candidate.empty()) continue;
      starts[candidate].first[problem] = candidate;
      if (time < by_candidate.at("")) starts[candidate].second[problem] = candidate;
    }
  }
  for (const auto& [candidate, plans] : starts) {
    search.Consider(plans.first);
    if (plans.second != plans.first) search.Consider(plans.second);
  }
  for (const auto& [problem, by_candidate] : times) {
    for (const auto& [candidate, time] : by_candidate) {
      Choices choices = search.best();
      choices.erase(problem);
      if (!candidate.empty()) choices[problem] = candidate;
      if (choices != search.best()) search.Consider(std::move(choices));
    }
  }
  return search.best();
}

}  // namespace weir
