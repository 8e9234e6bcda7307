#pragma once

// The compiler options that kjit knows: how each is spelled, and what becomes of it.

#include <optional>
#include <string_view>

namespace kjit {

struct KnownFlag {
  enum class Value {
    none,
    word,     ///< It ends at the next flag.
    level,    ///< The same, but it may be left out.
    macro,    ///< It may hold spaces and dashes.
    path,     ///< So may this.
    options,  ///< A list of another program's options.
  };
  enum class Use {
    both,         ///< NVRTC and nvcc take it.
    nvrtc,        ///< nvcc does not.
    nvcc,         ///< Only nvcc needs to be told.
    host,         ///< It has no bearing on device code.
    no_code,      ///< The result could not be loaded.
    stale_cache,  ///< It reads files behind the cache's back.
  };

  /// The short name, which stands for both.
  std::string_view name;
  std::string_view long_name;
  Value value = Value::none;
  Use use = Use::both;
};

struct FlagMatch {
  const KnownFlag* flag;
  /// Where an attached value starts in the word, past any `=`; else the word's size.
  std::size_t value_start;
};

/// The flag that a word starts with.
std::optional<FlagMatch> find_flag(std::string_view word);

/// Whether an option of the host's compiler, such as `-fPIC`, leaves device code as it is.
bool is_harmless_host_option(std::string_view option);

/// Whether an option would make ptxas write no cubin, or one for another target.
bool diverts_ptxas(std::string_view option);

}  // namespace kjit
