#pragma once

#include <kjit/kjit.hpp>
#include <string>
#include <vector>

#include "depfile.hpp"

// What `kjit` does once its command line is parsed.
namespace tools {

struct SourceArguments {
  std::string file;
  std::vector<std::string> kernels;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  std::vector<std::string> flags;
  std::string backend = "nvrtc";
  std::vector<std::string> checks;
  bool check_bounds = false;
  bool debug = false;
  bool line_info = false;
  bool strict_math = false;
  kjit::Widen widen = kjit::Widen::gpus;
  kjit::Reading reading = kjit::Reading::automatic;
  kjit::Language language = kjit::Language::automatic;
};

struct CompileArguments {
  SourceArguments source;
  std::vector<std::string> targets;
  std::string output;
  std::string depfile;
  DepfileFormat depfile_format = DepfileFormat::automatic;
  bool json = false;
};

kjit::Module open_module(const SourceArguments& source);
/// Those asked for, or else the one that the module or this machine suggests.
std::vector<kjit::Target> targets_of(const CompileArguments& arguments, const kjit::Module& module);

void info(bool json);
/// The CUDA source, or the IR after `pass` if that is not empty.
void emit(const SourceArguments& source, const std::string& pass);
void compile(const CompileArguments& arguments);

}  // namespace tools
