#include "tests/released/files.h"

#include "platform/input_file.h"

namespace weir {

std::filesystem::path ReleasedPath(const std::string& name) {
  return std::filesystem::path(WEIR_RELEASED_FOLDER) / name;
}

std::string ReleasedBytes(const std::string& name) {
  return InputFile(ReleasedPath(name)).ReadAll();
}

}  // namespace weir
