# The manual's commands work. Each page starts afresh beside the example's files.
source "$(dirname "$0")/common.bash"

# A block marked `sh` is run, and one marked with a file's name, as in `c main.c`, is written.
to_script() {
  awk '/^```sh$/ { runs = 1; next }
       /^```[a-z]+ [^ ]+$/ { writes = 1; print "cat > " $2 " <<\"END_OF_BLOCK\""; next }
       /^```$/ { if (writes) print "END_OF_BLOCK"; runs = writes = 0 }
       runs || writes' "$1"
}

needs pkg-config
use_installed
for page in commands c-api build-rules jax; do
  cp -r "$source/examples/build_rules" $page
  to_script "$source/docs/$page.md" > $page.sh
  [[ -s $page.sh ]]
done
for page in commands c-api build-rules; do (cd $page && bash -eux ../$page.sh); done

python() { "$interpreter" "$@"; }
export -f python
export interpreter=${XJITC_PYTHON:-python3}
python -c 'import jax.numpy' 2> /dev/null || skip "$interpreter has no JAX"
(cd jax && bash -eux ../jax.sh)

# The README's example, with each release of JAX at hand.
to_script <(sed -n '/^With your own model/,/^Or from CMake/p' "$source/README.md") > readme.sh
for interpreter in "$interpreter" ${XJITC_OTHER_PYTHONS:-}; do
  rm -rf model.* out a.out
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$source/python bash -eux readme.sh
  runs_model ./a.out
done
