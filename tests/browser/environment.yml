# What ./dev browser drives Chromium with. The browser itself is the system's.
name: weir-browser
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - playwright
      - pytest
