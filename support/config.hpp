#pragma once

#include <filesystem>
#include <string>

// The settings in force: what a setter gave, else the environment variable, else the default.
namespace kjit {

/// The variable's value; empty when it is not set.
std::string environment(const char* name);

/// The cores that this process may run on.
unsigned available_cores();

unsigned worker_count();

// Each of these is empty unless the user chose one.
std::filesystem::path chosen_worker_path();
std::filesystem::path chosen_toolkit_path();
std::filesystem::path chosen_driver_path();

/// Empty when there is no home folder to put it in.
std::filesystem::path cache_folder();
void set_cache_folder(const std::filesystem::path& path);

/// `path` made absolute, with no trailing slash; empty stays empty.
std::filesystem::path anchored(const std::filesystem::path& path);

}  // namespace kjit
