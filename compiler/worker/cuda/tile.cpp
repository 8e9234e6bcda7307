#include "compiler/worker/cuda/tile.hpp"

#include <algorithm>
#include <filesystem>

#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/image/tile_cubin.hpp"
#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/tile_ir.hpp"
#include "compiler/worker/work_folder.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

constexpr std::string_view tile_watch_option = "--pre-include=/<kjit>/cuda/kjit_tile_watch.h";
constexpr int first_tile_architecture = 80;

/// By either of NVRTC's spellings.
bool has_option(const Nvrtc::Input& input, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(input.options, [&](std::string_view option) {
    if (option.starts_with("--")) option.remove_prefix(1);
    return std::ranges::count(names, option) > 0;
  });
}

std::string newer_toolkit_advice(const Request& request) {
  return fmt::format(
      "tile C++ needs CUDA 13.3 or later, and {} is from CUDA {}. Install the wheels "
      "nvidia-cuda-nvrtc, nvidia-cuda-tileiras, nvidia-cuda-nvcc and nvidia-nvvm, or a whole "
      "toolkit, and set KJIT_TOOLKIT to their folder; or load a bundle that was made elsewhere",
      request.toolkit.nvrtc, Nvrtc::at(request.toolkit.nvrtc).describe().version);
}

void check_can_assemble(const Request& request, const Nvrtc::Input& input) {
  const std::string& name = request.job.source.name;
  const Target target(request.job.target);
  if (target.kind() != Target::Kind::cubin || target.architecture() < first_tile_architecture) {
    fail<CompileError>(
        "{} has a tile kernel, which cannot be compiled for {}: it needs a cubin's target, sm_{} "
        "or later",
        name, target.name(), first_tile_architecture);
  }
  if (has_option(input, {"-rdc=true", "-dc", "-dlto"})) {
    fail<CompileError>(
        "{} has a tile kernel, which cannot be linked: give it a module of its own, without "
        "Module::link, -rdc=true or -dlto",
        name);
  }
  if (request.toolkit.tile_assembler.empty()) {
    fail<CompileError>(
        "{} has a tile kernel, and the toolkit of {} has no bin/tileiras to assemble it. Install "
        "the wheels nvidia-cuda-tileiras, nvidia-cuda-nvcc and nvidia-nvvm beside that NVRTC, or "
        "set KJIT_TOOLKIT to a toolkit that has it",
        name, request.toolkit.nvrtc);
  }
}

/// Each `constexpr` variable is in both kinds of code, and does not count.
bool has_ordinary_code(const Nvrtc::Output& output) {
  if (output.ptx.empty()) return false;
  const Image image = read_ptx(output.ptx);
  const TileIr ir = read_tile_ir(output.tile_ir);
  return !image.kernels.empty() || std::ranges::any_of(image.variables, [&](const Variable& each) {
    return !ir.constants.contains(each.symbol);
  });
}

/// Adds the cubin of the output's Tile IR to its binary.
void assemble(const Request& request, const Nvrtc::Input& input, Nvrtc::Output& output) {
  check_can_assemble(request, input);
  const std::filesystem::path program = request.toolkit.tile_assembler;
  std::vector<std::string> command = {
      program, fmt::format("--gpu-name=sm_{}", Target(request.job.target).architecture()),
      "--output-file=tile.cubin", "tile.ir"};
  if (has_option(input, {"-G"})) {
    command.insert(command.end(), {"--device-debug", "--opt-level=0"});
  } else if (has_option(input, {"-lineinfo"})) {
    command.emplace_back("--lineinfo");
  }
  const WorkFolder folder;
  folder.write("tile.ir", output.tile_ir);
  // There it finds ptxas and libNVVM, and another release's would not do.
  const std::string home = program.parent_path().parent_path();
  const WorkFolder::Ended ended = folder.run(std::move(command), {"CUDA_HOME=" + home});
  if (!ended.succeeded) {
    fail<CompileError>(
        "{}{}{}: {} failed for {}. It needs ptxas and libNVVM of its own release in {}; their "
        "wheels are nvidia-cuda-nvcc and nvidia-nvvm",
        output.log, ended.output, request.job.source.name, program.string(), request.job.target,
        home);
  }
  output.log += ended.output;
  if (!has_ordinary_code(output)) output.binary = output.ptx = "";
  output.binary = join_cubins({output.binary, folder.read("tile.cubin")});
}

}  // namespace

Nvrtc::Output compile_with_tiles(const Request& request, Nvrtc::Input input,
                                 FunctionRef<Nvrtc::Output(const Nvrtc::Input&)> compile) {
  const bool has_tiles = Nvrtc::at(request.toolkit.nvrtc).has_tiles();
  if (!has_option(input, {"-enable-tile", "-tile-only", "-simt-only"})) {
    const LookUpWatch kernel("/<kjit>/tile-kernel");
    const LookUpWatch header("/cuda_tile.h");
    // First, so that the user's own definition of the macro prevails.
    input.options.emplace(input.options.begin(), tile_watch_option);
    Nvrtc::Output output = compile(input);
    if (output.succeeded || !(kernel.saw() || header.saw())) return output;
    if (!has_tiles && !kernel.saw()) {
      // It may have only asked whether the header is there, and failed for another reason.
      output.log += "note: cuda_tile.h is missing; " + newer_toolkit_advice(request) + '\n';
      return output;
    }
    input.options.front() = "-enable-tile";
  }
  if (!has_tiles)
    fail<CompileError>("{}: {}", request.job.source.name, newer_toolkit_advice(request));

  const auto is_standard = [](const std::string& option) { return option.starts_with("-std="); };
  if (std::ranges::none_of(input.options, is_standard)) input.options.emplace_back("-std=c++20");
  Nvrtc::Output output = compile(input);
  if (read_tile_ir(output.tile_ir).has_kernels) {
    assemble(request, input, output);
  } else {
    output.tile_ir.clear();
  }
  return output;
}

Image tile_code_of(const Nvrtc::Output& output) {
  if (output.tile_ir.empty()) return {};
  Image image = read_images(split_cubins(output.binary).tile).at(0);
  const TileIr ir = read_tile_ir(output.tile_ir);
  std::erase_if(image.variables,
                [&](const Variable& variable) { return ir.constants.contains(variable.symbol); });
  return image;
}

}  // namespace kjit
