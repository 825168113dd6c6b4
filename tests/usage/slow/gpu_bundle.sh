# The GPU bundle passes its checks on the stand-in driver, times a workload, and notices a wrong
# answer. XJITC_PYTHON names a Python with NumPy, and perhaps JAX.
source "$(dirname "$0")/../common.bash"

python=${XJITC_PYTHON:-python3}
"$python" -c 'import numpy' 2> /dev/null || skip "$python has no NumPy"
needs_gpu
export LD_LIBRARY_PATH=$build/tests/fake_cuda

prints 'bundle holds' "$python" "$source/tools/gpu_bundle/make_bundle.py" "$build/bin/xjitc" bundle \
  --gpu-arch sm_80 --workloads "$source/tests/gpu/cases/small_loop.hlo"
prints '^\| small_loop \| [0-9]+ \|' "$python" bundle/run.py --xla-platform cpu

sed 's/tanh(/sine(/' bundle/cases/small_loop/model.hlo > other.hlo
xjitc compile other.hlo --name model --emit shared -o bundle/cases/small_loop/cpu
refuses '^FAIL cases/small_loop' "$python" bundle/run.py cases/small_loop
