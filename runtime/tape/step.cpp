#include "runtime/tape/step.hpp"

#include "runtime/module/carried_arrays.hpp"
#include "runtime/stream/registry.hpp"
#include "support/numbers.hpp"

namespace kjit::detail {
namespace {

class LaunchDescriber {
 public:
  LaunchDescriber(Step& step, const KernelInterface& kernel) : step_(&step), kernel_(&kernel) {}

  void add(const Parameter& parameter, const ArgumentRef& argument) {
    if (const Carrier* carrier = carrier_in(argument)) {
      for (const ArgumentRef& item : carrier->reads) add_hidden(item, false);
      for (const ArgumentRef& item : carrier->writes) add_hidden(item, true);
      return add(parameter, carrier->value);
    }
    if (parameter.kind == Parameter::Kind::pack) {
      for (std::size_t i = 0; i < parameter.fields.size(); ++i)
        add(parameter.fields[i], fields_in(argument)[i]);
      return;
    }
    const std::size_t leaf = next_leaf_++;
    const bool may_write = parameter.writable || parameter.kind == Parameter::Kind::untyped;
    const ArrayUse usage =
        kernel_->usage.empty() ? ArrayUse{true, may_write} : kernel_->usage[leaf];
    if (argument.kind == ArgumentRef::Kind::texture)
      return add_hidden(argument, static_cast<const ArrayObject*>(argument.object)->writes);
    if (argument.kind == ArgumentRef::Kind::raw) return add_hidden(argument, usage.writes);
    const AnyArray* array = array_behind(argument);
    if (array == nullptr || !usage.any()) return;
    if (argument.kind != ArgumentRef::Kind::array)
      return add_hidden(argument, !array->is_read_only());
    const bool is_real = kernel_->members.empty()
                             ? may_hold_reals(array->dtype())
                             : may_have_gradient(parameter, kernel_->members[leaf]);
    step_->touches.push_back({held(*array),
                              {usage.reads, usage.writes && !array->is_read_only(), usage.casts},
                              static_cast<int>(leaf),
                              is_real});
  }

  void add_variables(ModuleState& module, DeviceState& device) {
    if (!kernel_->uses_variables) return;
    const std::shared_ptr<Allocation>& buffer = module.variables(device);
    const bool is_real = std::ranges::any_of(
        module.program().declarations().variables, [](const ModuleVariable& each) {
          return each.members.empty() ? may_hold_reals(each.dtype) : has_reals(each.members);
        });
    step_->touches.push_back(
        {std::make_shared<ArrayState>(buffer, dtype_of<std::byte>(), buffer->bytes(), false),
         kernel_->usage.empty() ? ArrayUse{true, true} : kernel_->usage.back(),
         static_cast<int>(next_leaf_), is_real});
  }

 private:
  /// Memory that the kernel reaches through an address or a handle.
  void add_hidden(const ArgumentRef& item, bool writes) {
    if (const AnyArray* array = array_behind(item)) {
      step_->touches.push_back(
          {held(*array), {true, writes}, Touch::no_leaf, may_hold_reals(array->dtype())});
    } else if (writes) {
      step_->kind = Step::Kind::escape;
    }
  }

  Step* step_;
  const KernelInterface* kernel_;
  std::size_t next_leaf_ = 0;
};

}  // namespace

bool may_hold_reals(DType type) {
  const DType number = type.has_components() ? type.component() : type;
  using enum DType::Kind;
  return number.kind() == opaque || number.kind() == floating || number.kind() == bfloat ||
         number.kind() == complex;
}

std::shared_ptr<ArrayState> held(const AnyArray& array) {
  return {Access::pointer(array), &state_of(array)};
}

Stream tape_stream(DeviceState& device) {
  if (device.is_cuda()) return this_stream(device);
  // A GPU's capture can hold work on the host too.
  DeviceState* chosen = chosen_device();
  const Stream& current = this_stream(chosen != nullptr ? *chosen : device);
  return current.is_capturing() ? current : this_stream(device);
}

Elements tape_array(DeviceState& device, bool is_pinned, DType type, const Shape& shape) {
  const auto bytes = static_cast<std::size_t>(element_count(shape, type.size())) * type.size();
  return elements_over(is_pinned
                           ? allocate_pinned(bytes)
                           : allocate(state_of(this_stream(device)), bytes, Purpose::internal),
                       type, shape, is_pinned);
}

void RecordedLaunch::launch(KernelState& other, std::span<const ArgumentRef> given) const {
  other.launch(
      {&this_stream(*device), std::get_if<Extent>(&shape), std::get_if<Grid>(&shape), given});
}

void Step::run_again() const {
  if (!launch) return again();
  launch->launch(*launch->kernel, fields_in(launch->arguments.reference()));
}

Step describe_launch(KernelState& kernel, const LaunchRequest& request) {
  ModuleState& module = kernel.module();
  DeviceState& device = device_for(request, module.program());
  const KernelInterface& described = kernel.interface(device);
  Leaves leaves;
  flatten(described.signature, request.arguments, leaves);

  const bool is_dialect = module.program().traits().is_launched_by_extent;
  Step step{is_dialect ? Step::Kind::launch : Step::Kind::opaque};
  step.touches.reserve(leaves.items().size());
  LaunchDescriber describer(step, described);
  for (std::size_t i = 0; i < request.arguments.size(); ++i)
    describer.add(described.signature.parameters[i], request.arguments[i]);
  describer.add_variables(module, device);
  if (!is_dialect && kernel.has_variables_in_code(device)) {
    for (HeldVariable& each : module.held_variables(device))
      step.touches.push_back(
          {std::make_shared<ArrayState>(std::move(each.elements)), {true, !each.is_constant}});
  }
  using Shape = std::variant<Extent, Grid>;
  step.launch =
      RecordedLaunch{module.shared_from_this(), &kernel, &device,
                     request.extent != nullptr ? Shape(*request.extent) : Shape(*request.grid),
                     Fields{request.arguments}};
  return step;
}

}  // namespace kjit::detail
