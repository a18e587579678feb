# The compiler of the fuzz preset. It takes its headers and libraries from the build environment.
name: weir-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22
  - compiler-rt=22
  - llvm-openmp=22
  # For llvm-symbolizer, which names the functions in a report.
  - llvm-tools=22
