#include "framework/ir/name_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace weir {
namespace {

TEST(NameMap, AgreesWithTheStandardMapAndKeepsReferences) {
  std::mt19937 random(1);
  NameMap<int> map;
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(map.find(""), map.end());
    const int* first = &map[""];
    std::map<std::string, int> expected = {{"", 0}};
    std::vector<std::string> order = {""};
    for (int i = 0; i < 5000; ++i) {
      const std::string name = std::to_string(random() % 3000);
      ASSERT_EQ(map.contains(name), expected.contains(name));
      const auto [entry, is_new] = map.try_emplace(name, i);
      ASSERT_EQ(is_new, expected.try_emplace(name, i).second);
      ASSERT_EQ(entry->second, expected[name]);
      if (is_new) order.push_back(name);
    }
    EXPECT_EQ(&map.at(""), first);
    EXPECT_THROW(map.at("absent"), std::out_of_range);
    EXPECT_TRUE(std::ranges::equal(map, order, {}, &std::pair<std::string, int>::first));
    map.clear();
  }
}

}  // namespace
}  // namespace weir
