# `run --expect` passes what is within tolerance, and says where the rest is worst.
source "$(dirname "$0")/common.bash"

# judged STATUS PATTERN SHAPE GOT WANT [FLAG...]
judged() {
  echo "HloModule m ENTRY e { ROOT y = $3 constant($4) }" > got.hlo
  array want.npz "$3" "$5"
  exits "$1" "$2" xjitc run got.hlo --interpret --expect want.npz "${@:6}"
}
judged 0 '^ok' 'f32[4]' '{1, nan, inf, 1e-7}' '{1.00001, nan, inf, 0}'
judged 1 'y \(f32\[2,2\]\): 2 of 4 values differ; the worst, at \[1,0\], is 3 but should be 4' \
  'f32[2,2]' '{{1, 2}, {3, 4}}' '{{1, 2.25}, {4, 4}}'
judged 1 'at \[1\]' 'f32[2]' '{1e9, 1}' '{1e9, 1.5}'
judged 1 'is nan but should be 1' 'f32[]' nan 1
judged 1 'should be inf' 'f32[]' 3e38 inf --rtol 10
judged 1 '1 of 1' 'f64[]' 1 1.000001
judged 0 '^ok' 'bf16[]' 1 1.0078125
judged 1 'is 9007199254740993 but' 's64[]' 9007199254740993 9007199254740992
judged 1 'is \(1, 2\) but should be \(1, 3\)' 'c64[]' '(1, 2)' '(1, 3)'
judged 0 '^ok' 'f32[]' 1 1.05 --rtol 0.1
judged 0 '^ok' 'f32[]' 0 0.05 --atol 0.1
judged 0 '^ok' 'f32[]' 1.00000024 1 --ulp 2
judged 1 differ 'f32[]' 1.00000024 1 --ulp 1
judged 1 differ 'f32[]' 1.00000012 1 --rtol 0 --atol 0

prints 'y \(f32\[\]\): all match \(rtol 0.0001, atol 0.0001\)' xjitc run got.hlo --interpret --expect want.npz
judged 1 'rtol 0.5, atol 0.25' 'f32[]' 1 9 --rtol 0.5 --atol 0.25
judged 0 '"atol": 0.25' 'f32[]' 1 1 --atol 0.25 --json

# What fills masked places does not set the tolerance of the others, however it got there.
for fill in '-1e9, -1e9, -1e9' '-10001, -9998, -10003' '-100, -100, -100' '-1e9, -2e9, -3e9'; do
  judged 1 'at \[0\]' 'f32[4]' "{-2.499, $fill}" "{-2.4979, $fill}"
  judged 0 '^ok' 'f32[4]' "{-2.498, $fill}" "{-2.4979, $fill}"
done
judged 1 'at \[0\]' 'f32[3]' '{0.01, -1e9, -1e9}' '{0, -1e9, -1e9}'
# A sum that cancels still has the tolerance of its neighbours.
judged 0 '^ok' 'f32[4]' '{-1e-7, 1, 1, 1}' '{1e-8, 1, 1, 1}'
judged 0 '^ok' 'f32[4]' '{-1e-3, 2000, 3000, 4000}' '{1e-3, 2000, 3000, 4000}'
# Only the types that may flush let zero stand for a subnormal value.
judged 1 '2 of 2' 'f16[2]' '{0, 0}' '{5e-5, 1e-6}'
judged 0 '^ok' 'f16[]' 1.07e-6 1.01e-6
judged 0 '^ok' 'f32[]' 0 1e-39

judged 1 '"passed": false' 'f32[]' 1 2 --json --junit report.xml --outputs results.npz
prints 'tests="1" failures="1"' cat report.xml
[[ ! -e results.npz ]]
xjitc run got.hlo --expect want.npz --update
prints '"passed": true' xjitc run got.hlo --expect want.npz --json
prints '^ok.*interpreter' xjitc run model.hlo --compare-interpreter

# Arguments come in any format, and the wrong ones are answered with the right signature.
array x.npy 'f32[3]' '{1, 2, 3}'
array w.safetensors 'f32[3,2]' '{{1, 0}, {0, 1}, {0, 0}}'
prints '^ok' xjitc run model.hlo --inputs x.npy --inputs w.safetensors --expect model.want.npz
refuses 'x f32\[3\], weights f32\[3,2\]' xjitc run model.hlo --inputs x.npy
refuses 'f32\[2\]' xjitc run model.hlo --inputs model.in.npz --expect x.npy

# No failure leaves the report of an earlier pass, and none replaces a file that is no report.
check=(xjitc run model.hlo --interpret --inputs model.in.npz)
for mistake in '--expect x.npy' '--expect missing.npz' '--expect model.want.npz --outputs no/folder' \
  '--expect model.want.npz --outputs model.hlo' --bogus '--expect model.want.npz --rtol -1' ''; do
  prints '^ok' "${check[@]}" --expect model.want.npz --junit report.xml
  exits '[12]' error "${check[@]}" $mistake --junit report.xml
  prints 'errors="1"' cat report.xml
done
exits 2 bogus "${check[@]}" --bogus --junit main.c
cmp main.c "$source/examples/build_rules/main.c"
