// The whole-array algorithms beside CUB, and kernels that work on rows beside cuSPARSE and PyTorch.

#include <cmath>
#include <numeric>

#include "benchmarks/baselines/libraries.hpp"
#include "benchmarks/dialect_kernels.hpp"

namespace bench {
namespace {

class Libraries : DialectKernels {
 public:
  explicit Libraries(Results& results) : results_(&results) {}

  void algorithms(int bits) {
    const int size = 1 << bits;
    const std::string suffix = ", 2^" + std::to_string(bits) + " elements";
    const auto row = [&](const std::string& name, double speed, std::pair<double, double> times) {
      results_->push_back({name + suffix, "CUB", times.first, times.second, at_least(speed)});
    };
    const kjit::Array<float> x = noise<float>(size, 1, 1);
    const kjit::Array<float> y = noise<float>(size, 2, 1);
    row("sum", 0.95, reduction("sum", x, y, [&] { return kjit::sum(x); }));
    row("minimum", 0.95, reduction("minimum", x, y, [&] { return kjit::minimum(x); }));
    row("maximum", 0.95, reduction("maximum", x, y, [&] { return kjit::maximum(x); }));
    row("dot", 0.95, reduction("dot", x, y, [&] { return kjit::dot(x, y); }));
    const kjit::Array<int> small = noise<int>(size, 3, 10);
    row("exclusive scan of ints", 0.95, scan("exclusive_scan_ints", kjit::exclusive_scan, small));
    row("inclusive scan of ints", 0.95, scan("inclusive_scan_ints", kjit::inclusive_scan, small));
    row("exclusive scan of floats", 0.75, scan("exclusive_scan_floats", kjit::exclusive_scan, x));
    row("inclusive scan of floats", 0.75, scan("inclusive_scan_floats", kjit::inclusive_scan, x));
    row("select", 0.95, select(x));
    row("sort of floats", 0.95, sort("sort_floats", x, {}));
    const auto keys =
        noise<std::uint16_t>(2 * std::int64_t{size}, 4, 65536).reinterpret<unsigned>();
    row("sort of pairs", 0.95, sort("sort_pairs", keys, small));
  }

  /// Each row has the entries of a square stencil of that side, or for a side of 0 of a cross.
  void sparse_product(int grid, int side, int group) {
    std::vector<int> starts = {0};
    std::vector<int> columns;
    const int rows = grid * grid;
    const int reach = std::max(side / 2, 1);
    for (int row = 0; row < rows; ++row) {
      for (int down = -reach; down <= reach; ++down) {
        for (int right = -reach; right <= reach; ++right) {
          if (side != 0 || down == 0 || right == 0)
            columns.push_back((row + (down * grid) + right + rows) % rows);
        }
      }
      std::sort(columns.begin() + starts.back(), columns.end());
      starts.push_back(static_cast<int>(columns.size()));
    }
    const auto first = kjit::from_vector(starts);
    const auto at = kjit::from_vector(columns);
    const auto values = noise<float>(at.size(), 1, 1);
    const auto x = noise<float>(rows, 2, 1);
    const auto ours = kjit::zeros<float>(rows);
    const auto theirs = kjit::zeros<float>(rows);
    const kjit::Kernel kernel = module.kernel("sparse_product<" + std::to_string(group) + ">");
    SparseCall call{rows,          starts.back(), first.data(),  at.data(),
                    values.data(), x.data(),      theirs.data(), stream.native_handle()};
    const auto function = library_.find<int(SparseCall&)>("sparse_product");
    const auto [kjit, cusparse] =
        queued([&] { kernel.launch(std::int64_t{rows} * group, first, at, values, x, ours); },
               [&] { require(function(call) == 0, "cuSPARSE's status"); });
    require_close(ours, theirs, "the sparse product");
    results_->push_back({"SpMV, " + std::to_string(starts[1]) + " entries a row", "cuSPARSE", kjit,
                         cusparse, at_least(1)});
  }

  void softmax(std::int64_t columns, const char* name, std::int64_t threads_a_row) {
    const std::int64_t rows = (1 << 24) / columns;
    const auto x = noise<float>(rows * columns, 1, 8).reshape({rows, columns});
    const auto y = kjit::empty_like(x);
    const auto in = x.reinterpret<kjit::vec4>().reshape({rows, columns / 4});
    const auto out = y.reinterpret<kjit::vec4>().reshape({rows, columns / 4});
    const kjit::Kernel kernel = module.kernel(name);
    const double taken = alone([&] { kernel.launch(rows * threads_a_row, in, out); });
    std::vector<float> expected = x.select(0, -1).to_vector();
    for (float& value : expected) value = std::exp(value);
    const float total = std::reduce(expected.begin(), expected.end());
    for (float& value : expected) value /= total;
    require_close(y.select(0, -1), kjit::from_vector(expected), "the softmax");
    results_->push_back(
        {"softmax, rows of " + std::to_string(columns), "PyTorch", taken, NAN, at_least(1)});
  }

 private:
  /// With its workspace allocated beforehand. kjit's time includes allocating its own.
  Work cub(const char* name, CubCall call) const {
    const auto function = library_.find<int(CubCall&)>(name);
    call.stream = stream.native_handle();
    require(function(call) == 0, "CUB's status");
    const auto workspace = kjit::empty<char>(call.bytes);
    call.workspace = workspace.data();
    return [function, call, workspace]() mutable { require(function(call) == 0, "CUB's status"); };
  }

  static CubCall call_on(const kjit::AnyArray& input, const kjit::AnyArray& output,
                         const kjit::AnyArray& second = {},
                         const kjit::AnyArray& second_output = {}) {
    return {input.data(), output.data(), second ? second.data() : nullptr,
            second_output ? second_output.data() : nullptr, static_cast<int>(input.size())};
  }

  std::pair<double, double> reduction(const char* name, const kjit::Array<float>& x,
                                      const kjit::Array<float>& y,
                                      const std::function<kjit::Array<float>()>& ours) const {
    const auto theirs = kjit::zeros<float>(1);
    const auto times = queued(ours, cub(name, call_on(x, theirs, y)));
    require_close(ours(), theirs, name);
    return times;
  }

  template <class T>
  std::pair<double, double> scan(const char* name, decltype(&kjit::inclusive_scan) function,
                                 const kjit::Array<T>& x) const {
    const kjit::Array<T> ours = kjit::empty_like(x);
    const kjit::Array<T> theirs = kjit::empty_like(x);
    const auto times = queued([&] { function(ours, x); }, cub(name, call_on(x, theirs)));
    require_close(ours, theirs, name);
    return times;
  }

  std::pair<double, double> select(const kjit::Array<float>& x) const {
    const auto flags = noise<std::uint8_t>(x.size(), 5, 2).reinterpret<bool>();
    const auto ours = kjit::zeros<float>(x.size());
    const auto theirs = kjit::zeros<float>(x.size());
    const auto count = kjit::zeros<int>(1);
    const auto times = queued([&] { kjit::select(ours, x, flags); },
                              cub("select_flagged", call_on(x, theirs, flags, count)));
    require(kjit::select(ours, x, flags).to_vector()[0] == count.to_vector()[0], "the count");
    require_close(ours, theirs, "the selection", 0);
    return times;
  }

  /// Each sample starts with copies of the unsorted arrays, which are not timed.
  template <class Key>
  std::pair<double, double> sort(const char* name, const kjit::Array<Key>& start,
                                 const kjit::Array<int>& first_values) const {
    const kjit::Array<Key> keys = start.clone();
    const kjit::Array<Key> sorted = start.clone();
    const kjit::Array<int> values = first_values ? first_values.clone() : first_values;
    const kjit::Array<int> moved = first_values ? first_values.clone() : first_values;
    const Work restore = [&] {
      kjit::copy(keys, start);
      if (values) kjit::copy(values, first_values);
    };
    const Work ours = [&] { values ? kjit::sort(keys, values) : kjit::sort(keys); };
    const auto times =
        compare(40, 10, timed_after(stream, restore, ours),
                timed_after(stream, restore, cub(name, call_on(keys, sorted, values, moved))));
    ours();
    require_close(keys, sorted, name, 0);
    if (values) require_close(values, moved, name, 0);
    return times;
  }

  Results* results_;
  kjit::SharedLibrary library_ = compile_baseline(
      {"nvcc", "-std=c++20", "-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-lcusparse"},
      {"libraries.cu", "libraries.hpp"});
};

}  // namespace

void measure_algorithms(Results& results) {
  Libraries work(results);
  attempt("2^20 elements", [&] { work.algorithms(20); });
  attempt("2^26 elements", [&] { work.algorithms(26); });
  attempt("SpMV of 5", [&] { work.sparse_product(2048, 0, 1); });
  attempt("SpMV of 81", [&] { work.sparse_product(512, 9, 8); });
  attempt("softmax of 32", [&] { work.softmax(32, "group_softmax<8>", 8); });
  attempt("softmax of 128", [&] { work.softmax(128, "group_softmax<32>", 32); });
  attempt("softmax of 4096", [&] { work.softmax(4096, "block_softmax<4>", 256); });
}

}  // namespace bench
