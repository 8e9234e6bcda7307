#include "runtime/tuning/kernel_reach.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "runtime/array/copy.hpp"
#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/module/carried_arrays.hpp"
#include "runtime/module/packing.hpp"
#include "runtime/module/relocation.hpp"

namespace kjit::detail {
namespace {

bool is_address(std::uintptr_t word, const DeviceState& device) {
  if (word >> 32 == 0) return false;  // A program may lie there, but a size is far more likely.
  if (device.is_cuda()) {
    const MemoryPlace place = locate_memory(reinterpret_cast<const void*>(word));
    return place.ordinal >= 0 || place.is_pinned || place.is_managed;
  }
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  unsigned char is_resident = 0;
  return ::mincore(reinterpret_cast<void*>(word / page * page), 1, &is_resident) == 0;
}

class Reacher {
 public:
  Reacher(KernelState& kernel, StreamState& stream) : kernel_(&kernel), stream_(&stream) {}

  void check_variable(const VariablePair& variable) const {
    if (!has_carrier_ && has_addresses(variable.from)) refuse("the variable " + variable.name);
  }

  void add(const std::string& name, const Parameter& parameter, const ArgumentRef& argument,
           bool is_declared) {
    if (carrier_in(argument) == nullptr && argument.kind != ArgumentRef::Kind::pack) ++leaf_;
    if (const Carrier* carrier = carrier_in(argument)) {
      for (const ArgumentRef& item : carrier->reads) add_fixed("an array in " + name, item, false);
      for (const ArgumentRef& item : carrier->writes) add_fixed("an array in " + name, item, true);
      has_carrier_ = true;
      add(name, parameter, carrier->value, true);
    } else if (argument.kind == ArgumentRef::Kind::pack) {
      for (std::size_t i = 0; i < parameter.fields.size(); ++i) {
        add(name + '.' + parameter.fields[i].name, parameter.fields[i], fields_in(argument)[i],
            is_declared);
      }
    } else if (argument.kind == ArgumentRef::Kind::texture) {
      add_fixed(name, argument, static_cast<const ArrayObject*>(argument.object)->writes);
    } else if (argument.kind == ArgumentRef::Kind::tensor_map) {
      add_fixed(name, argument, !array_behind(argument)->is_read_only());
    } else {
      const AnyArray* array = array_behind(argument);
      if (!is_declared &&
          (array != nullptr ? has_addresses(state_of(*array)) : has_addresses(argument)))
        refuse(name);
      if (array != nullptr)
        add_array(name, parameter, *array, argument.kind == ArgumentRef::Kind::raw);
    }
  }

  KernelReach reach;

 private:
  void add_array(const std::string& name, const Parameter& parameter, const AnyArray& array,
                 bool is_raw) {
    const bool may_write = is_raw || parameter.kind == Parameter::Kind::untyped;
    const std::vector<MemberMap>& members = kernel_->interface(stream_->device()).members;
    const bool is_mapped = !members.empty() && members[leaf_ - 1].size() == array.dtype().size();
    DType type = array.dtype();
    if (const auto vector = cuda_vector_behind(parameter.type);
        vector && vector->size() == type.size())
      type = DType::vector(vector->component, vector->count);
    reach.arrays.push_back({name, state_of(array), type,
                            parameter.writable || (may_write && (is_raw || !array.is_read_only())),
                            false, is_mapped ? members[leaf_ - 1] : ""});
  }

  void add_fixed(const std::string& name, const ArgumentRef& item, bool writes) {
    if (const AnyArray* array = array_behind(item)) {
      reach.arrays.push_back({name, state_of(*array), array->dtype(), writes, true});
    } else if (writes && item.kind == ArgumentRef::Kind::texture) {
      reach.texels.emplace_back(name, static_cast<const ArrayObject*>(item.object)->array);
    }
  }

  /// The members of a struct are not known, so this looks for a word that is a valid address.
  bool has_addresses(const void* bytes, std::size_t size) const {
    std::vector<std::uintptr_t> words(size / sizeof(std::uintptr_t));
    std::memcpy(words.data(), bytes, size);
    return std::ranges::any_of(words,
                               [&](auto word) { return is_address(word, stream_->device()); });
  }

  bool has_addresses(const ArgumentRef& argument) const {
    if (argument.kind == ArgumentRef::Kind::raw)
      return static_cast<const Raw*>(argument.object)->pointer != nullptr;
    return may_hold_addresses(argument.dtype) &&
           has_addresses(argument.object, argument.dtype.size());
  }

  /// By its first element.
  bool has_addresses(const Elements& array) const {
    if (!may_hold_addresses(array.dtype) || array.size == 0 || array.layout > Layout::strided)
      return false;
    const auto start = reinterpret_cast<std::uintptr_t>(array.data());
    const std::string first = bytes_on_host(
        bytes_within(array, array.memory, {start, start + array.dtype.size()}), *stream_);
    return has_addresses(first.data(), first.size());
  }

  [[noreturn]] void refuse(const std::string& name) const {
    fail<ArgumentError>(
        "cannot tune {}: {} holds a raw pointer whose array was not declared, so trials could "
        "write "
        "through it; pass the array, or declare it with kjit::with_arrays",
        kernel_->name(), name);
  }

  KernelState* kernel_;
  std::size_t leaf_ = 0;
  bool has_carrier_ = false;
  StreamState* stream_;
};

}  // namespace

KernelReach reach_of(const Contender& contender, std::span<const ArgumentRef> arguments,
                     StreamState& stream) {
  const Signature& signature = contender.kernel->signature(stream.device());
  Reacher reacher(*contender.kernel, stream);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    reacher.add(parameter.name.empty() ? fmt::format("argument {}", i + 1) : parameter.name,
                parameter, arguments[i], false);
  }
  for (const VariablePair& variable : contender.variables) reacher.check_variable(variable);
  return std::move(reacher.reach);
}

}  // namespace kjit::detail
