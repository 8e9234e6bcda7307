#include "compiler/worker/print/parameters.hpp"

#include <fmt/core.h>
#include <llvm/Support/xxhash.h>

#include <map>

namespace kjit::print {
namespace {

using LoadsByOffset = std::map<std::uint64_t, std::vector<const LoadInst*>>;

/// False if the pointer has any other use than a load at a constant offset.
bool find_loads(const Value& pointer, std::uint64_t offset, LoadsByOffset& loads) {
  return all_of(pointer.users(), [&](const User* user) {
    if (const auto* step = dyn_cast<GetElementPtrInst>(user)) {
      APInt further(64, 0);
      return step->accumulateConstantOffset(step->getDataLayout(), further) &&
             find_loads(*step, offset + further.getZExtValue(), loads);
    }
    const auto* load = dyn_cast<LoadInst>(user);
    if (load != nullptr) loads[offset].push_back(load);
    return load != nullptr;
  });
}

/// Whether they can be the fields of a struct.
bool are_fields(const LoadsByOffset& loads, std::uint64_t bytes, std::uint64_t alignment) {
  std::uint64_t end = 0;
  return all_of(loads, [&](const auto& field) {
    const auto& [offset, readers] = field;
    Type* type = readers.front()->getType();
    const std::uint64_t size = ir::size_of(*readers.front()->getModule(), type);
    const bool is_apart = offset >= std::exchange(end, offset + size);
    return is_apart && offset < bytes && end <= bytes && size <= alignment && offset % size == 0 &&
           all_of(readers, [&](const LoadInst* each) { return each->getType() == type; });
  });
}

std::string struct_of(const std::string& members, std::uint64_t alignment, Preamble& preamble) {
  const std::string head = fmt::format("struct __align__({}) ", alignment);
  const std::string name = fmt::format("kjit_parameter_{:x}", xxh3_64bits(head + members));
  preamble.add(fmt::format("{}{} {{{} }};\n", head, name, members));
  return name;
}

}  // namespace

std::string declare_parameter(const Argument& parameter, std::uint64_t bytes,
                              std::uint64_t alignment, Names& names, Preamble& preamble) {
  const std::string name = names.fresh(parameter.getName());
  LoadsByOffset loads;
  if (!find_loads(parameter, 0, loads) || !are_fields(loads, bytes, alignment)) {
    names.bind(&parameter, fmt::format("((char*)&{})", name));
    const std::uint64_t word = std::min<std::uint64_t>(alignment, 8);
    return struct_of(fmt::format(" {} words[{}];", word_type(word), bytes / word), alignment,
                     preamble) +
           ' ' + name;
  }
  Names fields;
  std::string members;
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    if (offset > end) members += fmt::format(" char {}[{}];", fields.fresh("unused"), offset - end);
  };
  for (const auto& [offset, readers] : loads) {
    Type* type = readers.front()->getType();
    const std::uint64_t size = ir::size_of(*readers.front()->getModule(), type);
    const bool is_whole = size == bytes;
    const std::string field = fields.fresh(readers.front()->getName().rtrim("0123456789"));
    for (const LoadInst* each : readers)
      names.bind(each, is_whole ? name : (name + '.').append(field));
    if (is_whole) {
      const bool is_restricted = parameter.getParent()->getAttributes().hasParamAttr(
          parameter.getArgNo(), ir::restrict_mark);
      return fmt::format("{} {}{}", c_type(type),
                         is_restricted && type->isPointerTy() ? "__restrict__ " : "", name);
    }
    pad_to(offset);
    members += fmt::format(" {} {};", c_type(type), field);
    end = offset + size;
  }
  pad_to(bytes);
  return struct_of(members, alignment, preamble) + ' ' + name;
}

}  // namespace kjit::print
