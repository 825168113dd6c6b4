// A result that is not as declared, with the line of Python.
// RUN: xjitc check %s
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.reverse %x, dims = [0] : (tensor<2xf32>) -> tensor<3xf32> loc("model.py":4:2)
  return %y : tensor<2xf32>
}
// OUT: error_shape.mlir:4:3: error: `stablehlo.reverse` is declared as f32[3], but gives f32[2]
// OUT:   %y = stablehlo.reverse %x, dims = [0] : (tensor<2xf32>) -> tensor<3xf32> loc("model.py":4:2)
// OUT:   ^
// OUT: model.py:4: note: this line made `stablehlo.reverse`
