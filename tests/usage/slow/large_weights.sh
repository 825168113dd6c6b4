# The compiler never holds all the weights in memory.
source "$(dirname "$0")/../common.bash"

needs /usr/bin/time
count=32 size=$((2048 * 2048 * 4)) header=''
{
  echo 'ENTRY e { x0 = f32[1,2048] parameter(0)'
  for ((i = 0; i < count; ++i)); do
    header+=",\"w$i\":{\"dtype\":\"F32\",\"shape\":[2048,2048],\"data_offsets\":[$((i * size)),$(((i + 1) * size))]}"
    echo "w$i = f32[2048,2048] parameter($((i + 1)))"
    echo "x$((i + 1)) = f32[1,2048] dot(x$i, w$i), lhs_contracting_dims={1}, rhs_contracting_dims={0}"
  done
  echo '}'
} > large.hlo
printf '\0\20\0\0\0\0\0\0%-4096s' "{${header#,}}" > large.safetensors
truncate --size +$((count * size)) large.safetensors

/usr/bin/time -o peak -f %M xjitc compile large.hlo --weights large.safetensors -o out
(($(< peak) * 1024 < count * size / 2))
