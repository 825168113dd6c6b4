# What every script here starts with. Its one argument is the build folder. It then runs in a
# scratch folder that holds the example model and `programs/`, with a cache of its own.

set -Eeuo pipefail
shopt -s inherit_errexit
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

build=$(realpath "$1")
source=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$source"/examples/build_rules/{model.*,main.c,devices.json} "$source"/tests/usage/programs/* .
export PATH=$build/bin:$PATH XJITC_CACHE_DIR=$scratch/cache LC_ALL=C
unset MAKEFLAGS MAKELEVEL
strict=(-Wall -Wextra -Wpedantic -Werror)

# The rest of the test needs something that is not installed. CI installs it all, and so fails.
skip() {
  echo "skipped: $*"
  [[ -z ${XJITC_NO_SKIPS:-} ]] || exit 1
  exit 77
}

needs() {
  for program in "$@"; do command -v "$program" > /dev/null || skip "$program is not installed"; done
}

needs_gpu() {
  [[ -e $build/tests/fake_cuda/libcuda.so.1 ]] || skip "the CUDA toolkit is not installed"
}

# Later commands run on the stand-in driver.
use_gpu() {
  needs_gpu
  export LD_LIBRARY_PATH=$build/tests/fake_cuda
}

# exits STATUS PATTERN COMMAND...: the command ends so, and prints a line that matches.
exits() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [[ $status == $1 ]] && grep -qE -- "$2" <<< "$output" && return
  printf '%s\nexited with %s, and printed:\n%s\n' "${*:3}" "$status" "$output" >&2
  echo "expected $1 and /$2/, at line $(caller)" >&2
  return 1
}
prints() { exits 0 "$@"; }
refuses() { exits 1 "$@"; }

# lacks PATTERN COMMAND...: the command succeeds, and prints no line that matches.
lacks() {
  local output
  output=$("${@:2}" 2>&1) && ! grep -qE -- "$1" <<< "$output" && return
  printf '%s\nprinted:\n%s\n' "${*:2}" "$output" >&2
  echo "expected success and no /$1/, at line $(caller)" >&2
  return 1
}

# array FILE SHAPE VALUES: writes a file of one array.
array() {
  echo "HloModule m ENTRY e { ROOT c = $2 constant($3) }" | xjitc run - --interpret --outputs "$1"
}

# scalars FILE NAME=DIGIT...: writes a safetensors file of s32[] arrays, in that order.
scalars() {
  local entry entries='' data='' offset=0
  for entry in "${@:2}"; do
    entries+=",\"${entry%=*}\":{\"dtype\":\"I32\",\"shape\":[],"
    entries+="\"data_offsets\":[$offset,$((offset += 4))]}"
    data+="\\x0${entry##*=}\0\0\0"
  done
  printf "\0\2\0\0\0\0\0\0%-512s$data" "{${entries#,}}" > "$1"
}

# make_weights FILE N: see programs/weights.hlo.
make_weights() {
  array n.npy 's32[]' "$2"
  xjitc run weights.hlo --interpret --inputs n.npy --outputs "$1"
  sed -i 's/"arr_0"/"w"    /; s/"arr_1"/"scale"/' "$1"
}

# Weights and golden files for `net`, the library of programs/entries.c.
net_files() {
  make_weights w1.safetensors 1
  array net.advance.in.npz 'f32[32]' 0
  array net.advance.want.npz 'f32[32]' "{$(seq -s, 32)}"
}

# A block marked `sh` is run, and one marked with a file's name, as in `c main.c`, is written.
to_script() {
  awk '/^```sh$/ { runs = 1; next }
       /^```[a-z]+ [^ ]+$/ { writes = 1; print "cat > " $2 " <<\"END_OF_BLOCK\""; next }
       /^```$/ { if (writes) print "END_OF_BLOCK"; runs = writes = 0 }
       runs || writes' "$1"
}

# Prints what the example's caller must.
runs_model() { prints '^0.269 0.731$' "$@"; }

# Installs xjitc, moves the installation, and puts it first on every path.
use_installed() {
  cmake --install "$build" --prefix "$scratch/first" > /dev/null
  prefix=$scratch/moved
  mv "$scratch/first" "$prefix"
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix
  PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name xjitc.pc)")
  export PKG_CONFIG_PATH
}
