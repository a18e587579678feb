#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/program.h"

namespace weir {

// A `.weir` file as it is written, before its blocks have numbers and all its ops have names.
// Offsets are bytes into the text.

struct DeclarationSyntax {
  Variable variable;
  size_t offset = 0;
};

struct PersistableSyntax : DeclarationSyntax {
  bool is_parameter = true;
  // Absent unless it is written inline.
  Tensor value;
};

struct OpSyntax {
  // One of the op's blocks: a body, or only the number of a block that is written elsewhere.
  struct BlockUse {
    // An index into FileSyntax::blocks.
    std::optional<size_t> body;
    int number = 0;
  };

  // Without its blocks. An empty name in `op` is one that was left out.
  Op op;
  std::vector<BlockUse> blocks;
  // The sources that take the op's own name.
  std::vector<size_t> unnamed_sources;
  // An index into FileSyntax::blocks.
  size_t block = 0;
  size_t offset = 0;
};

struct BlockSyntax {
  // An index into FileSyntax::blocks.
  size_t parent = 0;
  std::optional<int> number;
  std::vector<DeclarationSyntax> inputs;
  std::vector<DeclarationSyntax> outputs;
  size_t offset = 0;
};

// Blocks and ops are in the order in which they start. The first block is the file itself.
struct FileSyntax {
  std::string weights;
  std::map<std::string, std::string> metadata;
  std::vector<PersistableSyntax> persistables;
  std::vector<BlockSyntax> blocks;
  std::vector<OpSyntax> ops;
};

// Takes UTF-8, and throws TextFault.
FileSyntax ParseSyntax(std::string_view text);

}  // namespace weir
