#include "executor/profiler/report_json.h"

#include <nlohmann/json.hpp>
#include <type_traits>

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

Json Convert(const JsonObject& object) {
  const auto convert_value = []<typename T>(const T& value) -> Json {
    if constexpr (std::is_same_v<T, std::vector<JsonObject>>) {
      Json list = Json::array();
      for (const JsonObject& element : value) list.push_back(Convert(element));
      return list;
    } else if constexpr (std::is_same_v<T, JsonObject::Nested>) {
      return Convert(value.only.front());
    } else {
      return value;
    }
  };
  Json json = Json::object();
  for (const auto& [key, value] : object.members()) json[key] = std::visit(convert_value, value);
  return json;
}

std::string Dump(const JsonObject& object, int indent) {
  return Convert(object).dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace

JsonObject& JsonObject::Set(std::string key, Value value) {
  members_.emplace_back(std::move(key), std::move(value));
  return *this;
}

JsonObject& JsonObject::SetObject(std::string key, JsonObject object) {
  Nested nested;
  nested.only.push_back(std::move(object));
  return Set(std::move(key), std::move(nested));
}

std::string JsonObject::Text() const { return Dump(*this, 2) + '\n'; }

std::string JsonObject::Line() const { return Dump(*this, -1); }

}  // namespace weir
