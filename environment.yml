# The build environment. `./dev` creates it; any conda-compatible tool can too.
name: weir
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - ccache
  - onednn=3.13.*=omp*
  - eigen=5
  - libhwy=1.4
  - libprotobuf
  - libonnx=1.22
  - nlohmann_json
  - zlib
  - fmt
  - cli11
  - gflags
  - gtest
  - benchmark
