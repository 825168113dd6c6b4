// A constant that the printer left out.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.constant dense_resource<__elided__> : tensor<2xf32>
  return %y : tensor<2xf32>
}
// OUT: error_left_out.mlir:4:3: error: `stablehlo.constant` has an array whose values the file leaves out
// OUT:   %y = stablehlo.constant dense_resource<__elided__> : tensor<2xf32>
// OUT:   ^
