# shellcheck shell=bash
# Builds and runs the fuzzers for ./dev, which sources this file.

readonly fuzz_targets=(arrays weights tuning weir onnx paddle)
readonly fuzz_limits=(-timeout=20 -malloc_limit_mb=256 -rss_limit_mb=3000 -max_len=8192)

# use_clang PREFIX LINKER_FLAGS
# Adds to `options` what compiles with Clang, against the headers and libraries of GCC in PREFIX.
use_clang() {
  local triple=x86_64-conda-linux-gnu
  ensure_environment fuzz "${root:?}/tools/dev/fuzz-environment.yml"
  local clang=${environment:?}
  local flags="--target=$triple --gcc-toolchain=$1 --sysroot=$1/$triple/sysroot -B$1/bin"
  options+=(
    "-DCMAKE_C_COMPILER=$clang/bin/clang-22" "-DCMAKE_C_FLAGS=$flags"
    "-DCMAKE_CXX_COMPILER=$clang/bin/clang++-22" "-DCMAKE_CXX_FLAGS=$flags"
    "-DOpenMP_CXX_FLAGS=-fopenmp" "-DOpenMP_CXX_LIB_NAMES=omp"
    "-DOpenMP_omp_LIBRARY=$clang/lib/libomp.so"
    "-DCMAKE_EXE_LINKER_FLAGS=$2 -Wl,-rpath-link,$clang/lib"
  )
}

# collect_seeds FOLDER
# The tests leave the models that they make in FOLDER/TARGET.
collect_seeds() {
  build release weir_fuzz_tests weir_import_tests weir_op_tests weir_tests
  local test
  for test in weir_fuzz_tests:'*Seeds*' weir_import_tests:'*' weir_op_tests:'CaseTable.*' \
    weir_tests:'*'; do
    WEIR_FUZZ_SEEDS=$1 "${build_dir:?}/bin/${test%%:*}" "--gtest_filter=${test#*:}" >/dev/null ||
      fail "${test%%:*} fails. Run ./dev test."
  done
}

# run_fuzzer FOLDER TARGET SECONDS
run_fuzzer() {
  local corpus=$1/corpus/$2 findings=$1/findings/$2 scratch
  mkdir -p "$corpus" "$findings"
  # Writing a model back syncs it, which on a disk takes far longer than all the rest.
  scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
  local fuzzer=("$1/bin/weir_fuzzer" "--target=$2" "${fuzz_limits[@]}" "-artifact_prefix=$findings/")
  say "choosing among the seeds of $2"
  TMPDIR=$scratch "${fuzzer[@]}" -merge=1 "$corpus" "$1/seeds/$2" &>/dev/null
  say "fuzzing $2 for $3 s"
  # Each job runs in a process of its own, so the search goes on after a finding.
  TMPDIR=$scratch "${fuzzer[@]}" "-max_total_time=$3" "-fork=${jobs:?}" -mutate_depth=3 \
    -entropic_scale_per_exec_time=1 -ignore_crashes=1 -ignore_timeouts=1 -ignore_ooms=1 \
    "$corpus" 2>&1 | grep --line-buffered '^#[0-9]' || true
  rm -rf "$scratch"
}

# fuzz [TARGET...] [--seconds N]
fuzz() {
  local targets=() seconds=60 folder=$root/build-fuzz target
  while (($#)); do
    case $1 in
      --seconds) seconds=${2-} && shift ;;
      --seconds=*) seconds=${1#*=} ;;
      *) targets+=("$1") ;;
    esac
    shift || true
  done
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || misuse "--seconds needs a positive number."
  ((${#targets[@]})) || targets=("${fuzz_targets[@]}")
  for target in "${targets[@]}"; do
    [[ $target != *' '* && " ${fuzz_targets[*]} " == *" $target "* ]] ||
      misuse "there is no fuzz target \"$target\". Use one of: ${fuzz_targets[*]}."
  done

  collect_seeds "$folder/seeds"
  build fuzz weir_fuzzer
  local found=() file
  for target in "${targets[@]}"; do
    run_fuzzer "$folder" "$target" "$seconds"
    # This also replays earlier findings, and forgets those that are mended.
    for file in "$folder/findings/$target"/*; do
      [[ -f $file ]] || continue
      if "$folder/bin/weir_fuzzer" "--target=$target" "${fuzz_limits[@]}" "$file" &>/dev/null; then
        rm "$file"
      else
        found+=("build-fuzz/bin/weir_fuzzer --target=$target ${fuzz_limits[*]} ${file#"$root"/}")
      fi
    done
  done
  if ((${#found[@]})); then
    printf '%s\n' "${found[@]}"
    fail "findings: ${#found[@]}. Each line above repeats one."
  fi
  say "no findings"
}
