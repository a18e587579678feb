# Builds and tests the Python package, and runs the tests that are written in Python.
name: weir-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2
  - pytest
  - pip
  - pip:
      - nanobind==3.1.*
      - nanobind-backend
      # Not the version of the build's libonnx: the two must live in one process.
      - onnx==1.24.*
