# The cache serves only the same program under the same options, and survives damage.
source "$(dirname "$0")/common.bash"

compile=(xjitc compile --time-passes -o out)
misses() { prints ' llvm$' "${compile[@]}" "$@"; }
hits() { lacks ' llvm$' "${compile[@]}" "$@"; }

misses model.hlo
cp -r out first
hits model.hlo
diff -r out first
lacks ' llvm$' xjitc run model.hlo --time-passes --inputs model.in.npz --expect model.want.npz
misses model.hlo --no-cache
prints 'entries: 1$' xjitc cache info

entry=$(echo cache/*)
for damage in 'truncate -s 0' 'truncate -s -1' 'truncate -s -16' 'truncate -s 1000' 'sed -i s/model/nodel/'; do
  $damage "$entry"
  misses model.hlo
  diff -r out first
done

misses model.hlo --threads 3
misses model.hlo --visible-devices 4
misses model.hlo --name other
sed 's/constant(0)/constant(1)/' model.hlo > changed.hlo
misses changed.hlo --name model

# Builds at the same time agree.
xjitc cache clear
for i in 1 2 3 4; do xjitc compile model.hlo -o parallel$i & jobs[i]=$!; done
for i in 1 2 3 4; do wait "${jobs[i]}"; done
diff -r parallel1 parallel4
hits model.hlo

# It keeps to its bound and to its own files, and a folder that it cannot write is no error.
touch cache/notes.txt
XJITC_CACHE_MAX_MIB=0 misses model.hlo --threads 2
prints '^notes.txt$' echo "$(ls -A cache)"
prints 'entries: 0$' xjitc cache info
XJITC_CACHE_DIR=main.c/cache misses model.hlo
XJITC_CACHE_DIR='' XDG_CACHE_HOME=$scratch/xdg prints "$scratch/xdg/xjitc" xjitc cache info

# A lazy run compiles only what is large.
lacks ' llvm$' xjitc run model.hlo --lazy --time-passes --inputs model.in.npz --expect model.want.npz
echo 'HloModule m ENTRY e { ROOT i = s32[2000000] iota(), iota_dimension=0 }' > large.hlo
prints ' llvm$' xjitc run large.hlo --lazy --time-passes
