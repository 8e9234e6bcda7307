#include "runtime/module/module_state.hpp"

#include <algorithm>

#include "compiler/artifact/names/name_expression.hpp"
#include "runtime/array/copy.hpp"
#include "runtime/stream/registry.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

/// As for a pointer parameter. A struct's members are not known, so any numbers may stand for them.
bool holds_elements_of(const Parameter& elements, DType type) {
  if (elements.type.empty() || type == elements.dtype || type == elements.equivalent) return true;
  if (elements.dtype.kind() != DType::Kind::opaque) return false;
  return type.kind() != DType::Kind::opaque || type.has_components() ||
         type.size() == elements.dtype.size();
}

/// The symbol of a variable with internal linkage may differ between targets.
const Variable& as_held(const Artifact& artifact, const Variable& variable) {
  auto found = std::ranges::find(artifact.variables, variable.symbol, &Variable::symbol);
  if (found == artifact.variables.end())
    found = std::ranges::find(artifact.variables, variable.name, &Variable::name);
  if (found == artifact.variables.end())
    fail<LoadError>("the code for {} lacks the variable '{}'", artifact.target, variable.name);
  return *found;
}

}  // namespace

Target ModuleState::target_for(const DeviceState& device) const {
  return device.is_cuda() ? program_->target_for(device.capability()) : Target("cpu");
}

Target ModuleState::as_fixed(const Target& target) const {
  const std::vector<Target>& fixed = program_->traits().fixed_targets;
  const bool stands_for_a_gpu = target.kind() == Target::Kind::cubin && target.suffix() == 0 &&
                                std::ranges::count(fixed, target) == 0;
  return stands_for_a_gpu ? program_->chosen_for(target.architecture()).value_or(target) : target;
}

std::optional<Target> ModuleState::likely_target() const {
  const ProgramTraits& traits = program_->traits();
  if (traits.has_one_signature || !traits.fixed_targets.empty() || !this_device().is_cuda())
    return std::nullopt;
  return target_for(this_device());
}

KernelState& ModuleState::kernel(std::string_view name) {
  if (const std::lock_guard lock(mutex_); kernels_.contains(name))
    return *kernels_.find(name)->second;
  const std::string normal = normalise_name_expression(name);
  const KernelTemplate* open_template = program_->open_template(normal);
  if (open_template == nullptr) program_->check_kernel(normal, likely_target());
  const std::lock_guard lock(mutex_);
  std::shared_ptr<KernelState>& kernel = kernels_[normal];
  if (!kernel) kernel = std::make_shared<KernelState>(*this, normal, open_template);
  kernels_.emplace(name, kernel);
  return *kernel;
}

const std::shared_ptr<Allocation>& ModuleState::variables(DeviceState& device) {
  const std::span<const ModuleVariable> all = program_->declarations().variables;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Allocation>& buffer = variables_[&device];
  if (buffer) return buffer;
  const std::uint64_t bytes = all.back().offset + all.back().bytes;
  // The system may grant the CPU more than it has, and end the process when that is zeroed.
  if (const std::size_t total = device.properties().total_memory; bytes > total) {
    fail<OutOfMemoryError>(
        "{}: its variables take {} bytes, and {} has only {}; the largest is '{}'",
        program_->name(), bytes, device.id(), total,
        printable(std::ranges::max_element(all, {}, &ModuleVariable::bytes)->name));
  }
  // On a stream of kjit's own, so that a graph whose capture is open does not reset the variables.
  StreamState& stream = device.service_stream();
  const DType byte = dtype_of<unsigned char>();
  Elements part{
      .dtype = byte, .device = &device, .memory = allocate(stream, bytes, Purpose::internal)};
  auto* const start = static_cast<std::byte*>(part.memory->data());
  const Need need = part.need(true);
  constexpr std::byte zero{};
  stream.submit({&need, 1}, [&](Queue& queue, Capture*) { queue.set(start, {&zero, 1}, bytes); });
  for (const ModuleVariable& each : all) {
    if (each.initial.empty()) continue;
    part.arrange(make_walk(start + each.offset, 1, each.initial.size()));
    copy_elements(part, borrow_host(each.initial.data(), byte, each.initial.size()), stream);
  }
  return buffer = part.memory;
}

void ModuleState::refuse_variable(const std::string& name,
                                  const std::vector<std::string>& known) const {
  fail<ArgumentError>("{} has no variable '{}'; {}", program_->name(), printable(name),
                      known.empty() ? "it has none at all" : "its variables are " + join(known));
}

Elements ModuleState::buffered_variable(DeviceState& device, const std::string& name, DType type) {
  std::vector<std::string> known;
  for (const ModuleVariable& each : program_->declarations().variables) {
    known.push_back(each.name);
    if (each.name != name) continue;
    if (each.dtype != type) {
      fail<ArgumentError>("{}: the variable '{}' holds {}, not {}", program_->name(), name,
                          each.dtype.name(), type.name());
    }
    Elements array{.dtype = type, .device = &device, .memory = variables(device)};
    array.arrange(make_walk(static_cast<std::byte*>(array.memory->data()) + each.offset,
                            type.size(), each.bytes / type.size()));
    return array;
  }
  refuse_variable(name, known);
}

Elements ModuleState::variable(DeviceState& device, const std::string& name, DType type) {
  if (program_->traits().has_variable_buffer) return buffered_variable(device, name, type);
  std::vector<std::string> known;
  for (const Built& part :
       program_->binaries(as_fixed(target_for(device)), Audience::variables, {}).all) {
    for (const Variable& each : part.artifact->variables) {
      if (each.name == name || each.symbol == name ||
          (name.ends_with('>') && each.name == normalise_name_expression(name))) {
        const Loaded loaded = load_part(device, part.artifact);
        return loaded_variable(device, *loaded.code, as_held(*loaded.found.artifact, each), type);
      }
      known.push_back(printable(each.name));
    }
  }
  refuse_variable(name, known);
}

Elements ModuleState::loaded_variable(DeviceState& device, LoadedCode& code,
                                      const Variable& variable, DType type) {
  const std::span<std::byte> bytes = code.library().variable(variable.symbol);
  if (type.size() == 0 || bytes.size() % type.size() != 0 ||
      reinterpret_cast<std::uintptr_t>(bytes.data()) % type.alignment() != 0) {
    fail<ArgumentError>(
        "{}: the variable '{}' has {} bytes, which are not whole, aligned elements of {}",
        program_->name(), variable.name, bytes.size(), type.name());
  }
  if (!holds_elements_of(variable.elements, type)) {
    const std::string_view pointer = variable.elements.type;
    fail<ArgumentError>("{}: the variable '{}' holds {}, not {}", program_->name(), variable.name,
                        pointer.substr(0, pointer.size() - 1), type.name());
  }
  Elements array{.dtype = type,
                 .device = &device,
                 .is_variable = true,
                 .memory = std::static_pointer_cast<Allocation>(code.shared_from_this())};
  array.arrange(make_walk(bytes.data(), type.size(), bytes.size() / type.size()));
  return array;
}

}  // namespace kjit::detail
