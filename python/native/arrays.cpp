#include "arrays.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "dlpack.hpp"

namespace gyre::python {
namespace {

dlpack::Scalar scalar_of(Type type) {
  const std::uint8_t code = type == Type::Bool   ? dlpack::bool_code
                            : type == Type::BF16 ? dlpack::bfloat_code
                            : type.is_float()    ? dlpack::float_code
                            : type.is_signed()   ? dlpack::int_code
                                                 : dlpack::uint_code;
  return {code, static_cast<std::uint8_t>(8 * type.size())};
}

Element element_of(dlpack::Scalar scalar) {
  for (int kind = Type::Bool; kind <= Type::F64; ++kind) {
    const Type type = static_cast<Type::Kind>(kind);
    if (scalar_of(type) == scalar) return Element::of(type);
  }
  return {};
}

void check_python(int status) {
  if (status != 0) throw nb::python_error();
}

template <class Managed>
Array adopt(Managed* managed) {
  Array array{.owner = {managed, [](Managed* held) {
                          if (held->deleter != nullptr) held->deleter(held);
                        }}};
  array.span.is_writable = true;
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    if (managed->version.major != 1)
      throw Error(ErrorKind::Argument, "the array speaks a later version of DLPack", "upgrade Gyre");
    array.span.is_writable = (managed->flags & (dlpack::read_only | dlpack::is_copied)) == 0;
  }
  const dlpack::Tensor& tensor = managed->tensor;
  if (tensor.device_type == dlpack::cuda || tensor.device_type == dlpack::cuda_managed) {
    array.gpu = tensor.device_id;
  } else if (tensor.device_type != dlpack::cpu && tensor.device_type != dlpack::cuda_host) {
    throw Error(ErrorKind::Argument, "the array is neither in host memory nor on a CUDA device",
                "move it to one of them");
  }
  array.shape.extents.assign(tensor.shape, tensor.shape + tensor.dimensions);
  std::int64_t count = 1;
  for (int axis = tensor.dimensions; axis-- > 0; count *= tensor.shape[axis]) {
    if (tensor.strides != nullptr && tensor.shape[axis] != 1 && tensor.strides[axis] != count)
      array.is_contiguous = false;
  }
  array.is_contiguous = array.is_contiguous || count == 0;
  if (count != 0 && tensor.data == nullptr)
    throw Error(ErrorKind::Argument, "the array has a shape but no memory", "pass one that holds its own elements");
  if (!array.is_contiguous) array.shape.strides.assign(tensor.strides, tensor.strides + tensor.dimensions);
  array.span.element = element_of(tensor.scalar);
  if (count != 0) array.cover(static_cast<char*>(tensor.data) + tensor.byte_offset);
  return array;
}

template <class Managed>
Array take(nb::handle capsule) {
  void* const managed = PyCapsule_GetPointer(capsule.ptr(), Managed::name);
  check_python(managed == nullptr ? -1 : PyCapsule_SetName(capsule.ptr(), Managed::used_name));
  return adopt(static_cast<Managed*>(managed));
}

template <class Managed>
nb::capsule give(dlpack::Tensor tensor, const std::vector<std::int64_t>& shape, bool is_copy,
                 const std::function<void()>& release) {
  struct Export {
    Managed managed{};
    std::vector<std::int64_t> shape, strides;
    std::function<void()> release;
  };
  auto* const made = new Export{.shape = shape, .strides = shape, .release = release};
  std::exclusive_scan(shape.rbegin(), shape.rend(), made->strides.rbegin(), std::int64_t{1}, std::multiplies());
  tensor.shape = made->shape.data();
  tensor.strides = made->strides.data();
  made->managed.tensor = tensor;
  made->managed.context = made;
  made->managed.deleter = [](Managed* managed) {
    const std::unique_ptr<Export> own(static_cast<Export*>(managed->context));
    own->release();
  };
  if constexpr (std::is_same_v<Managed, dlpack::Versioned>) {
    made->managed.version = {1, 0};
    made->managed.flags = is_copy ? dlpack::is_copied : 0;
  }
  return nb::steal<nb::capsule>(PyCapsule_New(&made->managed, Managed::name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::name) == 0) return;  // Somebody took it.
    auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::name));
    managed->deleter(managed);
  }));
}

}  // namespace

Array Array::of_host(nb::handle object, Element element) {
  auto view = std::make_unique<Py_buffer>();
  check_python(PyObject_GetBuffer(object.ptr(), view.get(), PyBUF_SIMPLE));
  const HostSpan span{view->buf, static_cast<std::uint64_t>(view->len) / element.size, element, view->readonly == 0};
  return {.span = span, .owner = {view.release(), [](Py_buffer* held) {
                                    const nb::gil_scoped_acquire gil;
                                    PyBuffer_Release(held);
                                    delete held;
                                  }}};
}

Array Array::of_strided(nb::handle owner, std::uintptr_t address, Element element, bool is_writable,
                        std::vector<std::int64_t> extents, std::vector<std::int64_t> strides) {
  const bool is_empty = std::ranges::count(extents, 0) != 0;
  Array array{.span = {.element = element, .is_writable = is_writable},
              .shape = {std::move(extents), std::move(strides)},
              .keeps_shape = true,
              .owner = {owner.inc_ref().ptr(), [](PyObject* held) {
                          const nb::gil_scoped_acquire gil;
                          Py_DECREF(held);
                        }}};
  std::int64_t dense = 1;
  for (std::size_t axis = array.shape.strides.size(); !is_empty && axis-- > 0; dense *= array.shape.extents[axis])
    array.is_contiguous = array.is_contiguous && (array.shape.extents[axis] == 1 || array.shape.strides[axis] == dense);
  if (!is_empty) array.cover(std::bit_cast<void*>(address));
  return array;
}

void Array::cover(void* first) {
  span.count = 1;
  for (std::size_t axis = 0; axis < shape.extents.size(); ++axis) {
    if (shape.strides.empty()) {
      span.count *= static_cast<std::uint64_t>(shape.extents[axis]);
      continue;
    }
    const std::int64_t distance = (shape.extents[axis] - 1) * shape.strides[axis];
    shape.first += std::max<std::int64_t>(-distance, 0);
    span.count += static_cast<std::uint64_t>(std::abs(distance));
  }
  span.data = static_cast<char*>(first) - shape.first * static_cast<std::int64_t>(span.element.size);
}

Array Array::of_capsule(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), dlpack::Legacy::name) != 0 ? take<dlpack::Legacy>(capsule)
                                                                     : take<dlpack::Versioned>(capsule);
}

Array Array::exchange(nb::handle interface, nb::handle object) {
  const auto* functions = static_cast<dlpack::Exchange*>(PyCapsule_GetPointer(interface.ptr(), dlpack::Exchange::name));
  if (functions == nullptr) throw nb::python_error();
  while (functions != nullptr && functions->version.major != 1) functions = functions->older;
  if (functions == nullptr)
    throw Error(ErrorKind::Argument, "the array speaks a later version of DLPack", "upgrade Gyre");
  dlpack::Versioned* managed = nullptr;
  check_python(functions->from_object(object.ptr(), &managed));
  Array array = adopt(managed);
  if (array.gpu == on_host) return array;
  void* stream = nullptr;
  if (functions->current_stream != nullptr) check_python(functions->current_stream(dlpack::cuda, array.gpu, &stream));
  constexpr std::uintptr_t default_stream = 1;
  array.stream = std::max(reinterpret_cast<std::uintptr_t>(stream), default_stream);
  return array;
}

nb::capsule export_buffer(const RawBuffer& buffer, int gpu, Type scalar, const std::vector<std::int64_t>& shape,
                          Lending how, const std::function<void()>& release) {
  const dlpack::Tensor tensor{.data = reinterpret_cast<void*>(buffer.address()),  // NOLINT(performance-no-int-to-ptr)
                              .device_type = gpu == Array::on_host ? dlpack::cpu : dlpack::cuda,
                              .device_id = std::max(gpu, 0),
                              .dimensions = static_cast<std::int32_t>(shape.size()),
                              .scalar = scalar_of(scalar)};
  return (how.is_versioned ? give<dlpack::Versioned> : give<dlpack::Legacy>)(tensor, shape, how.is_copy, release);
}

}  // namespace gyre::python
