#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weir {

// What a comparison needs of a profile's JSON.
struct SavedProfile {
  struct Step {
    std::string name;
    std::string type;
    std::string library;
    std::string kernel;
    std::vector<std::string> sources;
    int role = 0;
    double avg_ms = 0;
    double min_ms = 0;
  };

  double run_ms = 0;
  // Older files have none.
  std::optional<double> median_ms;
  std::vector<Step> steps;
  // What the times depend on, such as {"threads", "2"}, as far as the file says.
  std::vector<std::pair<std::string, std::string>> conditions;
};

// Every Error names the file.
SavedProfile ReadProfile(const std::filesystem::path& path);

// The steps of one profile that do the work of some source ops.
struct DiffSide {
  // "cpu gemm_conv", for each step.
  std::vector<std::string> Kernels() const;
  std::vector<const SavedProfile::Step*> steps;
  double ms = 0;
  // The sum of their shortest times.
  double min_ms = 0;
};

// The fewest source ops that whole steps cover in both profiles, however each was fused.
struct DiffRow {
  double change_ms() const { return after.ms - before.ms; }

  std::string name;
  std::vector<std::string> sources;
  DiffSide before;
  DiffSide after;
};

// The rows point into the profiles, and come with the greatest loss first. Steps without source
// ops, such as reorders, make one row for each type.
std::vector<DiffRow> DiffProfiles(const SavedProfile& before, const SavedProfile& after);

// The median of after / before over the rows whose kernels are the same, which tells how much of
// any change is the machine's. Nothing if there are too few.
std::optional<double> TypicalRatio(const std::vector<DiffRow>& rows);

// When a slower time counts as a regression. Both are fractions.
struct DiffThreshold {
  bool IsExceeded(double before_ms, double after_ms) const {
    return after_ms > before_ms * (1 + slower_by);
  }
  // One stall can raise a mean. So a run must exceed it in its median too, and a row in its
  // shortest times.
  bool IsExceeded(const SavedProfile& before, const SavedProfile& after) const;
  bool IsExceeded(const DiffRow& row, double run_before_ms) const;

  double slower_by = 0;
  // Of the first profile's run. A row that loses less is never a regression.
  double least_share = 0;
};

}  // namespace weir
