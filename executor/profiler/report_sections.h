#pragma once

#include <string>

#include "weir/profile.h"

namespace weir {

// What follows the tables of times in Profile::Table(): overheads, limits, the caller's events,
// memory and findings. Each section begins with an empty line, and is left out if it has no data.
std::string FurtherSections(const Profile& profile, int decimals);

}  // namespace weir
