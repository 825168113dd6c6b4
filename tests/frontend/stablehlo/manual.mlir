// Each of two partitions sums its half, and both then share the total.
// RUN: xjitc run %s
sdy.mesh @mesh = <["i"=2]>
func.func @main() -> tensor<4xi32> {
  %x = stablehlo.iota dim = 0 : tensor<4xi32>
  %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"i", ?}p0]>] out_shardings=[<@mesh, [{"i"}]>] manual_axes={"i"} (%half: tensor<2xi32>) {
    %sum = "stablehlo.all_reduce"(%half) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids}> ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %c = stablehlo.add %a, %b : tensor<i32>
      stablehlo.return %c : tensor<i32>
    }) : (tensor<2xi32>) -> tensor<2xi32>
    sdy.return %sum : tensor<2xi32>
  } : (tensor<4xi32>) -> tensor<4xi32>
  return %y : tensor<4xi32>
}
// OUT: result = s32[4] {2, 4, 2, 4}
