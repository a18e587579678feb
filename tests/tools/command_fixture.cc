#include "tests/tools/command_fixture.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include <csignal>

#include "framework/formats/npy.h"
#include "framework/tensor_values.h"

namespace weir {
namespace {

std::vector<char*> Pointers(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string LittleEndian(uint64_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

::testing::AssertionResult Failure(const Outcome& outcome) {
  return ::testing::AssertionFailure() << "status " << outcome.status << ", and: " << outcome.err;
}

}  // namespace

std::string ProtoField(int number, const std::string& bytes) {
  return Varint(number * 8 + 2) + Varint(bytes.size()) + bytes;
}

std::string ProtoField(int number, uint64_t value) { return Varint(number * 8) + Varint(value); }

::testing::AssertionResult Succeeds(const Outcome& outcome) {
  return outcome.status == 0 ? ::testing::AssertionSuccess() : Failure(outcome);
}

::testing::AssertionResult Ends(const Outcome& outcome, int status, const Words& phrases) {
  const size_t start = outcome.err.find("weir: error: ");
  if (outcome.status != status || start == std::string::npos ||
      start != outcome.err.rfind("weir: error: ")) {
    return Failure(outcome);
  }
  for (const std::string& phrase : phrases) {
    if (outcome.err.find(phrase, start) == std::string::npos) {
      return Failure(outcome) << "which lacks: " << phrase;
    }
  }
  return ::testing::AssertionSuccess();
}

CommandTest::CommandTest() {
  WriteModel("dense.weir", R"(
    input x: f32[batch, 2]
    parameter w: f32[2, 2] = {{1, 2}, {3, 4}}
    parameter b: f32[2] = {1, -100}
    product = matmul(x, w) @name(mm)
    sum = add(product, b) @name(bias)
    y = relu(sum) @name(act)
    output y)");
}

Outcome CommandTest::Weir(const Words& arguments, const std::function<void()>& in_child) const {
  Words words = launcher_;
  words.emplace_back(WEIR_COMMAND);
  words.insert(words.end(), arguments.begin(), arguments.end());
  Words variables = environment_;
  // Or a sanitized build would abort where malloc returns null.
  variables.emplace_back("ASAN_OPTIONS=allocator_may_return_null=1");
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("FLAGS_")) variables.emplace_back(*variable);
  }
  const std::vector<char*> argv = Pointers(words);
  const std::vector<char*> envp = Pointers(variables);
  const ScratchFolder streams;
  const std::filesystem::path out = streams.Write("out", "");
  const std::filesystem::path err = streams.Write("err", "");

  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGPIPE, SIG_DFL);
    dup2(open(out.c_str(), O_WRONLY), STDOUT_FILENO);
    dup2(open(err.c_str(), O_WRONLY), STDERR_FILENO);
    if (in_child) in_child();
    if (chdir(folder_.path().c_str()) == 0) execve(argv[0], argv.data(), envp.data());
    _exit(127);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot run weir");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), streams.Read("out"),
          streams.Read("err")};
}

void CommandTest::WriteModel(const std::string& name, const std::string& statements) const {
  folder_.Write(name, "weir 1\n" + statements + "\n");
}

void CommandTest::WriteArray(const std::string& name, const Tensor& tensor) const {
  WriteNpy(folder_ / name, tensor);
}

// A zip file of stored members, as PKWARE's APPNOTE lays it out.
void CommandTest::WriteArchive(const std::string& name,
                               const std::map<std::string, Tensor>& arrays) const {
  const ScratchFolder staging;
  std::string members;
  std::string directory;
  for (const auto& [key, array] : arrays) {
    WriteNpy(staging / "array", array);
    const std::string bytes = staging.Read("array");
    const std::string file = key + ".npy";
    const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    const std::string header = LittleEndian(20, 2) + std::string(8, '\0') +
                               LittleEndian(checksum, 4) + LittleEndian(bytes.size(), 4) +
                               LittleEndian(bytes.size(), 4) + LittleEndian(file.size(), 4);
    directory += "PK\1\2" + LittleEndian(20, 2) + header + std::string(10, '\0') +
                 LittleEndian(members.size(), 4) + file;
    members += "PK\3\4" + header + file + bytes;
  }
  const std::string count = LittleEndian(arrays.size(), 2);
  folder_.Write(name, members + directory + "PK\5\6" + std::string(4, '\0') + count + count +
                          LittleEndian(directory.size(), 4) + LittleEndian(members.size(), 6));
}

// The field numbers are those of onnx.proto.
void CommandTest::WriteOnnxChain(const std::string& name, const Words& types) const {
  const std::string shape = ProtoField(1, ProtoField(1, 2));
  const std::string type = ProtoField(2, ProtoField(1, ProtoField(1, 1) + ProtoField(2, shape)));
  std::string graph;
  std::string last = "x";
  for (const std::string& op : types) {
    graph += ProtoField(1, ProtoField(1, last) + ProtoField(2, op + ":0") +
                               ProtoField(3, "/n/" + op) + ProtoField(4, op));
    last = op + ":0";
  }
  graph += ProtoField(11, ProtoField(1, "x") + type) + ProtoField(12, ProtoField(1, last) + type);
  folder_.Write(name, ProtoField(1, 8) + ProtoField(7, graph) + ProtoField(8, ProtoField(2, 17)));
}

Tensor CommandTest::Output(Words arguments, int index) const {
  std::filesystem::remove_all(folder_ / "out");
  arguments.insert(arguments.begin(), {"run", "--output-dir", "out"});
  EXPECT_TRUE(Succeeds(Weir(arguments)));
  return ReadNpy(folder_ / ("out/output_" + std::to_string(index) + ".npy"));
}

std::vector<double> CommandTest::Values(const Words& arguments, int index) const {
  return ValuesAs<double>(Output(arguments, index));
}

}  // namespace weir
