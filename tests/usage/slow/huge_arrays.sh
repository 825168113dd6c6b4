#!/usr/bin/env bash
# Each kind of kernel indexes correctly past element 2^31. The array takes 2.2 GB.

source "$(dirname "$0")/../common.bash"

# x[r, c] = (r + c + k) mod 256, for an argument k, so that nothing can be folded. A loop that
# updates it keeps it in memory. Element 2^31 is in row 32768.
program() {
  cat << END
HloModule huge
most { a = u8[] parameter(0) b = u8[] parameter(1) ROOT c = maximum(a, b) }
sum { a = s64[] parameter(0) b = s64[] parameter(1) ROOT c = add(a, b) }
bytes { a = u8[] parameter(0) b = u8[] parameter(1) ROOT c = add(a, b) }
test {
  state = (s32[], u8[33000,65536]) parameter(0)
  i = get-tuple-element(state), index=0
  ROOT continues = compare(i, s32[] constant(2)), direction=LT
}
step {
  state = (s32[], u8[33000,65536]) parameter(0)
  i = get-tuple-element(state), index=0
  x = get-tuple-element(state), index=1
  marked = dynamic-update-slice(x, u8[1,1] constant({{77}}), add(i, s32[] constant(32998)), i)
  ROOT results = tuple(add(i, s32[] constant(1)), marked)
}
ENTRY main {
  k = s32[] parameter(0)
  rows = s32[33000,65536] iota(), iota_dimension=0
  columns = s32[33000,65536] iota(), iota_dimension=1
  offset = s32[33000,65536] broadcast(k), dimensions={}
  start = u8[33000,65536] convert(add(add(rows, columns), offset))
  loop = while(tuple(k, start)), condition=test, body=step
  x = get-tuple-element(loop), index=1
  flat = u8[2162688000] reshape(x)
  far = add(s64[] convert(k), s64[] constant(2162622463))
  $1
}
END
}

# gives SHAPE VALUES INSTRUCTIONS
gives() {
  array want.npz "$1" "$2"
  program "$3" > huge.hlo
  prints '^ok' xjitc run huge.hlo --inputs k.npz --expect want.npz
}

array k.npz 's32[]' 1
gives 'u8[1,3]' '{{232, 77, 234}}' 'y = slice(x), slice={[32999:33000], [0:3]}'
gives 'u8[2]' '{232, 77}' 'y = u8[2] dynamic-slice(flat, far), dynamic_slice_sizes={2}'
gives 'u8[2]' '{77, 1}' 'at = s32[2,2] constant({{32999, 1}, {32768, 0}})
  y = u8[2] gather(x, at), offset_dims={}, collapsed_slice_dims={0,1}, start_index_map={0,1},
      index_vector_dim=1, slice_sizes={1,1}'
gives 'u8[3]' '{235, 77, 238}' 'at = s64[2] constant({2162622464, 2162622466})
  added = scatter(flat, at, u8[2] constant({3, 4})), update_window_dims={},
      inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=bytes
  y = u8[3] dynamic-slice(added, far), dynamic_slice_sizes={3}'
# Each row sums to 8355840, except that the last has 77 in place of 233.
gives 's64[]' 275742719844 'wide = s64[2162688000] convert(flat)
  y = reduce(wide, s64[] constant(0)), dimensions={0}, to_apply=sum'
gives 's64[2]' '{8355840, 8355684}' 'wide = s64[33000,65536] convert(x)
  sums = reduce(wide, s64[] constant(0)), dimensions={1}, to_apply=sum
  y = slice(sums), slice={[32998:33000]}'
gives 'u8[2]' '{77, 234}' 'turned = reverse(flat), dimensions={0}
  pairs = reduce-window(turned, u8[] constant(0)), window={size=1}, to_apply=most
  at = add(s64[] convert(k), s64[] constant(65532))
  part = u8[2] dynamic-slice(pairs, at), dynamic_slice_sizes={2}
  y = reverse(part), dimensions={0}'
