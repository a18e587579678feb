#include "weir/flags.h"

#include <cstdlib>

#include "tests/support/expect_error.h"

namespace weir {
namespace {

class FlagsTest : public ::testing::Test {
  void SetUp() override { TearDown(); }
  void TearDown() override {
    unsetenv("FLAGS_use_mkldnn");
    unsetenv("FLAGS_use_onednn");
    ResetFlag("use_mkldnn");
  }
};

TEST_F(FlagsTest, ReadsEverySpellingOfABoolean) {
  for (const char* text : {"true", "TRUE", "1", "On", "yes", " 1\r"}) {
    setenv("FLAGS_use_mkldnn", text, 1);
    EXPECT_EQ(GetFlag("FLAGS_use_mkldnn"), "true") << text;
  }
  for (const char* text : {"False", "0", "OFF", "no"}) {
    setenv("FLAGS_use_mkldnn", text, 1);
    EXPECT_EQ(GetFlag("use_mkldnn"), "false") << text;
  }
  setenv("FLAGS_use_mkldnn", "", 1);
  EXPECT_EQ(GetFlag("use_mkldnn"), "");
}

TEST_F(FlagsTest, NamesTheFlagThatIsMistyped) {
  setenv("FLAGS_use_onednn", "ture", 1);
  EXPECT_TRUE(FailsWith([] { GetFlag("use_mkldnn"); }, {"FLAGS_use_onednn", "ture", "Use true"}));
  EXPECT_TRUE(FailsWith([] { SetFlag("use_mkldnn", "2"); }, {"FLAGS_use_mkldnn"}));
  EXPECT_TRUE(FailsWith([] { SetFlag("use_mkl", "1"); }, {"no flag", "FLAGS_use_mkldnn"}));
}

TEST_F(FlagsTest, TheTwoSpellingsMustAgree) {
  setenv("FLAGS_use_onednn", "1", 1);
  EXPECT_EQ(GetFlag("use_mkldnn"), "true");
  setenv("FLAGS_use_mkldnn", "0", 1);
  EXPECT_TRUE(FailsWith([] { GetFlag("use_mkldnn"); }, {"FLAGS_use_onednn", "Unset one"}));
}

TEST_F(FlagsTest, CodeSpeaksBeforeTheEnvironmentUntilReset) {
  setenv("FLAGS_use_mkldnn", "1", 1);
  SetFlag("use_onednn", "off");
  EXPECT_EQ(GetFlag("use_mkldnn"), "false");
  SetFlag("use_mkldnn", "");
  EXPECT_EQ(GetFlag("use_mkldnn"), "");
  ResetFlag("use_mkldnn");
  EXPECT_EQ(GetFlag("use_mkldnn"), "true");
}

}  // namespace
}  // namespace weir
