// Weights after the module, as tools that start from PyTorch write them.
// RUN: xjitc run %s
func.func @forward() -> tensor<2xf32> {
  %w = stablehlo.constant dense_resource<weights> : tensor<2xf32>
  return %w : tensor<2xf32>
}
{-#
  dialect_resources: { builtin: { weights: "0x040000000000803F00000040" } }
#-}
// OUT: result = f32[2] {1, 2}
