# The linters. Beside the build's compiler, clang-tools would solve to an old version.
name: weir-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Minor versions are fixed, because a new one brings new findings.
  - clang-tools=22.1
  - clang-22
  - ruff=0.16
  - mypy=2.3
  - shellcheck
  - python>=3.11
  # For its type annotations.
  - numpy=2
