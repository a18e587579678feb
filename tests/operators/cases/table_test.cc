// Checks on the table and on the means by which it judges.

#include "tests/operators/cases/table.h"

#include <gtest/gtest.h>

#include <set>
#include <stdexcept>

#include "framework/formats/protobuf_format.h"
#include "framework/formats/text_format.h"
#include "operators/builtins.h"
#include "tests/operators/cases/case_program.h"
#include "tests/operators/cases/notation.h"
#include "tests/support/fuzz_seeds.h"

namespace weir::cases {
namespace {

using Names = std::set<std::string>;

TEST(CaseTable, CoversEveryOpTypeAndAttribute) {
  Names missing;
  for (const std::string& type : KnownOps().PublicTypes()) {
    const OpDef& def = KnownOps().Get(type);
    // The executor's own tests enter blocks and follow state.
    if (def.blocks > 0 || def.has_effects()) continue;
    std::string calls;
    for (const OpCase& op_case : AllCases()) {
      if (op_case.error.empty() && op_case.type() == type) calls += op_case.call;
    }
    if (calls.empty()) missing.insert(type);
    for (const AttributeDef& attribute : def.attributes) {
      if (calls.find(attribute.name + "=") == std::string::npos) {
        missing.insert(type + "." + attribute.name);
      }
    }
  }
  EXPECT_EQ(missing, Names{});
}

TEST(CaseTable, EveryCaseSurvivesBeingSaved) {
  for (const OpCase& op_case : AllCases()) {
    if (!op_case.error.empty()) continue;
    const Program program =
        BuildProgram(ParseCall(op_case.call), op_case.output_count(), Operands::kConstants)
            .model.program;
    for (const std::string& bytes : {PrintText(program, ""), SerializeProtobuf(program, "")}) {
      EXPECT_TRUE(LoadFromBytes(std::as_bytes(std::span(bytes))).program == program)
          << op_case.name;
      KeepAsSeed("weir", bytes);
    }
  }
}

TEST(CaseTable, HasUniqueNames) {
  Names names;
  for (const OpCase& op_case : AllCases()) {
    EXPECT_TRUE(names.insert(op_case.name).second) << op_case.name;
  }
}

TEST(CaseTable, ExpandsEveryCombinationOfChoices) {
  Table table;
  table.Add("pair", "<add|sub>(<f32|i8>[2], $2[2])", "$2[2]");
  ASSERT_EQ(table.cases().size(), 4U);
  EXPECT_EQ(table.cases()[3].name, "sub/pair_i8");
  EXPECT_EQ(table.cases()[3].call, "sub(i8[2], i8[2])");
  EXPECT_EQ(table.cases()[3].results, "i8[2]");
}

TEST(CaseTable, RefusesAWrongNumberOfElements) {
  EXPECT_THROW(ParseResults("f32[3]{1,2}"), std::invalid_argument);
  EXPECT_THROW(ParseResults("f32[1]{1,2}"), std::invalid_argument);
}

bool Matches(const char* actual, const char* expected, const Tolerance& tolerance = kExact) {
  return Mismatch(ParseResults(actual)[0], ParseResults(expected)[0], tolerance).empty();
}

TEST(CaseTable, NoticesTheSmallestMismatch) {
  EXPECT_TRUE(Matches("f32[3]{1,nan,inf}", "f32[3]{1.00000001,nan,inf}"));
  EXPECT_FALSE(Matches("f32[]{0x1.000002p0}", "f32[]{1}"));
  EXPECT_TRUE(Matches("f32[]{0x1.000002p0}", "f32[]{1}", {.relative = 1}));
  EXPECT_FALSE(Matches("f32[]{0x1.000004p0}", "f32[]{1}", {.relative = 1}));
  EXPECT_FALSE(Matches("f32[]{nan}", "f32[]{1}", kProducts));
  EXPECT_FALSE(Matches("f32[]{3e38}", "f32[]{inf}", kProducts));
  EXPECT_FALSE(Matches("i64[]{9007199254740993}", "i64[]{9007199254740992}", kProducts));
  EXPECT_FALSE(Matches("f32[1]{1}", "f32[]{1}"));
  EXPECT_FALSE(Matches("f64[]{1}", "f32[]{1}"));
}

}  // namespace
}  // namespace weir::cases
