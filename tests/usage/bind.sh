# `--bind` replaces arguments by name or position, also inside tuples.
source "$(dirname "$0")/common.bash"

# safetensors FILE NAME: one f32[] of the value 2.
safetensors() {
  printf '\x80\0\0\0\0\0\0\0%-128s\0\0\0\x40' \
    "{\"$2\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[0,4]}}" > "$1"
}
cat > m.hlo <<'END'
HloModule m, input_output_alias={ {}: (2, {}) }
ENTRY e {
  layers_0___w__.1 = f32[] parameter(0)
  pair = (f32[], f32[]) parameter(1)
  x = f32[] parameter(2)
  a = f32[] get-tuple-element(pair), index=0
  b = f32[] get-tuple-element(pair), index=1
  scaled = f32[] multiply(x, layers_0___w__.1)
  ratio = f32[] divide(a, b)
  ROOT y = f32[] add(scaled, ratio)
}
END
array 10.npy 'f32[]' 10
tens=(--inputs 10.npy --inputs 10.npy --inputs 10.npy)
for case in layers.0.w=21 arr_0=21 pair.1=105 arr_1=100.19999 x=21; do
  safetensors w.safetensors "${case%=*}"
  prints "\\{${case#*=}" xjitc run m.hlo --bind w.safetensors "${tens[@]}"
done

safetensors w.safetensors arr_0
prints 'input_output_alias=.*\(1, ' xjitc ir m.hlo --stage parsed --bind w.safetensors
xjitc compile m.hlo --bind w.safetensors -o out --depfile m.d
lacks layers cat out/m.h
prints '^out/m.o: m.hlo w.safetensors$' cat m.d

safetensors w.safetensors bias
refuses '`bias` .* names no argument' xjitc check m.hlo --bind w.safetensors
array wide.npz 'f32[2]' '{1, 2}'
refuses 'does not have the shape' xjitc check m.hlo --bind wide.npz
