# The wheel installs into a new environment, and works there with the oldest and the newest JAX. So
# does the README's example.
source "$(dirname "$0")/../common.bash"
python=${XJITC_PYTHON:-python3}
"$python" -c 'import sys, venv; sys.exit(sys.version_info < (3, 12))' ||
  skip "the newest JAX needs Python 3.12"
unset PYTHONPATH
export PYTHONDONTWRITEBYTECODE=1

"$python" -m venv environment
export PATH=$scratch/environment/bin:/usr/bin:/bin
pip() { python -m pip --quiet --disable-pip-version-check "$@"; }
pip wheel "$source" --no-deps --config-settings=cmake.define.XJITC_PREBUILT="$build/bin/xjitc"
pip install xjitc-*.whl pytest absl-py flatbuffers
lacks 'protobuf.* => /(usr/)?lib' ldd "$(python -c 'import xjitc; print(xjitc.compiler_path())')"

to_script <(sed -n '1,/^## /p' "$source/README.md") | grep -vE '^(make|pip) ' > readme.sh
to_script "$source/docs/python.md" | grep -vE '^(make|pip) ' > manual.sh
for release in 0.5.0 0.12.2; do
  pip install jax==$release
  python -m pytest -q -p no:cacheprovider --import-mode=importlib "$source/tests/python"
  bash -eux manual.sh
  bash -eux readme.sh
  runs_model ./a.out
  rm -r out a.out
done
