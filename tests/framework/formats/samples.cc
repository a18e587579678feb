#include "tests/framework/formats/samples.h"

#include <array>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#include "framework/formats/bytes.h"
#include "weir/error.h"

namespace weir {
namespace {

template <typename Make>
auto RandomList(std::mt19937_64& random, size_t longest, const Make& make) {
  std::vector<decltype(make(random))> list(random() % (longest + 1));
  for (auto& item : list) item = make(random);
  return list;
}

int64_t RandomInt(std::mt19937_64& random) {
  constexpr std::array<int64_t, 6> kEdges = {0, 1, -1, 7, INT64_MIN, INT64_MAX};
  return random() % 2 == 0 ? kEdges[random() % kEdges.size()] : static_cast<int64_t>(random());
}

double RandomFloat(std::mt19937_64& random) {
  using Limits = std::numeric_limits<double>;
  const std::array edges = {0.0,
                            1.0,
                            0.1,
                            1e15,
                            1e22,
                            Limits::infinity(),
                            Limits::quiet_NaN(),
                            Limits::denorm_min(),
                            Limits::max()};
  if (random() % 2 == 0) return std::bit_cast<double>(random());
  const double edge = edges[random() % edges.size()];
  return random() % 2 == 0 ? edge : -edge;
}

Dim RandomDim(std::mt19937_64& random) {
  return random() % 2 == 0 ? Dim(RandomInt(random)) : Dim(RandomName(random));
}

Variable RandomVariable(std::mt19937_64& random) {
  Variable variable{RandomName(random), TensorType(static_cast<DType>(random() % 14))};
  if (random() % 3 != 0) variable.type.dims = RandomList(random, 3, RandomDim);
  return variable;
}

Attribute RandomAttribute(std::mt19937_64& random) {
  switch (random() % 9) {
    case 0:
      return random() % 2 == 0;
    case 1:
      return RandomInt(random);
    case 2:
      return RandomFloat(random);
    case 3:
      return RandomName(random);
    case 4:
      return RandomList(random, 3, RandomInt);
    case 5:
      return RandomList(random, 3, RandomFloat);
    case 6:
      return RandomList(random, 3, RandomName);
    default:
      return random() % 20 == 0 ? Tensor() : RandomTensor(random);
  }
}

Op RandomOp(std::mt19937_64& random) {
  constexpr std::array kRoles = {0, 0, 0, 1, 2, 4, 8, 16, 18, 256, 257, 4096, 3, -5};
  Op op{.type = random() % 2 == 0 ? "relu" : RandomName(random),
        .inputs = RandomList(random, 3, RandomName),
        .outputs = RandomList(random, 2, RandomName),
        .role = static_cast<OpRole>(kRoles[random() % kRoles.size()])};
  for (const std::string& name : RandomList(random, 3, RandomName)) {
    op.attributes[name] = RandomAttribute(random);
  }
  return op;
}

void AddRandomOp(std::mt19937_64& random, Program& program) {
  const int block = static_cast<int>(random() % program.blocks().size());
  Op op = RandomOp(random);
  // The block and its size keep the names apart.
  if (random() % 2 == 0) {
    op.name = RandomName(random) + "." + std::to_string(block) + "." +
              std::to_string(program.block(block).ops.size());
  }
  for (const std::string& type : RandomList(random, 2, RandomName)) {
    op.sources.push_back({random() % 2 == 0 ? op.name : RandomName(random), type});
  }
  while (random() % 4 == 0) {
    const int child =
        random() % 8 == 0 ? static_cast<int>(random() % 9) - 2 : program.AddBlock(block);
    // A block that no op owns is what RemoveOp leaves behind.
    if (random() % 8 != 0) op.blocks.push_back(child);
  }
  program.InsertOp(block, random() % (program.block(block).ops.size() + 1), op);
}

void Mutate(std::string& bytes, std::mt19937_64& random) {
  constexpr std::string_view kTelling = "\xff\x7f\x80{}[](),=@\"\\#\n-.09_?";
  if (bytes.empty()) return;
  const size_t at = random() % bytes.size();
  switch (random() % 6) {
    case 0:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
      break;
    case 1:
      bytes[at] = static_cast<char>(random());
      break;
    case 2:
      bytes[at] = kTelling[random() % kTelling.size()];
      break;
    case 3:
      bytes.replace(at, 4, 4, random() % 2 == 0 ? '\xff' : '\0');
      break;
    case 4:
      bytes.erase(at, random() % 8 + 1);
      break;
    default:
      bytes.insert(random() % bytes.size(), bytes.substr(at, 12));
  }
}

}  // namespace

std::string FromHex(std::string_view digits) {
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(std::string(digits.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

::testing::AssertionResult SameTensor(const Tensor& a, const Tensor& b) {
  if (ToString(a) == ToString(b) && BytesOf(a) == BytesOf(b)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << ToString(a) << " differs from " << ToString(b);
}

Tensor RandomTensor(std::mt19937_64& random) {
  const auto dtype = static_cast<DType>(random() % 13 + 1);
  Shape shape;
  for (size_t rank = random() % 4; rank > 0; --rank) {
    shape.push_back(static_cast<int64_t>(random() % 4));
  }
  Tensor tensor(dtype, shape);
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.mutable_data()), tensor.bytes())) {
    // These bytes make infinities, NaNs and subnormal numbers likely.
    constexpr std::array<uint8_t, 4> kEdges = {0, 0x7f, 0x80, 0xff};
    byte = random() % 2 == 0 ? kEdges[random() % kEdges.size()] : static_cast<uint8_t>(random());
    if (dtype == DType::kBool) byte &= 1;
  }
  return tensor;
}

std::string RandomName(std::mt19937_64& random) {
  constexpr std::array kPieces = {
      "x",      "_",    "input",    "output",    "else",        "block", "unused", "weights",
      "weir",   "nan",  "metadata", "parameter", "persistable", "true",  "f32",    "absent",
      "relu_0", "7",    "/",        ".",         "...",         "?",     "\"",     "\\",
      "\n",     "\r",   "#",        " ",         "é",           "层",    "\u00a0", "\ufeff",
      "😀",     "\xff", "::",       "weir-hex:", "__metadata__"};
  std::string name;
  for (size_t count = (random() % 6 + 1) / 2; count > 0; --count) {
    if (random() % 10 == 0) {
      name += static_cast<char>(random() % 3 == 0 ? 0 : random());
    } else {
      name += kPieces[random() % kPieces.size()];
    }
  }
  return name;
}

Program RandomProgram(std::mt19937_64& random) {
  Program program;
  for (size_t count = random() % 14; count > 0; --count) AddRandomOp(random, program);
  for (int block = 0; std::cmp_less(block, program.blocks().size()); ++block) {
    for (const Variable& input : RandomList(random, 2, RandomVariable)) {
      program.AddInput(block, input);
    }
    program.SetOutputs(block, RandomList(random, 3, RandomVariable));
  }
  for (const Variable& variable : RandomList(random, 3, RandomVariable)) {
    program.AddPersistable({variable.name, variable.type, random() % 2 == 0});
  }
  for (const std::string& key : RandomList(random, 2, RandomName)) {
    program.SetMetadata(key, RandomName(random));
  }
  return program;
}

void ExpectEveryPrefixFails(std::string_view bytes, const Reader& read) {
  EXPECT_NO_THROW(read(bytes));
  for (size_t size = 0; size < bytes.size(); ++size) {
    // An exact copy on the heap lets the address sanitizer see a read past the end.
    const std::vector<char> prefix(bytes.begin(), bytes.begin() + size);
    EXPECT_THROW(read({prefix.data(), size}), Error) << "with the first " << size << " bytes";
  }
}

void ExpectMutationsAreSafe(std::string_view bytes, int count, const Reader& read) {
  std::mt19937_64 random(bytes.size());
  int refused = 0;
  for (int i = 0; i < count; ++i) {
    std::string changed(bytes);
    for (size_t changes = random() % 3 + 1; changes > 0; --changes) Mutate(changed, random);
    try {
      read(changed);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, count / 4);
}

}  // namespace weir
