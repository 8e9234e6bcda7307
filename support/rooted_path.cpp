#include "support/rooted_path.hpp"

namespace kjit {

RootedPath to_rooted(const Roots& roots, std::string_view path) {
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const std::string& root = roots[i];
    if (!root.empty() && path.starts_with(root) && path.substr(root.size()).starts_with('/')) {
      return {static_cast<std::int32_t>(i), std::string(path.substr(root.size() + 1))};
    }
  }
  return {RootedPath::no_root, std::string(path)};
}

std::string from_rooted(const Roots& roots, const RootedPath& path) {
  if (path.root == RootedPath::no_root) return path.path;
  return roots.at(static_cast<std::size_t>(path.root)) + '/' + path.path;
}

}  // namespace kjit
