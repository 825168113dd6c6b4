// A size that the module does not name goes by its argument and its place.
// RUN: xjitc ir %s --stage parsed --dim x.0=3
func.func @main(%x: tensor<?xf32> {tf.aliasing_output = 0 : i32} loc("x")) -> (tensor<?xf32> {jax.result_info = "['y']"}) {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %sizes = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %ramp = stablehlo.dynamic_iota %sizes, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  %y = chlo.broadcast_add %x, %ramp : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32> loc(#add)
  return %y : tensor<?xf32>
}
#add = loc("jit(f)/add"(callsite("f"("model.py":3:9 to :14) at "<module>"("model.py":7:0))))
// OUT: HloModule module, input_output_alias={{}: (0, {}, may-alias)}, frontend_attributes={xjitc.argument.0="x",xjitc.result.0="result[\'y\']",xjitc.size.x.0="3"}
// OUT:
// OUT: FileNames
// OUT: 1 "model.py"
// OUT:
// OUT: FunctionNames
// OUT: 1 "<module>"
// OUT: 2 "f"
// OUT:
// OUT: FileLocations
// OUT: 1 {file_name_id=1 function_name_id=1 line=7 end_line=0 column=0 end_column=0}
// OUT: 2 {file_name_id=1 function_name_id=2 line=3 end_line=0 column=9 end_column=0}
// OUT:
// OUT: StackFrames
// OUT: 1 {file_location_id=1 parent_frame_id=1}
// OUT: 2 {file_location_id=2 parent_frame_id=2}
// OUT:
// OUT: ENTRY main {
// OUT:   x = f32[3] parameter(0)
// OUT:   dynamic_iota.3 = f32[3] iota(), iota_dimension=0
// OUT:   broadcast_add.4 = f32[3] broadcast(x), dimensions={0}, metadata={op_name="jit(f)/add" stack_frame_id=2}
// OUT:   broadcast_add.4.1 = f32[3] broadcast(dynamic_iota.3), dimensions={0}, metadata={op_name="jit(f)/add" stack_frame_id=2}
// OUT:   ROOT broadcast_add.4.2 = f32[3] add(broadcast_add.4, broadcast_add.4.1), metadata={op_name="jit(f)/add" stack_frame_id=2}
// OUT: }
