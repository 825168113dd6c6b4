# Stands for the tests that cannot be built without the CUDA toolkit.
source "$(dirname "$0")/../usage/common.bash"
skip "the CUDA toolkit, with cuBLASLt's header, is not installed"
