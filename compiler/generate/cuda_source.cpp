#include <fmt/core.h>

#include <array>

#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/generate/expression.hpp"
#include "compiler/generate/widened_entry.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

/// A helper cannot name its kernel's parameters, so each thread copies what it needs of the launch
/// context to where any function can read it. After inlining, the compiler forwards the values.
struct Copied {
  const char* name;
  const char* declaration;
  const char* copy;
};
constexpr auto copied = std::to_array<Copied>({
    {"kjit_own_count", "long kjit_own_count", "kjit_own_count = context.count;"},
    {"kjit_own_extent", "long kjit_own_extent[4]",
     "for (int d = 0; d < 4; ++d) kjit_own_extent[d] = context.extent[d];"},
    {"kjit_own_errors", "void* kjit_own_errors", "kjit_own_errors = context.errors;"},
    {"kjit_own_variables", "void* kjit_own_variables", "kjit_own_variables = context.variables;"},
});

/// Where this thread is, given how to spell the launch's count and extents.
LaunchPlace<Expression> place_in(const KernelTraits& traits, const char* count,
                                 const char* extents) {
  const GridPoint<Expression> here{
      {"long(::blockIdx.x)"}, {"::blockIdx.y"}, {"long(::blockIdx.z)"}, {"::threadIdx.x"},
      {"::threadIdx.y"},      {"::gridDim.y"},  {"::blockDim.x"},       {"::blockDim.y"}};
  std::vector<Expression> each(abi::max_rank);
  for (std::size_t d = 0; d < each.size(); ++d) each[d].text = fmt::format("{}[{}]", extents, d);
  return LaunchGeometry(traits).locate(here, {count}, each, Expression::constant);
}

void add_place_natives(Natives& natives, const LoweredKernel& kernel, const KernelTraits& traits) {
  const auto add = [&](const char* head, const std::string& value) {
    add_native(natives, head, "return " + value + ';');
  };
  const auto by_dimension = [](const std::vector<Expression>& position) {
    std::string text;
    for (std::size_t d = 0; d < position.size(); ++d)
      text += fmt::format("d == {} ? {} : ", d, position[d].text);
    return text + '0';
  };
  add("long kjit_quotient(long a, long b)",
      "(a | b) >> 32 == 0 ? unsigned(a) / unsigned(b) : a / b");
  add("long kjit_remainder(long a, long b)", "a - kjit_quotient(a, b) * b");
  add("int kjit_local_id()", "threadIdx.x");
  add_kernel_natives(natives, kernel);
  const LaunchPlace<Expression> place = place_in(traits, "kjit_own_count", "kjit_own_extent");
  add("long kjit_block_position(int d)", by_dimension(place.block_position));
  add("long kjit_block_id()", place.block_id.text);
  add("long kjit_thread_position(int d)", by_dimension(place.position));
  add("long kjit_thread_id()", place.id.text);
}

/// A condition under which this thread, or its whole block, is past the end of the launch.
std::string is_outside(const KernelTraits& traits) {
  std::vector<std::string> tests;
  for (const auto& [index, end] : place_in(traits, "context.count", "context.extent").bounds)
    tests.push_back(index.text + " >= " + end.text);
  return join(tests, " || ");
}

Natives natives_for(const LoweredKernel& kernel, const KernelTraits& traits) {
  Natives natives = common_natives(true);
  for (const Copied& each : copied)
    natives.push_back({each.name, fmt::format("static __shared__ {};\n", each.declaration)});
  add_native(natives, "long kjit_thread_count()", "return kjit_own_count;");
  add_native(natives, "long kjit_launch_extent(int d)", "return kjit_own_extent[d];");
  add_native(natives, "void* kjit_errors()", "return kjit_own_errors;");
  add_native(natives, "char* kjit_variables()", "return static_cast<char*>(kjit_own_variables);");
  add_native(natives, "void* kjit_scratch()", "return nullptr;");
  add_native(natives, "void kjit_barrier()", "__syncthreads();");
  add_native(natives, "void kjit_stop()", R"(asm volatile("exit;"); __builtin_unreachable();)");
  add_place_natives(natives, kernel, traits);
  add_widening_natives(natives, kernel.traits.launch_rank);
  return natives;
}

/// A widened kernel has no pointers, and so no Views but those that its entry point makes.
Native known_layouts(bool is_widened, bool is_narrow) {
  return {"kjit_layouts",
          fmt::format(R"(namespace kjit::detail {{
template <int N, class> struct Layouts;
template <int N> struct Layouts<N, void> {{ static constexpr bool are_strided = {}; using Offset = {}; }};
{}}}
)",
                      is_widened, is_narrow ? "int" : "long",
                      is_narrow ? "template <> struct Layouts<1, void> { static constexpr bool "
                                  "are_strided = false; using Offset = long; };\n"
                                : "")};
}

void write_kernel(GeneratedSource& source, const KernelVariant& wanted) {
  const LoweredKernel& kernel = *wanted.kernel;
  const bool is_widened = kernel.traits.widening.width > 0 && wanted.variant != Variant::general;
  const bool is_narrow =
      !is_widened && wanted.variant == Variant::contiguous && has_narrow_views(kernel.signature);
  KernelTraits traits = kernel.traits;
  if (!is_widened) traits.widening = {};
  Natives natives = natives_for(kernel, traits);
  natives.push_back(known_layouts(is_widened, is_narrow));
  std::string start;
  if (const std::string outside = is_outside(traits); !outside.empty() && !is_widened)
    start = fmt::format("  if ({}) return;\n", outside);
  const std::string called = natives_needed_by(join(kernel.natives), natives);
  for (const Copied& each : copied) {
    if (called.find(each.name) != std::string::npos) start += fmt::format("  {}\n", each.copy);
  }

  SourceWriter out(source, wanted, is_widened);
  out.write("#undef assert  // NVRTC's own, where the source may have a function of that name.\n");
  out.write_program(natives, start + (is_widened ? widening_natives : "") +
                                 (is_widened || is_narrow ? " kjit_layouts" : ""));
  const SourceWriter::Entry entry = out.begin_entry();
  const unsigned threads = kernel.traits.block.empty()
                               ? dialect_block_size
                               : static_cast<unsigned>(kernel.traits.block_threads());
  std::string text = fmt::format(
      "\nextern \"C\" __global__ void __launch_bounds__({}) {}(\n    kjit::abi::LaunchContext "
      "context",
      threads, entry.point.symbol);
  for (std::size_t i = 0; i < entry.packed_types.size(); ++i)
    text += fmt::format(",\n    {} arg{}", entry.packed_types[i], i);
  const std::string run =
      is_widened ? widened_body(out, entry) : "  " + out.call(entry.arguments) + '\n';
  out.write(fmt::format("{}) {{\n{}{}}}\n", text, start, run), kernel.origin);
  out.finish();
}

}  // namespace

GeneratedSource generate_cuda(std::span<const KernelVariant> kernels) {
  GeneratedSource source;
  for (const KernelVariant& kernel : kernels) {
    SourceWriter out(source, kernel);
    out.write(fmt::format(
        "// Generated by kjit: the {} variant of a kernel, after all that it reaches.\n",
        name_of(kernel.variant)));
    const std::size_t start = source.text.size();
    write_kernel(source, kernel);
    std::string own = source.text.substr(start);
    if (kernels.size() > 1)
      replace_all(own, program_namespace,
                  fmt::format("{}_{}", program_namespace, source.entries.size()));
    source.text.replace(start, std::string::npos, own);
  }
  if (!kernels.front().paths.empty()) add_line_directives(source, kernels.front().paths);
  return source;
}

}  // namespace kjit
