#!/usr/bin/env bash
# install_packages.sh GROUP...: installs the Debian packages of those groups that are missing.
set -euo pipefail

declare -A groups=(
  [build]="clang-22 cmake g++ libabsl-dev libcli11-dev libflatbuffers-dev libgmock-dev
           libgtest-dev libprotobuf-dev libzip-dev libzstd-dev lld-22 llvm-22-dev ninja-build
           nlohmann-json3-dev protobuf-compiler zlib1g-dev"
  [test]="liblapack-dev libopenmpi-dev openmpi-bin pkgconf python3 time"
  [sanitize]="libclang-rt-22-dev"
  [cross]="g++-aarch64-linux-gnu qemu-user"
  [lint]="clang-format-22 clang-tidy-22 git libclang-22-dev python3-venv"
  [package]="dpkg-dev file python3-dev python3-pip"
  [audio]="espeak-ng libsamplerate0-dev libsndfile1-dev"
  [bazel]="bazel-bootstrap bazel-bootstrap-source bazel-platforms bazel-rules-java bazel-skylib"
)

if ! command -v apt-get > /dev/null; then
  echo "This is not Debian, so nothing is installed. $0 lists what xjitc needs." >&2
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2> /dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"
