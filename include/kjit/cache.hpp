#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kjit/cache_mode.hpp"
#include "kjit/choice.hpp"
#include "kjit/export.hpp"
#include "kjit/fwd.hpp"
#include "kjit/reading.hpp"
#include "kjit/remote_cache.hpp"
#include "kjit/target.hpp"

namespace kjit {

/// One cached binary, or one result of tuning.
struct CacheEntry {
  /// The entry's key, as 32 hexadecimal digits.
  std::string key;
  /// The source's name, and for the dialect the kernel and its variant.
  std::string name;
  /// The target that it was compiled for.
  std::string target;
  /// The size of its file.
  std::uint64_t bytes = 0;
  /// Its file.
  std::filesystem::path path;

  /// When it was last stored or hit.
  std::chrono::system_clock::time_point last_used;
  /// Whether it is a result of tuning.
  bool is_tuning = false;
};

/// What `Cache::clear` or `Cache::prune` deleted, or in a dry run would delete.
struct CacheRemoval {
  /// The number of binaries.
  std::uint64_t binaries = 0;
  /// The number of files, including manifests and other intermediate results.
  std::uint64_t files = 0;
  /// Their total size.
  std::uint64_t bytes = 0;
  /// The number of results of tuning.
  std::uint64_t tunings = 0;
};

/// Selects entries. An entry must match every member that is set.
struct CacheFilter {
  /// Text that the name must contain.
  std::string name{};
  /// The target.
  std::string target{};
  /// The least time since the last use.
  std::optional<std::chrono::seconds> older_than{};
  /// The greatest time since the last use.
  std::optional<std::chrono::seconds> newer_than{};
  /// Only results of tuning; or if false, only what was compiled.
  std::optional<bool> is_tuning{};
};

/// How `Cache::list` sorts. The most recently used, or the largest, comes first.
enum class CacheOrder { last_used, name, target, size };

/// All that is kept about one binary, or one result of tuning.
struct CacheDetails {
  /// One kernel in the binary.
  struct Kernel {
    /// Its name and parameters.
    std::string declaration;
    /// Its symbol in the binary.
    std::string symbol;
    /// The registers for each thread; 0 for PTX and for the CPU.
    int registers = 0;
  };

  /// A result of tuning, and which launches it is for.
  struct Tuning {
    /// The winner, and every candidate's time.
    TuningResult result;
    /// The device's model.
    std::string device;
    /// The types of the arguments.
    std::string types;
    /// The layouts of the arrays.
    std::string layouts;
    /// The nearest power of two to each of their dimensions, and then to the launch's.
    std::vector<std::uint64_t> sizes;
  };

  /// What `Cache::list` gives for it.
  CacheEntry entry;
  /// How long it took to compile.
  double compile_seconds = 0;
  /// Why the cache missed when it was compiled.
  std::string reason;
  /// The compiler's options.
  std::vector<std::string> options;
  /// The headers that the source included.
  std::vector<std::string> headers;
  /// Its kernels.
  std::vector<Kernel> kernels;
  /// The compiler's warnings.
  std::string log;
  /// What the compiler was given: for the dialect, the generated source.
  std::string source;
  /// A cubin, PTX, or a shared object.
  std::string binary;
  /// The reading that a plain CUDA source was given; `automatic` for any other code.
  Reading reading = Reading::automatic;
  /// For a result of tuning, in place of all that describes a binary.
  std::optional<Tuning> tuning{};
};

/// A cache's totals. Hits and misses count every process that may write to it.
struct CacheStats {
  /// The binaries that were taken from the cache.
  std::uint64_t hits = 0;
  /// The binaries that had to be built.
  std::uint64_t misses = 0;
  /// The compile time that the hits saved.
  double seconds_saved = 0;
  /// The number of binaries stored.
  std::uint64_t binaries = 0;
  /// The number of files, including manifests and other intermediate results.
  std::uint64_t files = 0;
  /// Their total size.
  std::uint64_t bytes = 0;
  /// The limit on that size.
  std::uint64_t max_bytes = 0;
  /// What this process's memory tier holds.
  std::uint64_t memory_bytes = 0;
  /// The number of results of tuning. They are never evicted, and count towards none of the above.
  std::uint64_t tunings = 0;
};

/// What `Cache::verify` found.
struct CacheCheck {
  /// The number of entries read.
  std::uint64_t checked = 0;
  /// The files that failed a check.
  std::vector<std::filesystem::path> damaged;
};

/// What `Cache::prune` deletes.
struct PruneOptions {
  /// The size to shrink to; by default the cache's size limit.
  std::optional<std::uint64_t> max_bytes{};
  /// Also deletes entries that have not been used for this long.
  std::optional<std::chrono::seconds> older_than{};
  /// Counts, but deletes nothing.
  bool dry_run = false;
};

/// Whether one step of a compile would hit; see `Cache::why`.
struct CacheLookup {
  /// What the step would build.
  std::string name;
  /// Empty for the parse of a dialect source, which serves every target.
  std::string target;
  /// Whether its result is in the cache.
  bool is_hit = false;
  /// Why it is a miss. For a hit, why it was one when it was compiled.
  std::string reason;
};

/// A cache folder, and the process's cache settings.
///
/// Other processes may use the folder at the same time. A folder that does not exist is an empty
/// cache. Members throw Error if the top folder cannot be read or a file cannot be deleted, and
/// skip subfolders that cannot be read. None waits for a device.
///
/// Each static setter takes precedence over its environment variable. An empty path or
/// `std::nullopt` returns the choice to the variable.
class KJIT_API Cache {
 public:
  /// The folder that compiles use now.
  Cache();
  /// Any cache folder. This does not change which one compiles use.
  explicit Cache(const std::filesystem::path& directory);

  /// The folder that compiles use (KJIT_CACHE_DIR).
  static void set_directory(const std::filesystem::path& directory);
  /// More cache folders, which are searched in order and never changed (KJIT_CACHE_READONLY_DIRS).
  static void set_read_only_directories(
      std::optional<std::vector<std::filesystem::path>> directories);
  /// Whether compiles read and write the folder (KJIT_CACHE).
  static void set_mode(std::optional<CacheMode> mode);
  /// Whether to run code from folders that other users own or can write (KJIT_CACHE_SHARED).
  static void set_shared(std::optional<bool> is_shared);
  /// The folder's size limit (KJIT_CACHE_MAX_SIZE; by default 4 GiB).
  static void set_max_size(std::optional<std::uint64_t> bytes);
  /// The size of the memory tier (KJIT_CACHE_MEMORY_SIZE; by default 64 MiB).
  static void set_memory_size(std::optional<std::uint64_t> bytes);
  /// How long to wait while another thread or process compiles the same code (KJIT_CACHE_WAIT; by
  /// default 60 seconds).
  static void set_longest_wait(std::optional<std::chrono::milliseconds> time);

  /// The remote cache, in place of all the KJIT_REMOTE variables. Throws ArgumentError for a
  /// malformed URL, or for a server with neither a secret nor `allow_unsigned`.
  static void set_remote(std::optional<RemoteCache> remote);

  /// Empties this process's memory tier. Modules keep what they hold.
  static void drop_memory();

  /// The folder. It is empty if none was chosen and the user has no home folder.
  const std::filesystem::path& directory() const { return directory_; }

  /// The binaries and the results of tuning that match `filter`.
  std::vector<CacheEntry> list(const CacheFilter& filter = {},
                               CacheOrder order = CacheOrder::last_used) const;

  /// Reads one of those, by its key or the start of it. Throws ArgumentError unless exactly one
  /// matches, and LoadError if it is damaged.
  CacheDetails show(std::string_view key) const;

  /// The cache's totals.
  CacheStats stats() const;

  /// Reads every entry whole, and checks its checksums.
  CacheCheck verify(bool remove_damaged = false) const;

  /// What a new Module with the same source and options would find here, up to its first miss. It
  /// compiles nothing and changes nothing.
  std::vector<CacheLookup> why(const Module& module, const Target& target) const;

  /// Deletes the entries that match `filter`, and empties the memory tier. It deletes only kjit's
  /// own files, and follows no symbolic link.
  CacheRemoval clear(const CacheFilter& filter = {}, bool dry_run = false) const;
  /// Deletes abandoned temporary files and the least recently used entries, with the same care as
  /// `clear`, and empties the memory tier. Results of tuning stay.
  CacheRemoval prune(const PruneOptions& options = {}) const;

 private:
  std::filesystem::path directory_;
};

}  // namespace kjit
