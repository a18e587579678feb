#include "executor/profiler/report_sections.h"
#include "executor/profiler/timing_tables.h"

namespace weir {

std::string Profile::Table(ProfileOrder order) const {
  if (runs > 0) return TimingTables(*this, order) + FurtherSections(*this, DecimalsFor(*this));
  return std::string(kReportTitle) +
         "No run was profiled. Give the Executor the option enable_profile, or set "
         "FLAGS_enable_profile=1 before constructing it, and then run the program.\n";
}

}  // namespace weir
