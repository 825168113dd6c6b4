# The Bazel example builds offline, with Debian's packages for what Bazel would download.
source "$(dirname "$0")/../common.bash"

needs bazel
use_installed
cp "$source"/examples/build_rules/{WORKSPACE,BUILD.bazel} .

# Debian's rules_cc is too new for its Bazel, so these macros forward to the native rules.
mkdir -p rules_cc/cc
touch rules_cc/{WORKSPACE,cc/BUILD}
for rule in cc_binary cc_import cc_library cc_proto_library cc_test cc_toolchain cc_toolchain_suite; do
  printf 'def %s(**kwargs):\n    native.%s(**kwargs)\n' $rule $rule
done > rules_cc/cc/defs.bzl
# Every test depends on the tool for coverage reports, but only `bazel coverage` runs it.
mkdir coverage
touch coverage/WORKSPACE
for tool in coverage_report_generator lcov_merger; do
  echo "filegroup(name = '$tool', visibility = ['//visibility:public'])"
done > coverage/BUILD

cat > .bazelrc <<END
startup --batch --output_user_root=$scratch/root
common --override_repository=rules_xjitc=$prefix/share/xjitc/rules/bazel
common --experimental_repository_disable_download
common --override_repository=remote_coverage_tools=$scratch/coverage
common --override_repository=rules_cc=$scratch/rules_cc
common --override_repository=platforms=/usr/share/bazel/tools/platforms
common --override_repository=rules_java=/usr/share/bazel/rules/java
common --override_repository=bazel_skylib=/usr/share/bazel/tools/skylib
END
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT

net_files
cat >> BUILD.bazel <<'END'
xjitc_library(
    name = "net",
    entries = {"project": "project.mlir", "advance": "advance.hlo"},
    weights = ["w1.safetensors"],
    dims = {"x.0": "1..40"},
)
cc_test(name = "entries", srcs = ["entries.c"], deps = [":net"], args = ["net.xjitc/net.weights", "1"])
xjitc_golden_test(
    name = "call",
    library = ":net",
    call = "advance",
    inputs = ["net.advance.in.npz"],
    expect = "net.advance.want.npz",
)
END

prints '3 tests pass' bazel test :predict :golden :entries :call
runs_model bazel-bin/predict
prints '1 process: 1 internal' bazel build :predict
