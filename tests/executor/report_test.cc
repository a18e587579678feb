#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "platform/strings.h"
#include "weir/profile.h"

namespace weir {
namespace {

using nlohmann::json;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

OpTiming Timing(int index, const std::string& name, const std::string& type, double avg_ms,
                double min_ms, double max_ms) {
  return {.step = {.name = name, .type = type, .library = "cpu", .kernel = "k", .flops = 16},
          .label = "op_name_00" + std::to_string(index) + "_" + name,
          .calls = 2,
          .avg_ms = avg_ms,
          .min_ms = min_ms,
          .max_ms = max_ms};
}

// Each key orders the steps differently.
Profile ThreeSteps() {
  return {.runs = 2,
          .run_ms = 10.5,
          .ops = {Timing(0, "mm", "matmul", 2, 1.5, 9), Timing(1, "é", "relu", 3, 2.5, 3.5),
                  Timing(2, "fc", "matmul", 5, 1, 6)},
          .events = {{-1, 0, 0, 9000}, {0, 0, 1, 1500}, {-1, 1, 3600000000001, 20}}};
}

TEST(ReportTest, TableHasRowsTotalsAndTypes) {
  EXPECT_EQ(ThreeSteps().Table(), R"(Operator Timing Report

Operator        Type    Library  Avg (ms)  Min (ms)  Max (ms)  % Total
----------------------------------------------------------------------
op_name_000_mm  matmul  cpu         2.000     1.500     9.000    20.00
op_name_001_é   relu    cpu         3.000     2.500     3.500    30.00
op_name_002_fc  matmul  cpu         5.000     1.000     6.000    50.00
----------------------------------------------------------------------
TOTAL                              10.000     5.000    18.500   100.00

Wall time of a run: 10.500 ms, the mean of 2 runs.

Op type  Steps  Avg (ms)  Min (ms)  Max (ms)  % Total
-----------------------------------------------------
matmul       2     7.000     2.500    15.000    70.00
relu         1     3.000     2.500     3.500    30.00
-----------------------------------------------------
TOTAL        3    10.000     5.000    18.500   100.00
)");
}

TEST(ReportTest, SortsByEachKey) {
  const auto positions = [](ProfileOrder order) {
    std::string digits;
    for (const std::string& line : SplitList(ThreeSteps().Table(order), '\n')) {
      if (line.starts_with("op_name_00")) digits += line[10];
    }
    return digits;
  };
  EXPECT_EQ(positions(ProfileOrder::kAvg), "210");
  EXPECT_EQ(positions(ProfileOrder::kMin), "102");
  EXPECT_EQ(positions(ProfileOrder::kMax), "021");
  EXPECT_EQ(positions(ProfileOrder::kName), "201");
}

TEST(ReportTest, ShortTimesKeepTheirDigits) {
  const Profile profile{.runs = 1, .ops = {Timing(0, "a", "add", 0.000042, 0.00004, 0.0012)}};
  EXPECT_THAT(profile.Table(), ContainsRegex("0\\.000042 +0\\.000040 +0\\.001200"));
  const Profile instant{.runs = 1, .ops = {Timing(0, "a", "add", 0, 0, 0)}};
  EXPECT_THAT(instant.Table(), ContainsRegex("TOTAL( +0\\.000){3} +0\\.00\n"));
}

TEST(ReportTest, EmptyProfileSaysHowToFillIt) {
  EXPECT_THAT(Profile().Table(), HasSubstr("FLAGS_enable_profile"));
  EXPECT_EQ(json::parse(Profile().Json())["ops"], json::array());
  EXPECT_TRUE(json::parse(Profile().ChromeTrace())["traceEvents"].is_array());
}

TEST(ReportTest, JsonHasTheDocumentedKeysAndNoNan) {
  Profile profile = ThreeSteps();
  profile.ops[1].max_ms = NAN;
  json report = json::parse(profile.Json());
  EXPECT_EQ(report["run_ms"], 10.5);
  EXPECT_EQ(report["phases"], json::array());
  EXPECT_EQ(report["op_types"][0]["avg_ms"], 7);
  EXPECT_TRUE(report["ops"][1].at("max_ms").is_null());
  const json expected = json::parse(R"({"name": "mm", "type": "matmul", "library": "cpu",
      "kernel": "k", "sources": [], "reason": "", "avg_ms": 2, "min_ms": 1.5, "max_ms": 9,
      "flops": 16})");
  for (const auto& entry : expected.items())
    EXPECT_EQ(report["ops"][0][entry.key()], entry.value());
}

TEST(ReportTest, TraceIsInMicrosecondsOnNamedThreads) {
  json events = json::parse(ThreeSteps().ChromeTrace())["traceEvents"];
  ASSERT_EQ(events.size(), 6);
  json& run = events[3];
  json& step = events[4];
  EXPECT_EQ(run["name"], "run");
  EXPECT_EQ(run["dur"], 9);
  EXPECT_EQ(step["name"], "op_name_000_mm");
  EXPECT_EQ(step["ph"], "X");
  EXPECT_EQ(step["ts"], 0.001);
  EXPECT_EQ(step["dur"], 1.5);
  EXPECT_EQ(step["args"]["library"], "cpu");
  EXPECT_EQ(step["tid"], run["tid"]);
  EXPECT_EQ(events[5]["ts"], 3600000000.001);
  EXPECT_EQ(events[2]["name"], "thread_name");
  EXPECT_EQ(events[2]["tid"], events[5]["tid"]);
  EXPECT_NE(events[5]["tid"], run["tid"]);
}

TEST(ReportTest, AnyBytesInANameStayText) {
  std::mt19937 random(7);
  for (int round = 0; round < 100; ++round) {
    // Even rounds keep to ASCII, which must come back unchanged.
    std::string name = "\"\\\n{}";
    for (int i = 0; i < 12; ++i) name += static_cast<char>(random() % (round % 2 == 0 ? 128 : 256));
    const Profile profile{.runs = 1, .ops = {Timing(0, name, name, 1, 1, 1)}, .events = {{0}}};

    const std::vector<std::string> lines = SplitList(profile.Table(), '\n');
    EXPECT_EQ(lines.size(), 12);
    for (const std::string& line : lines) EXPECT_EQ(Printable(line), line);
    const json in_report = json::parse(profile.Json())["ops"][0]["name"];
    EXPECT_EQ(json::parse(profile.ChromeTrace())["traceEvents"].back()["args"]["name"], in_report);
    if (round % 2 == 0) {
      EXPECT_EQ(in_report, name);
    }
  }
}

}  // namespace
}  // namespace weir
