#include "platform/atomic_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

std::string PathOfDescriptor(int descriptor) { return "/dev/fd/" + std::to_string(descriptor); }

TEST(AtomicFile, ReplacesTheTargetOnlyOnCommit) {
  const ScratchFolder folder;
  AtomicFile file(folder.Write("a", "old"));
  file.Write("ne");
  file.Write("w");
  EXPECT_EQ(folder.Read("a"), "old");
  file.Commit();
  EXPECT_EQ(folder.Read("a"), "new");
  EXPECT_THAT(folder.Names(), ElementsAre("a"));
}

TEST(AtomicFile, LeavesNothingBehindWithoutCommit) {
  const ScratchFolder folder;
  AtomicFile(folder / "a").Write("new");
  EXPECT_THAT(folder.Names(), ElementsAre());
}

TEST(AtomicFile, KeepsPermissions) {
  const ScratchFolder folder;
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.Write("a", "old"), private_file);
  WriteFileAtomically(folder / "a", "new");
  EXPECT_EQ(fs::status(folder / "a").permissions(), private_file);
}

TEST(AtomicFile, TakesTheLongestName) {
  const ScratchFolder folder;
  const std::string name(255, 'n');
  WriteFileAtomically(folder / name, "x");
  EXPECT_EQ(folder.Read(name), "x");
}

TEST(AtomicFile, WritesThroughLinksEvenToANewFile) {
  const ScratchFolder folder;
  fs::create_directory(folder / "sub");
  fs::create_symlink("../real", folder / "sub/second");
  fs::create_symlink("sub/second", folder / "first");
  for (const char* contents : {"one", "two"}) {
    WriteFileAtomically(folder / "first", contents);
    EXPECT_EQ(folder.Read("real"), contents);
    EXPECT_TRUE(fs::is_symlink(folder / "first"));
    EXPECT_TRUE(fs::is_symlink(folder / "sub/second"));
  }
}

TEST(AtomicFile, WritesANamedPipeDirectly) {
  const ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const int reader = open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  WriteFileAtomically(folder / "pipe", "abc");
  std::array<char, 8> received{};
  EXPECT_EQ(read(reader, received.data(), received.size()), 3);
  EXPECT_STREQ(received.data(), "abc");
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
  close(reader);
}

TEST(AtomicFile, ContinuesARedirectedDescriptor) {
  const ScratchFolder folder;
  const int log = open(folder.Write("log", "").c_str(), O_WRONLY);
  ASSERT_EQ(write(log, "a", 1), 1);
  WriteFileAtomically(PathOfDescriptor(log), "b");
  ASSERT_EQ(write(log, "c", 1), 1);
  close(log);
  EXPECT_EQ(folder.Read("log"), "abc");
}

TEST(AtomicFile, ReportsAClosedPipeWithoutASignal) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  close(ends[0]);
  EXPECT_TRUE(FailsWith([&] { WriteFileAtomically(PathOfDescriptor(ends[1]), "x"); }, {"pipe"}));
  close(ends[1]);
}

TEST(AtomicFile, CannotCommitAfterAFailedWrite) {
  const ScratchFolder folder;
  AtomicFile file(folder.Write("a", "old"));
  EXPECT_TRUE(FailsWith([&] { WithFileSizeLimit(2, [&] { file.Write("longer"); }); },
                        {"/a\"", "too large"}));
  EXPECT_THROW(file.Commit(), Error);
  EXPECT_EQ(folder.Read("a"), "old");
  EXPECT_THAT(folder.Names(), ElementsAre("a"));
}

TEST(AtomicFile, NamesTheCauseAndTheRemedy) {
  const ScratchFolder folder;
  fs::create_symlink("loop", folder / "loop");
  EXPECT_TRUE(
      FailsWith([&] { WriteFileAtomically(folder / "no/a", "x"); }, {"no/a", "Create its folder"}));
  EXPECT_TRUE(FailsWith([&] { WriteFileAtomically(folder.path(), "x"); }, {"is a directory"}));
  EXPECT_TRUE(FailsWith([&] { WriteFileAtomically(folder / "loop", "x"); }, {"symbolic link"}));
  EXPECT_TRUE(FailsWith([&] { WriteFileAtomically("", "x"); }, {"empty path"}));
}

}  // namespace
}  // namespace weir
