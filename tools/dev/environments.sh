# shellcheck shell=bash
# Creates the conda environments of ./dev, which sources this file.

readonly micromamba_url=https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64

digest() { sha256sum | cut -c1-12; }

# download URL FILE
download() {
  if command -v curl >/dev/null; then
    curl --fail --location --silent --show-error --retry 2 --output "$2" "$1"
  elif command -v wget >/dev/null; then
    wget --quiet --output-document "$2" "$1"
  else
    fail "downloading micromamba needs curl or wget. Install one of them."
  fi || fail "could not download $1. Check the network, or put micromamba, mamba or conda on PATH."
}

# offer_micromamba FILE
offer_micromamba() {
  local answer=
  if [[ ${WEIR_DOWNLOAD_MICROMAMBA-} == 1 ]]; then
    answer=y
  elif [[ -t 0 && -t 2 ]]; then
    say "Weir's compiler and libraries come from conda-forge, and no conda tool is on PATH."
    read -r -p "Download $micromamba_url to $1? [y/N] " answer || true
  fi
  [[ $answer == [yY]* ]] || fail "none of micromamba, mamba and conda is on PATH. Either
  - run this again with WEIR_DOWNLOAD_MICROMAMBA=1, which downloads micromamba to
    $1; or
  - save $micromamba_url
    as \"micromamba\" in a folder on PATH, and make it executable; or
  - build with CMake against system packages, as docs/building.md describes."

  say "downloading micromamba"
  mkdir -p "$(dirname "$1")"
  download "$micromamba_url" "$1.part"
  download "$micromamba_url.sha256" "$1.sha256"
  [[ $(sha256sum <"$1.part" | cut -c1-64) == "$(head -c 64 "$1.sha256")" ]] ||
    fail "the download of micromamba does not match its checksum. Run this again."
  chmod +x "$1.part"
  mv "$1.part" "$1"
}

# Sets `conda_tool`.
find_conda_tool() {
  local name
  for name in micromamba mamba conda; do
    if conda_tool=$(command -v "$name"); then return; fi
  done
  export MAMBA_ROOT_PREFIX=$WEIR_CACHE_DIR/micromamba
  conda_tool=$MAMBA_ROOT_PREFIX/bin/micromamba
  [[ -x $conda_tool ]] || offer_micromamba "$conda_tool"
}

# list_packages FILE INDENT
# Prints the dependencies that are indented by INDENT spaces: 2 for conda's, 6 for pip's.
list_packages() {
  tr -d '\r' <"$1" | sed -nE "/^dependencies:/,\$ s/^ {$2}- ([^#]*[^ #:])( +#.*)? *\$/\1/p"
}

# create_environment PREFIX FILE
create_environment() {
  find_conda_tool
  # Given the file itself, some tools add the user's own channels. Given its packages, all agree.
  local conda_packages pip_packages
  mapfile -t conda_packages < <(list_packages "$2" 2)
  mapfile -t pip_packages < <(list_packages "$2" 6)
  say "creating $1 from ${2#"${root:?}"/} (needed once)"
  rm -rf "$1"
  "$conda_tool" create --yes --prefix "$1" --override-channels --channel conda-forge \
    "${conda_packages[@]}" >&2 ||
    fail "$conda_tool could not create the environment. Fix what it reports and run this again."
  if ((${#pip_packages[@]})); then
    "$1/bin/python" -I -m pip install --quiet --root-user-action=ignore "${pip_packages[@]}" >&2 ||
      fail "pip could not complete the environment. Fix what it reports and run this again."
  fi
}

# ensure_environment NAME FILE
# Sets `environment` to the prefix of an environment made from FILE's present content.
ensure_environment() {
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    fail "the environments are for Linux on x86-64. Use plain CMake, as docs/building.md describes."
  [[ $WEIR_CACHE_DIR != *[[:space:]]* ]] ||
    fail "conda's compiler cannot run from \"$WEIR_CACHE_DIR\"." \
      "Set WEIR_CACHE_DIR to a path with no space in it."
  environment=$WEIR_CACHE_DIR/envs/$1-$(digest <"$2")
  # An environment cannot be moved into place, so a mark tells a finished one from a partial one.
  local mark=$environment/.weir-complete
  [[ -f $mark ]] && return
  mkdir -p "$WEIR_CACHE_DIR/envs" ||
    fail "cannot write to $WEIR_CACHE_DIR. Set WEIR_CACHE_DIR to another folder."
  (
    if ! flock --nonblock 9; then
      say "waiting for another ./dev to finish setting up"
      flock 9
    fi
    if [[ ! -f $mark ]]; then
      create_environment "$environment" "$2"
      touch "$mark"
    fi
  ) 9>"$WEIR_CACHE_DIR/envs/.lock"
}
