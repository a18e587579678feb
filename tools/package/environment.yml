# Makes the archive. pip makes the wheel, with what pyproject.toml asks for.
name: weir-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - patchelf>=0.18
  - pyelftools
  - pytest
