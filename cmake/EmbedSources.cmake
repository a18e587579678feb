# Writes a C++ file that holds the text of other files:
#   cmake -DROOT=<checkout> -DFILES=<paths from the root> -DOUTPUT=<file> -P EmbedSources.cmake
cmake_minimum_required(VERSION 3.25)

set(entries "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"executor/compiler/library_sources.h\"

std::span<const weir::compiler::EmbeddedFile> weir::compiler::EmbeddedFiles() {
  using namespace std::string_view_literals;
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
