#include "weir/place.h"

#include <charconv>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

Place ParsePlace(std::string_view text) {
  if (text == "cpu") return CPUPlace();
  Place place{.kind = Place::Kind::kCuda};
  if (text == "cuda") return place;
  constexpr std::string_view kPrefix = "cuda:";
  if (text.starts_with(kPrefix)) {
    const std::string_view number = text.substr(kPrefix.size());
    const char* last = number.data() + number.size();
    const auto [end, error] = std::from_chars(number.data(), last, place.device);
    if (error == std::errc() && end == last && place.device >= 0) return place;
  }
  Fail("{} is not a place. Use cpu, cuda or cuda:N.", Quoted(text));
}

std::string ToString(const Place& place) {
  return place.kind == Place::Kind::kCpu ? "cpu" : fmt::format("cuda:{}", place.device);
}

}  // namespace weir
