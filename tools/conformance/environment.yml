# ONNX's node tests, and the peer that `./dev conformance` counts beside Weir.
name: weir-conformance
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2
  - pip
  - pip:
      # The version of the build's libonnx.
      - onnx==1.22.*
      - onnxruntime
