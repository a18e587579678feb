# What the tests of data-parallel training launch. Weir itself builds without MPI.
name: weir-mpi
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openmpi=5
