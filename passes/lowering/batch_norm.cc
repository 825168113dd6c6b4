#include "passes/lowering/batch_norm.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

class BatchNorm {
 public:
  BatchNorm(const BatchNormAttrs& attrs, const Dims& dims)
      : attrs_(attrs), dims_(dims), batch_(Complement({attrs.feature_index}, std::ssize(dims))) {}

  Tensors Inference(Tensor x, Tensor scale, Tensor offset, Tensor mean, Tensor variance) const {
    Tensor gain = Spread(scale * InverseDeviation(variance));
    Tensor scaled = (x - Spread(mean)) * gain;
    return {scaled + Spread(offset)};
  }

  Tensors Training(Tensor x, Tensor scale, Tensor offset) const {
    Tensor mean = Sum(x) / count();
    Tensor centered = x - Spread(mean);
    Tensor variance = Sum(centered * centered) / count();
    return {Inference(x, scale, offset, mean, variance)[0], mean, variance};
  }

  Tensors Grad(Tensor x, Tensor scale, Tensor mean, Tensor variance, Tensor grad) const {
    Tensor inverse = InverseDeviation(variance);
    Tensor centered = x - Spread(mean);
    Tensor grad_offset = Sum(grad);
    Tensor grad_scale = Sum(grad * centered) * inverse;
    Tensor through_mean = Spread(grad_offset / count());
    Tensor through_variance = centered * Spread(grad_scale * inverse / count());
    Tensor total = grad - through_mean - through_variance;
    return {total * Spread(scale * inverse), grad_scale, grad_offset};
  }

 private:
  int64_t count() const { return Product(Pick(dims_, batch_)); }
  Tensor Sum(Tensor x) const { return Reduce(kAdd, x, batch_); }
  Tensor Spread(Tensor x) const { return Broadcast(x, dims_, {attrs_.feature_index}); }
  Tensor InverseDeviation(Tensor variance) const {
    return Unary(kRsqrt, variance + double{attrs_.epsilon});
  }

  BatchNormAttrs attrs_;
  Dims dims_;
  Dims batch_;  // All dimensions but the feature's.
};

}  // namespace

Tensor DecomposeBatchNorm(Tensor op) {
  Tensors x = op.operands();
  ElementType type = x[0].type();
  for (Tensor& operand : x) operand = Convert(operand, IsNarrow(type) ? kF32 : type);
  BatchNorm norm(op.attrs<BatchNormAttrs>(), x[0].dims());
  Tensors results = op.opcode() == kBatchNormTraining ? norm.Training(x[0], x[1], x[2])
                    : op.opcode() == kBatchNormGrad ? norm.Grad(x[0], x[1], x[2], x[3], x[4])
                                                    : norm.Inference(x[0], x[1], x[2], x[3], x[4]);
  for (Tensor& result : results) result = Convert(result, type);
  return Pack(results);
}

}  // namespace xjitc
