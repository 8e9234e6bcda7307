#include "tests/runtime/copy_matrix.hpp"

#include <numeric>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using Array = kjit::Array<int>;

enum class Form { contiguous, strided, indexed, bucketed, bucketed_indexed };
enum class Access { none, to_reaches_from, from_reaches_to };
enum class On { no_stream, destination, source, bystander };

constexpr int count = 5;
constexpr int half = 8;
const std::vector picks = {6, 1, 7, 0, 4};

/// A view of `count` elements over two buffers. It is checked through those, by other code than its
/// own, so the elements that a copy must leave alone are checked too.
class Side {
 public:
  Side(Form form, const kjit::Place& place, const Array& indices, int& next_value)
      : expected_(std::size_t{2} * half) {
    std::iota(expected_.begin(), expected_.end(), next_value);
    next_value += 2 * half;
    low_ = kjit::from_span(std::span(expected_).first(half), place);
    high_ = kjit::from_span(std::span(expected_).last(half), place);
    switch (form) {
      case Form::contiguous:
        set(low_.slice({2, 7}), {2, 3, 4, 5, 6});
        break;
      case Form::strided:
        set(high_.slice({6, 1, -1}), {14, 13, 12, 11, 10});
        break;
      case Form::indexed:
        set(low_.indexed({indices}), picks);
        break;
      case Form::bucketed:
        set(kjit::bucketed({high_.slice({1, 3}), low_.slice({0, 0}), low_.slice({4, 7})}),
            {9, 10, 4, 5, 6});
        break;
      case Form::bucketed_indexed:
        set(kjit::bucketed({high_.slice({0, 5}), low_}).indexed({indices}), {1, 9, 2, 8, 12});
        break;
    }
  }

  const Array& view() const { return view_; }

  void expect_from(const Side& source) {
    for (std::size_t i = 0; i < count; ++i)
      expected_[places_[i]] = source.expected_[source.places_[i]];
  }

  bool is_as_expected() const {
    std::vector<int> all = low_.to_vector();
    for (const int value : high_.to_vector()) all.push_back(value);
    EXPECT_EQ(all, expected_);
    return all == expected_;
  }

 private:
  void set(const Array& view, const std::vector<int>& places) {
    view_ = view;
    places_.assign(places.begin(), places.end());
  }

  Array low_, high_, view_;
  std::vector<std::size_t> places_;
  std::vector<int> expected_;
};

/// One end of the copies. Memory that is `special` is pooled on a GPU, and pinned on the host.
struct End {
  End(kjit::Device where, bool special)
      : device(where),
        is_pooled(special && kjit::is_pool_supported(where)),
        place(special && where.is_cpu() ? kjit::Place(kjit::pinned) : kjit::Place(where)),
        indices(kjit::from_vector(picks, where)),
        stream(where) {}

  Side make(Form form, int& next_value) const {
    const kjit::PoolScope pool(device, is_pooled);
    return {form, place, indices, next_value};
  }

  kjit::Device device;
  bool is_pooled;
  kjit::Place place;
  Array indices;
  kjit::Stream stream;
};

struct Matrix {
  End to;
  End from;
  kjit::Stream bystander;
  bool captured;
  int next_value = 0;

  std::optional<kjit::Stream> given(On on) const {
    if (on == On::no_stream) return std::nullopt;
    if (on == On::bystander) return bystander;
    return on == On::destination ? to.stream : from.stream;
  }

  /// What the error says; empty if the copy must work.
  std::string predicted_error(const kjit::Stream& stream) const {
    if (!captured) return "";
    if (stream.device().is_cpu() && (to.device.is_cuda() || from.device.is_cuda()))
      return "a stream of cpu cannot capture";
    const bool has_access = kjit::is_pool_access_enabled(to.device, from.device) ||
                            kjit::is_pool_access_enabled(from.device, to.device);
    return to.is_pooled && from.is_pooled && !has_access ? "without pool access" : "";
  }

  bool check(Form to_form, Form from_form, On on, bool with_gradient) {
    std::vector<Side> sides = {to.make(to_form, next_value), from.make(from_form, next_value)};
    if (with_gradient) {
      sides.insert(sides.end(), {to.make(to_form, next_value), from.make(from_form, next_value)});
      for (const std::size_t i : {0U, 1U}) sides[i].view().set_grad(sides[i + 2].view());
    }
    const auto all_as_expected = [&] { return std::ranges::all_of(sides, &Side::is_as_expected); };
    const std::optional<kjit::Stream> stream = given(on);
    const auto copy = [&] {
      stream ? kjit::copy(sides[0].view(), sides[1].view(), *stream)
             : kjit::copy(sides[0].view(), sides[1].view());
    };
    const kjit::Stream runs_on =
        stream.value_or(kjit::current_stream(to.device.is_cuda() ? to.device : from.device));
    const kjit::PoolScope from_pool(from.device, from.is_pooled);  // For the staging.
    const kjit::PoolScope to_pool(to.device, to.is_pooled);

    const std::string error = predicted_error(runs_on);
    if (!error.empty()) {
      // The capture must survive the refusal.
      kjit::capture(runs_on, [&] {
        EXPECT_REFUSED(UnsupportedError, error, copy());
      }).launch(runs_on);
      return all_as_expected();
    }
    if (captured) {
      const kjit::Graph graph = kjit::capture(runs_on, copy);
      if (!sides[0].is_as_expected()) return false;
      graph.launch(runs_on);
    } else {
      copy();
    }
    for (std::size_t i = 0; i < sides.size(); i += 2) sides[i].expect_from(sides[i + 1]);
    return all_as_expected();
  }

  bool check_all() {
    for (int cell = 0; cell < 5 * 5 * 4 * 2; ++cell) {
      const std::array choice = {cell % 5, cell / 5 % 5, cell / 25 % 4, cell / 100};
      SCOPED_TRACE("destination form, source form, stream, gradient: " +
                   testing::PrintToString(choice));
      if (!check(Form(choice[0]), Form(choice[1]), On(choice[2]), choice[3] != 0)) return false;
    }
    return true;
  }
};

}  // namespace

void check_copy_matrix(kjit::Device to, kjit::Device from, kjit::Device bystander, bool captured) {
  const bool can_have_access = to != from && kjit::is_pool_access_supported(to, from);
  for (const Access access : {Access::none, Access::to_reaches_from, Access::from_reaches_to}) {
    if (access != Access::none && !can_have_access) return;
    const kjit::PoolAccessScope one_way(from, to, access == Access::to_reaches_from);
    const kjit::PoolAccessScope other_way(to, from, access == Access::from_reaches_to);
    for (const int special : {0, 1, 2, 3}) {
      SCOPED_TRACE("access, kinds of memory: " +
                   testing::PrintToString(std::pair(static_cast<int>(access), special)));
      Matrix matrix{End(to, special % 2 != 0), End(from, special / 2 != 0), kjit::Stream(bystander),
                    captured};
      ASSERT_TRUE(matrix.check_all());
    }
  }
}

}  // namespace testing_kjit
