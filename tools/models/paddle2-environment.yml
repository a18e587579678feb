# The peer for the legacy format, in which Paddle 3 can write only some ops and misreads others.
name: weir-paddle2
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - libgomp
  - numpy=1
  - setuptools
  - pip
  - pip:
      - paddlepaddle==2.6.2
      # For `./dev bench`, which has this release write its models.
      - onnx
