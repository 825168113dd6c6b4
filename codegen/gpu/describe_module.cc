#include "codegen/gpu/describe_module.h"

#include <span>

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace xjitc::gpu {
namespace {

// Every field of the runtime's structs is a pointer or a 64-bit integer.
using Words = std::vector<llvm::Constant*>;

class Describer {
 public:
  Describer(Emitter& emitter, absl::FunctionRef<Pointer(const Literal&)> data)
      : emitter_(emitter), data_(data) {}

  llvm::Constant* Number(int64_t number) { return emitter_.ir().getInt64(number); }

  llvm::Constant* Bytes(std::vector<std::byte> bytes) {
    Shape shape = Shape::Array(kU8, {std::ssize(bytes)});
    return llvm::cast<llvm::Constant>(data_(Literal(shape, std::move(bytes))).raw());
  }

  template <typename T>
  llvm::Constant* Array(std::span<const T> values) {
    std::span<const std::byte> bytes = std::as_bytes(values);
    return Bytes({bytes.begin(), bytes.end()});
  }

  llvm::Constant* Text(const std::string& text) {
    return Array<char>({text.c_str(), text.size() + 1});
  }

  llvm::GlobalVariable* Structs(const Words& words) {
    llvm::Constant* value = llvm::ConstantStruct::getAnon(emitter_.ir().getContext(), words);
    return new llvm::GlobalVariable(emitter_.module(), value->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, value, "description");
  }

 private:
  Emitter& emitter_;
  absl::FunctionRef<Pointer(const Literal&)> data_;
};

// Those of the arguments, and then of the results.
Dims BufferSizes(const BufferPlan& plan) {
  Dims sizes;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.kind == Buffer::Kind::kArgument || buffer.kind == Buffer::Kind::kResult)
      sizes.push_back(buffer.size_bytes);
  }
  return sizes;
}

}  // namespace

void DescribeModule(const DeviceSetup& setup, ModuleContents contents,
                    absl::FunctionRef<Pointer(const Literal&)> data) {
  Describer d(setup.emitter, data);
  Words images;
  for (const Image& image : contents.images) {
    Words ptx;
    for (const std::string& text : image.ptx) ptx.push_back(d.Text(text));
    Words texts;
    Words cubins;
    for (const Variant& variant : contents.variants) {
      const std::string& cubin = image.cubins[cubins.size()];
      texts.push_back(ptx[variant.generation]);
      cubins.push_back(cubin.empty() ? d.Number(0) : d.Array<char>(cubin));
    }
    images.insert(images.end(), {d.Structs(texts), d.Structs(cubins)});
  }
  Words kernels;
  for (const GpuCode::Function& function : contents.functions) {
    Dims shared_bytes;
    for (const Variant& variant : contents.variants)
      shared_bytes.push_back(function.shared_bytes[variant.generation]);
    kernels.insert(kernels.end(),
                   {d.Text(function.name), d.Number(function.image), d.Number(function.block_count),
                    d.Number(function.parameter_count), d.Array<int64_t>(shared_bytes)});
  }
  std::vector<xjitc_gpu_variant> variants;
  for (const Variant& variant : contents.variants)
    variants.push_back({variant.architecture, variant.is_only_hopper});
  int64_t constant_bytes = std::ssize(contents.constants);
  llvm::GlobalVariable* description = d.Structs({
      d.Array<xjitc_gpu_variant>(variants),
      d.Number(std::ssize(variants)),
      d.Structs(images),
      d.Number(std::ssize(contents.images)),
      d.Structs(kernels),
      d.Number(std::ssize(contents.functions)),
      d.Array<xjitc_gpu_product>(contents.products),
      d.Number(std::ssize(contents.products)),
      d.Bytes(std::move(contents.constants)),
      d.Number(constant_bytes),
      d.Array<int64_t>(BufferSizes(setup.plan)),
  });
  description->setName(setup.emitted.entry_symbol + "_gpu");
  description->setLinkage(llvm::GlobalValue::ExternalLinkage);
  description->setVisibility(llvm::GlobalValue::HiddenVisibility);
}

}  // namespace xjitc::gpu
