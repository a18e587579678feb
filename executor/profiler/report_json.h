#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace weir {

// One object of a JSON report, with its keys in order. It keeps the JSON library's header, which is
// slow to compile, in one file. Invalid UTF-8 is written as U+FFFD, and NaN and infinity as null.
class JsonObject {
 public:
  // A variant cannot hold the type that holds it, but a list of one can.
  struct Nested {
    std::vector<JsonObject> only;
  };
  using Value = std::variant<bool, int64_t, double, std::string, std::vector<std::string>,
                             std::vector<int64_t>, std::vector<JsonObject>, Nested>;

  JsonObject& Set(std::string key, Value value);
  JsonObject& SetObject(std::string key, JsonObject object);
  const std::vector<std::pair<std::string, Value>>& members() const { return members_; }

  // Indented, and ending in a newline.
  std::string Text() const;
  // Without any white space.
  std::string Line() const;

 private:
  std::vector<std::pair<std::string, Value>> members_;
};

}  // namespace weir
