#pragma once

#include <kjit/kjit.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "npy.hpp"
#include "run_types.hpp"

// From the words of `kjit run` to a launch's arguments.
namespace tools {

/// What lies between the commas.
std::vector<std::string_view> items_in(std::string_view list);

/// Up to `most` sizes, as in `4x5` or `4,5`. `what` starts the message of the UsageError.
kjit::Shape parse_sizes(std::string_view text, int most, std::string_view what);

/// Whether it reads as a number or a list of them, with or without a type, in range or not.
bool looks_like_number(std::string_view word);

/// One ARG. A file is read once, as it may be a pipe.
struct Word {
  std::string text;
  std::optional<NpyArray> file{};
  std::string path{};
  /// The type that follows the file's name; else `DType()`.
  kjit::DType type{};
};

std::vector<Word> read_words(const std::vector<std::string>& texts);

/// Whether the parameter has a Vec or a Mat, and the file's last dimensions make up that type.
bool folds_for(const NpyArray& file, const kjit::Parameter& parameter);

struct Input {
  kjit::Argument argument;
  /// An empty handle for a value.
  kjit::AnyArray array;
};

/// Arrays with no elements, of the right types and ranks, are enough to deduce from.
enum class Elements : std::uint8_t { all, none };

/// One for each word, with arrays on the current device. Each word has a parameter, which is
/// `untyped` with no `dtype` if nothing is known of it.
std::vector<Input> make_inputs(const std::vector<Word>& words,
                               const std::vector<kjit::Parameter>& parameters, Elements elements);

}  // namespace tools
