#pragma once

namespace kjit {

/// How compiles use the cache folder. `on`, the default, reads and writes it.
enum class CacheMode {
  on,
  readonly,  ///< Takes hits from disk, and changes nothing there.
  memory,    ///< Never touches the cache folder.
};

}  // namespace kjit
