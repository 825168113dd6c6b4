# The corpus of programs with known answers, which lies beside the repository.
source "$(dirname "$0")/../common.bash"

conform=$source/../shared/tools/conform
[[ -x $conform ]] || skip "the corpus is not beside the repository"
check() { "$conform" --xjitc "$build/bin/xjitc" "$@"; }

# `invalid/stablehlo_text` is valid StableHLO, which is input whatever its file is called.
invalid=('invalid/[!s]*' 'invalid/s[!t]*' 'invalid/st[!a]*')
check primitives opcodes programs xla field syntax "${invalid[@]}" groups reports newest exported
check --stablehlo text --sample 10
check --stablehlo portable --sample 10
check --proto groups
needs qemu-aarch64
XJITC=$build/bin/xjitc check --xjitc "$source/tests/cross/run_on_aarch64.py" --with=--no-cache --sample 20
use_gpu
check --with='--device gpu' --sample 20
check --with='--device gpu' 'exported/*_ranged'
