#!/bin/sh
# mpirun for tests: on this machine alone, with any number of cores, also as root in a container.
# Status 77 tells ctest that Open MPI is not installed.
command -v mpirun >/dev/null || exit 77
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
exec mpirun --oversubscribe --bind-to none --mca pml ob1 --mca btl ^tcp "$@"
