// Modules and launches.

#include <algorithm>
#include <cstring>

#include "runtime/plan/elements.hpp"
#include "tests/fake_driver/model.hpp"

namespace fake {
namespace {

using kjit::detail::CopyPlan;
using kjit::detail::FillPlan;
using kjit::detail::TransposePlan;

struct Function {
  CUmodule module;
  std::string name;
};

struct Code {
  Table<CUmodule, CUcontext> modules;
  Table<CUfunction, Function> functions;
};

Code& code() { return lasting<Code>(); }

/// An element as a kernel on `device` would reach it.
char* element(const kjit::detail::Walk& walk, long ordinal, int word_bytes,
              kjit::detail::IndexFault* fault, int device) {
  const auto check = [&](const void* data, long bytes) {
    const Block* block = block_at(data, static_cast<std::size_t>(bytes));
    require(block != nullptr && block->device == device && block->is_ready,
            "a kernel cannot reach this memory");
  };
  if (walk.array.bucket_count != 0) check(walk.array.data, 1);
  for (int d = 0; d < walk.rank; ++d) {
    if (walk.array.axes[d].index != nullptr) check(walk.array.axes[d].index, 1);
  }
  char* data = address_of(walk, ordinal, fault);
  if (data != nullptr) check(data, walk.element_bytes);
  require(reinterpret_cast<std::intptr_t>(data) % word_bytes == 0, "a word is misaligned");
  return data;
}

/// What the tiles of that many blocks cover, as a copy element by element.
CopyPlan untiled(const TransposePlan& plan, unsigned blocks) {
  CopyPlan copy{{plan.element_bytes, 0, {.data = plan.destination}},
                {plan.element_bytes, 0, {.data = const_cast<void*>(plan.source)}},
                1,
                plan.element_bytes,
                nullptr};
  unsigned tiles = 1;
  for (const auto& each : {plan.outer_batch, plan.inner_batch, plan.read, plan.written}) {
    const long side = copy.source.rank < 2 ? 1 : kjit::detail::tile_side(plan.element_bytes);
    require(each.tiles == (each.extent + side - 1) / side, "the tiles do not cover a dimension");
    copy.destination.array.axes[copy.destination.rank++] = {each.extent, each.destination_stride};
    copy.source.array.axes[copy.source.rank++] = {each.extent, each.source_stride};
    copy.count *= each.extent;
    tiles *= each.tiles;
  }
  require(tiles == blocks, "a block moves one tile");
  return copy;
}

Work imitate_contiguous_fill(const FillPlan& plan, unsigned blocks, int device) {
  const long bytes = plan.count * plan.size;
  require(long{blocks} * kjit::detail::fill_block_bytes >= bytes, "there are too few blocks");
  return [=] {
    char* data = element({bytes, 0, {.data = plan.destination.array.data}}, 0, 1, nullptr, device);
    for (long at = 0; at < bytes; at += plan.size)
      std::memcpy(data + at, plan.pattern, static_cast<std::size_t>(plan.size));
  };
}

/// Checks that the table is fit for the copy, and leaves it used.
void use_claims(const CopyPlan& plan, int device) {
  const long slots = 1L << plan.claims.bits;
  element({slots * 8, 0, {.data = plan.claims.slots}}, 0, 8, nullptr, device);
  require(
      slots > plan.count && std::count(plan.claims.slots, plan.claims.slots + slots, 0) == slots,
      "the table of claims is too small, or not empty");
  plan.claims.slots[0] = 1;
  ++fake_control()->copies_with_claims;
}

Work imitate(const std::string& name, void** arguments, unsigned blocks, int device) {
  if (name == "kjit_fill_contiguous")
    return imitate_contiguous_fill(*static_cast<const FillPlan*>(arguments[0]), blocks, device);
  if (name.starts_with("kjit_transpose_") && std::isdigit(name.back()) != 0) {
    CopyPlan plan = untiled(*static_cast<const TransposePlan*>(arguments[0]), blocks);
    require(name == "kjit_transpose_" + std::to_string(plan.word_bytes), "it is for another size");
    void* argument = &plan;
    return imitate("kjit_copy_1", &argument, blocks, device);
  }
  if (name.starts_with("kjit_copy_") && std::isdigit(name.back()) != 0) {
    return [plan = *static_cast<const CopyPlan*>(arguments[0]), device] {
      if (plan.claims.slots != nullptr) use_claims(plan, device);
      for (long i = plan.claims.first; i < plan.claims.first + plan.count; ++i) {
        char* to = element(plan.destination, i, plan.word_bytes, plan.fault, device);
        const char* from = element(plan.source, i, plan.word_bytes, plan.fault, device);
        if (to != nullptr && from != nullptr)
          std::memcpy(to, from, static_cast<std::size_t>(plan.source.element_bytes));
      }
    };
  }
  if (name.starts_with("kjit_fill_") && std::isdigit(name.back()) != 0) {
    return [plan = *static_cast<const FillPlan*>(arguments[0]), device] {
      for (long i = 0; i < plan.count; ++i) {
        char* to = element(plan.destination, i, plan.word_bytes, plan.fault, device);
        if (to != nullptr)
          std::memcpy(to + plan.offset, plan.pattern, static_cast<std::size_t>(plan.size));
      }
    };
  }
  return [] { ++fake_control()->launches; };
}

void launch(CUfunction handle, unsigned blocks, CUstream stream, void** arguments) {
  const Function& function = *code().functions.at(handle);
  require(*code().modules.at(function.module) == current_context(),
          "the function is of another context");
  fake_control()->last_kernel = function.name;
  stream_of(stream).add([module = function.module, work = imitate(function.name, arguments, blocks,
                                                                  current_context()->device)] {
    code().modules.at(module);
    work();
  });
}

}  // namespace
}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  ENTRY(unsafe_call(); take_image(image);
        *module = code().modules.add(std::make_shared<CUcontext>(current_context()));
        ++fake_control()->modules);
}

CUresult cuModuleUnload(CUmodule module) {
  return entry(__func__, [&] {
    disturbing_call();
    require(*code().modules.at(module) == current_context(), "the module is of another context");
    code().modules.erase(module);
    --fake_control()->modules;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  ENTRY(code().modules.at(module);
        *function = code().functions.add(std::make_shared<Function>(Function{module, name})));
}

/// Every variable is the same word, which can be found but not copied.
CUresult cuModuleGetGlobal(CUdeviceptr* data, size_t* bytes, CUmodule module, const char*) {
  ENTRY(code().modules.at(module); *data = reinterpret_cast<CUdeviceptr>(&lasting<int>());
        *bytes = sizeof(int));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute name, CUfunction function) {
  ENTRY(code().functions.at(function);
        *value = name == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute, int) {
  ENTRY(code().functions.at(function));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t) {
  ENTRY(code().functions.at(function); require(threads > 0, "a block has no threads");
        *blocks = threads > 1024 ? 0 : std::min(32, 2048 / ((threads + 31) / 32 * 32)));
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned,
                        unsigned, unsigned, unsigned, CUstream stream, void** arguments, void**) {
  ENTRY(launch(function, blocks, stream, arguments));
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void**) {
  ENTRY(launch(function, config->gridDimX, config->hStream, arguments));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
