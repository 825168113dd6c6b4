// An attribute that could change the result.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.negate %x {rounding = "up"} : tensor<2xf32>
  return %y : tensor<2xf32>
}
// OUT: error_attribute.mlir:4:3: error: `stablehlo.negate` has the attribute `rounding`, which xjitc does not know
// OUT:   %y = stablehlo.negate %x {rounding = "up"} : tensor<2xf32>
// OUT:   ^
