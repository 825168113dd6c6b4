# The GPU bundle passes its checks on the stand-in driver, times workloads, and notices a wrong
# answer. XJITC_PYTHON names a Python with NumPy and ml_dtypes, and perhaps JAX.
source "$(dirname "$0")/../common.bash"

python=${XJITC_PYTHON:-python3}
"$python" -c 'import numpy, ml_dtypes' 2> /dev/null || skip "$python lacks NumPy or ml_dtypes"
use_gpu

cat > step.hlo << 'END'
HloModule step, input_output_alias={ {}: (0, {}, may-alias) }
ENTRY main {
  x = f32[32,32] parameter(0)
  w = f32[32,32] parameter(1)
  roots = f32[32,32] sqrt(w)
  y = f32[32,32] dot(x, roots), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT z = f32[32,32] tanh(y)
}
END
echo '{"step": {"slack": 1, "floor": 1, "rules": {"uniform 0 0.1": [1]}}}' > index.json
prints 'bundle holds' "$python" "$source/tools/gpu_bundle/make_bundle.py" "$build/bin/xjitc" bundle \
  --gpu-arch sm_80 --workloads step.hlo
[[ -d bundle/workloads/step/tf32 ]]
"$python" bundle/run.py --xla-platform cpu > report
prints '^\| step \| [0-9]+ \| [0-9]+ \|' cat report
lacks 'cuBLASLt is missing' cat report
if "$python" -c 'import jax' 2> /dev/null; then prints '^Geometric mean of 1' cat report; fi

# Without its rule, the roots would be NaNs, and any function of them would pass.
sed 's/tanh(/sine(/' step.hlo > other.hlo
xjitc compile other.hlo --name model --emit shared -o bundle/workloads/step/cpu
refuses '^FAIL workloads/step' "$python" bundle/run.py workloads/step
