// An operation of a later release.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = "stablehlo.gelu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
// OUT: error_operation.mlir:4:3: error: `stablehlo.gelu` is no operation that xjitc knows
// OUT:   %y = "stablehlo.gelu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
// OUT:   ^
