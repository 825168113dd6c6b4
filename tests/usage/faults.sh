# A failure says why, leaves earlier outputs whole, and leaves no new file.
source "$(dirname "$0")/common.bash"

for kind in objects shared; do xjitc compile model.hlo --emit $kind -o out; done
xjitc run model.hlo --inputs model.in.npz --outputs out/results.npz
cp -r out before
replace=(xjitc compile wide.hlo --name model)

with_file_limit() (ulimit -f "$1" && "${@:2}" 2>&1 | cat)
refuses 'cannot write it' with_file_limit 16 "${replace[@]}" -o out
refuses 'cannot write it' with_file_limit 16 "${replace[@]}" -o new/folder
refuses 'cannot write it' with_file_limit 0 xjitc run model.hlo --inputs model.in.npz --outputs out/results.npz
refuses 'not a folder' "${replace[@]}" -o main.c/out
refuses 'cannot write it' "${replace[@]}" -o out --depfile missing/model.d
refuses 'standard output' bash -c 'xjitc plan model.hlo > /dev/full'
refuses 'cannot be started' env XJITC_LINKER=no-such-linker "${replace[@]}" --emit shared -o out
refuses 'linker `false` failed' env XJITC_LINKER=false "${replace[@]}" --emit shared -o out
mkdir -p toolkit/bin
CUDA_HOME=toolkit refuses 'install the toolkit' "${replace[@]}" --device gpu -o out
ln -s "$(type -P false)" toolkit/bin/ptxas
CUDA_HOME=toolkit refuses 'ptxas cannot compile' "${replace[@]}" --device gpu -o out
echo 'HloModule broken' > broken.hlo
refuses 'broken.hlo:' xjitc compile broken.hlo --name model -o out
diff -r out before
[[ ! -e new ]]

ln -s real.txt link.txt
touch real.txt
xjitc ir model.hlo --stage parsed -o link.txt
[[ -L link.txt && -s real.txt ]]

if ((EUID != 0)); then
  chmod a-w out
  refuses 'cannot write it' "${replace[@]}" -o out
  chmod u+w out
fi

# This linker kills the compiler that started it, with some of the new files already written.
printf '#!/bin/sh\nkill -$SIGNAL $PPID\n' > killer
chmod +x killer
SIGNAL=TERM XJITC_LINKER=./killer exits 143 '' "${replace[@]}" --emit shared -o out
diff -r out before
SIGNAL=KILL XJITC_LINKER=./killer exits 137 '' "${replace[@]}" --emit shared -o out
diff -r out before --exclude '.xjitc-*.tmp'
