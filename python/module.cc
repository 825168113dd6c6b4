// `xjitc._native`: loads a compiled library, and calls it on arrays without copying them.

#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime_stub/xjitc.h"

namespace nb = nanobind;

namespace xjitc {
namespace {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Code = nb::dlpack::dtype_code;

// How the two protocols name an element type.
struct TypeName {
  int32_t type;
  Code code;
  const char* formats;  // Any one of these letters.
};

constexpr TypeName kTypeNames[] = {{XJITC_PRED, Code::Bool, "?"},  {XJITC_S8, Code::Int, "b"},
                                   {XJITC_S16, Code::Int, "h"},    {XJITC_S32, Code::Int, "i"},
                                   {XJITC_S64, Code::Int, "lq"},   {XJITC_U8, Code::UInt, "B"},
                                   {XJITC_U16, Code::UInt, "H"},   {XJITC_U32, Code::UInt, "I"},
                                   {XJITC_U64, Code::UInt, "LQ"},  {XJITC_F16, Code::Float, "e"},
                                   {XJITC_F32, Code::Float, "f"},  {XJITC_F64, Code::Float, "d"},
                                   {XJITC_BF16, Code::Bfloat, ""}, {XJITC_C64, Code::Complex, ""},
                                   {XJITC_C128, Code::Complex, ""}};

const TypeName* NameOf(int32_t type) {
  const TypeName* name = std::ranges::find(kTypeNames, type, &TypeName::type);
  return name != std::end(kTypeNames) ? name : nullptr;
}

template <typename Array>
nb::tuple ShapeOf(const Array& array) {
  return nb::tuple(nb::cast(std::vector(array.dims, array.dims + array.rank)));
}

// Keeps the memory of an array for the time of a call.
class Loan {
 public:
  Loan() = default;
  Loan(const Loan&) = delete;
  ~Loan() { PyBuffer_Release(&buffer_); }

  void* data() const {
    return tensor_.is_valid() ? const_cast<void*>(tensor_.data()) : buffer_.buf;
  }

  // Only what has exactly the type and the shape that are wanted, in row-major order.
  bool TakeExactly(nb::handle value, const xjitc_array& wanted) {
    const TypeName* name = NameOf(wanted.type);
    return name != nullptr &&
           (TakeBuffer(value, wanted, *name) || TakeTensor(value, wanted, *name));
  }

  void TakeBytes(nb::handle value, int flags) {
    PyBuffer_Release(&buffer_);
    tensor_ = {};
    if (PyObject_GetBuffer(value.ptr(), &buffer_, flags) != 0) throw nb::python_error();
  }

  void TakeBytes(nb::handle value, const xjitc_array& wanted, int flags) {
    TakeBytes(value, flags);
    if (buffer_.len != wanted.size_bytes)
      throw Error(std::string(wanted.name) + " has the wrong size");
  }

 private:
  bool IsAligned(size_t element_bytes) const {
    return reinterpret_cast<uintptr_t>(data()) % element_bytes == 0;
  }

  bool TakeBuffer(nb::handle value, const xjitc_array& wanted, const TypeName& name) {
    if (*name.formats == '\0' || PyObject_CheckBuffer(value.ptr()) == 0) return false;
    if (PyObject_GetBuffer(value.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
      return false;
    }
    const char* format = buffer_.format + std::strspn(buffer_.format, "@=<");
    return std::strlen(format) == 1 && std::strchr(name.formats, *format) != nullptr &&
           buffer_.len == wanted.size_bytes &&
           std::ranges::equal(std::span(buffer_.shape, buffer_.ndim),
                              std::span(wanted.dims, wanted.rank)) &&
           IsAligned(buffer_.itemsize);
  }

  bool TakeTensor(nb::handle value, const xjitc_array& wanted, const TypeName& name) {
    return buffer_.obj == nullptr && nb::try_cast(value, tensor_, /*convert=*/false) &&
           tensor_.is_valid() && tensor_.dtype().code == static_cast<uint8_t>(name.code) &&
           tensor_.nbytes() == wanted.size_bytes &&
           std::ranges::equal(std::span(tensor_.shape_ptr(), tensor_.ndim()),
                              std::span(wanted.dims, wanted.rank)) &&
           IsAligned(tensor_.itemsize());
  }

  Py_buffer buffer_ = {};
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> tensor_;
};

// Calls `function(inputs, outputs)`, each a list of (bytes, type, shape).
int CallPython(const xjitc_call* call) {
  nb::gil_scoped_acquire lock;
  auto describe = [](const xjitc_buffer* arrays, size_t count, int access) {
    nb::list list;
    for (const xjitc_buffer& array : std::span(arrays, count)) {
      static char nothing;
      char* data = array.size_bytes > 0 ? static_cast<char*>(array.data) : &nothing;
      list.append(nb::make_tuple(nb::steal(PyMemoryView_FromMemory(data, array.size_bytes, access)),
                                 array.type, ShapeOf(array)));
    }
    return list;
  };
  try {
    nb::handle(static_cast<PyObject*>(call->user_data))(
        describe(call->inputs, call->input_count, PyBUF_READ),
        describe(call->outputs, call->output_count, PyBUF_WRITE));
    return 0;
  } catch (const nb::python_error& error) {
    std::snprintf(call->error, call->error_capacity, "%s", nb::repr(error.value()).c_str());
    return 1;
  }
}

class Library {
 public:
  Library(const std::string& path, const std::string& symbol, int32_t threads, uint64_t seed,
          nb::dict callbacks, std::string weights)
      : handle_(dlopen(path.c_str(), RTLD_NOW), dlclose),
        functions_(std::move(callbacks)),
        threads_(threads),
        seed_(seed),
        weights_(std::move(weights)) {
    if (!handle_) throw Error(dlerror());
    program_ = Find<const xjitc_program>(symbol.c_str());
    run_ = Find<decltype(xjitc_run_with)>("xjitc_run_with");
    destroy_ = Find<decltype(xjitc_destroy)>("xjitc_destroy");
    for (auto [list, name] :
         {std::pair(&arguments_, "xjitc_argument"), {&results_, "xjitc_result"}}) {
      while (const xjitc_array* array =
                 Find<decltype(xjitc_argument)>(name)(program_, list->size()))
        list->push_back(array);
    }
    // Libraries from before there were ranged sizes lack the function.
    auto* size =
        reinterpret_cast<decltype(xjitc_ranged_size)*>(dlsym(handle_.get(), "xjitc_ranged_size"));
    while (const xjitc_size* range = size != nullptr ? size(program_, sizes_.size()) : nullptr)
      sizes_.push_back(range);
    idle_.push_back(Create());
  }
  Library(const Library&) = delete;
  ~Library() { std::ranges::for_each(idle_, destroy_); }

  nb::list Arguments() const { return Describe(arguments_); }
  nb::list Results() const { return Describe(results_); }
  nb::list Sizes() const {
    nb::list list;
    for (const xjitc_size* size : sizes_)
      list.append(nb::make_tuple(size->name, size->low, size->high));
    return list;
  }

  // From the shape of each argument, which must have the right rank: the sizes, and the shape of
  // each result.
  nb::tuple InferSizes(const std::vector<std::vector<int64_t>>& shapes) const {
    std::vector<const int64_t*> given;
    for (const std::vector<int64_t>& shape : shapes) given.push_back(shape.data());
    std::vector<int64_t> sizes(sizes_.size());
    std::vector<std::vector<int64_t>> results;
    std::vector<int64_t*> rooms;
    for (const xjitc_array* result : results_)
      rooms.push_back(results.emplace_back(result->rank).data());
    if (Find<decltype(xjitc_infer_sizes)>("xjitc_infer_sizes")(program_, given.data(), sizes.data(),
                                                               rooms.data()) != 0)
      throw LastError();
    return nb::make_tuple(sizes, results);
  }

  // For arrays that are known to fit at these sizes.
  void CallInto(const nb::list& arguments, const nb::list& results,
                const std::vector<int64_t>& sizes) {
    std::vector<Loan> loans(arguments_.size() + results_.size());
    for (size_t i = 0; i < arguments_.size(); ++i) loans[i].TakeBytes(arguments[i], PyBUF_SIMPLE);
    for (size_t i = 0; i < results_.size(); ++i)
      loans[arguments_.size() + i].TakeBytes(results[i], PyBUF_WRITABLE);
    xjitc_run_options options = {
        .size = sizeof(options), .sizes = sizes.data(), .size_count = sizes.size()};
    Run(loans, &options);
  }

  // `convert(i, value)` makes an array of what does not fit argument i as it is. Each of `makers`
  // gives an empty result.
  nb::list Call(const nb::list& values, nb::handle convert, const nb::list& makers) {
    if (values.size() != arguments_.size() || makers.size() != results_.size())
      throw Error("wrong number of arrays");
    std::vector<Loan> loans(arguments_.size() + results_.size());
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!loans[i].TakeExactly(values[i], *arguments_[i]))
        loans[i].TakeBytes(convert(i, values[i]), *arguments_[i], PyBUF_SIMPLE);
    }
    nb::list results;
    for (size_t i = 0; i < results_.size(); ++i) {
      results.append(makers[i]());
      loans[arguments_.size() + i].TakeBytes(results[i], *results_[i], PyBUF_WRITABLE);
    }
    Run(loans, nullptr);
    return results;
  }

 private:
  template <typename T>
  T* Find(const char* name) const {
    void* symbol = dlsym(handle_.get(), name);
    if (symbol == nullptr) throw Error(std::string("the library has no `") + name + "`");
    return reinterpret_cast<T*>(symbol);
  }

  Error LastError() const { return Error(Find<decltype(xjitc_last_error)>("xjitc_last_error")()); }

  static nb::list Describe(const std::vector<const xjitc_array*>& arrays) {
    nb::list list;
    for (const xjitc_array* array : arrays)
      list.append(nb::make_tuple(array->name, array->type, ShapeOf(*array), array->alias));
    return list;
  }

  xjitc_instance* Create() {
    std::vector<xjitc_callback> callbacks;
    for (auto [name, function] : functions_)
      callbacks.push_back({nb::cast<const char*>(name), CallPython, function.ptr()});
    xjitc_options options = {.size = sizeof(options),
                             .threads = threads_,
                             .callbacks = callbacks.data(),
                             .callback_count = callbacks.size(),
                             .seed = seed_,
                             .weights_path = weights_.c_str()};
    xjitc_instance* instance = nullptr;
    if (Find<decltype(xjitc_create)>("xjitc_create")(program_, &options, &instance) != 0)
      throw LastError();
    return instance;
  }

  // An instance serves one call at a time, so threads that call together each get their own.
  void Run(const std::vector<Loan>& loans, const xjitc_run_options* options) {
    std::vector<void*> pointers(loans.size());
    std::ranges::transform(loans, pointers.begin(), &Loan::data);
    if (idle_.empty()) idle_.push_back(Create());
    xjitc_instance* instance = idle_.back();
    idle_.pop_back();
    int status = 0;
    {
      nb::gil_scoped_release unlock;
      status = run_(instance, pointers.data(), pointers.data() + arguments_.size(), options);
    }
    idle_.push_back(instance);
    if (status != 0) throw LastError();
  }

  std::unique_ptr<void, int (*)(void*)> handle_;
  nb::dict functions_;
  int32_t threads_;
  uint64_t seed_;
  std::string weights_;  // The path of a file, which only some programs open.
  const xjitc_program* program_;
  decltype(xjitc_run_with)* run_;
  decltype(xjitc_destroy)* destroy_;
  std::vector<const xjitc_array*> arguments_;
  std::vector<const xjitc_array*> results_;
  std::vector<const xjitc_size*> sizes_;
  std::vector<xjitc_instance*> idle_;  // Guarded by the GIL.
};

}  // namespace
}  // namespace xjitc

NB_MODULE(_native, module) {
  using xjitc::Library;
  nb::exception<xjitc::Error>(module, "Error", PyExc_RuntimeError);
  nb::class_<Library>(module, "Library")
      .def(nb::init<const std::string&, const std::string&, int32_t, uint64_t, nb::dict,
                    std::string>())
      .def("arguments", &Library::Arguments)
      .def("results", &Library::Results)
      .def("sizes", &Library::Sizes)
      .def("infer_sizes", &Library::InferSizes)
      .def("call", &Library::Call)
      .def("call_into", &Library::CallInto);
}
