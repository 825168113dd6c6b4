# The manual's commands work. Each page starts afresh beside the example's files.
source "$(dirname "$0")/common.bash"

needs pkg-config
use_installed
for page in commands c-api build-rules jax models; do
  cp -r "$source/examples/build_rules" $page
  to_script "$source/docs/$page.md" > $page.sh
  [[ -s $page.sh ]]
done
for page in commands c-api build-rules; do (cd $page && bash -eux ../$page.sh); done

python() { "$interpreter" "$@"; }
export -f python
export interpreter=${XJITC_PYTHON:-python3}
python -c 'import jax.numpy' 2> /dev/null || skip "$interpreter has no JAX"
for interpreter in "$interpreter" ${XJITC_OTHER_PYTHONS:-}; do
  for page in jax models; do (cd $page && bash -eux ../$page.sh); done
done
