// What a tape records, saves and refuses.

#include <future>

#include "tests/gradients/checked.hpp"

namespace testing_kjit {
namespace {

using kjit::AnyArray;
using kjit::Tape;

constexpr const char* tape_kernels = R"(
template <class T>
[[kjit::kernel]] void square(kjit::View<const T> x, kjit::View<T> y) { y[kjit::tid()] = x[kjit::tid()] * x[kjit::tid()]; }
[[kjit::kernel]] void advance(kjit::View<const double> k, kjit::View<double> x) {
  x[kjit::tid()] += 0.01 * sin(k[0] * x[kjit::tid()]);
}
[[kjit::kernel]] void rank(kjit::View<const double> x, kjit::View<int> count, kjit::View<double> slots) {
  slots[kjit::atomic_add(count[0], 1)] = x[kjit::tid()];
})";

class Tapes : public EveryDeviceTest {
 protected:
  void SetUp() override {
    EveryDeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    x_ = kjit::from_vector<double>({1, 2, 3});
    x_.enable_grad();
    y_ = kjit::zeros<double>(3);
  }

  void square(const AnyArray& x, const AnyArray& y) const {
    module_.kernel("square").launch(x.size(), x, y);
  }
  Tape squares() {
    return kjit::record([&] {
      square(x_, y_);
      loss_ = kjit::sum(y_);
    });
  }
  std::vector<double> gradient() const { return x_.grad().to_vector(); }

  kjit::Module module_ = kjit::Module::from_dialect(tape_kernels);
  kjit::Array<double> x_;
  kjit::Array<double> y_;
  AnyArray loss_;
};
FOR_CPU_AND_CUDA(Tapes);

TEST_P(Tapes, AddToGradientsAndSaveNothingNeedless) {
  const Tape tape = squares();
  EXPECT_EQ(tape.size(), 2U);
  EXPECT_EQ(tape.saved_bytes(), 0U);
  tape.backward(loss_);
  EXPECT_THAT(gradient(), ElementsAre(2, 4, 6));
  tape.backward(loss_);
  EXPECT_THAT(gradient(), ElementsAre(4, 8, 12));
  EXPECT_FALSE(y_.has_grad());
}

TEST_P(Tapes, WorkInPlaceEndsWithItsFinalValues) {
  const Tape tape = kjit::record([&] {
    square(x_, x_);
    square(x_, y_);
    kjit::copy(x_, y_);
    loss_ = kjit::sum(x_);
  });
  for (const double times : {1, 2}) {
    tape.backward(loss_);
    EXPECT_THAT(gradient(), ElementsAre(4 * times, 32 * times, 108 * times));
    EXPECT_THAT(x_.to_vector(), ElementsAre(1, 16, 81));
  }
  kjit::copy(x_.grad(), kjit::from_vector<double>({1, 0, -1}));
  tape.backward();
  EXPECT_THAT(gradient(), ElementsAre(4, 0, -108));
}

TEST_P(Tapes, DifferentiateCopiesFillsSumsAndScans) {
  const auto x = samples(12);
  const auto picks = kjit::from_vector<int>({1, 1, 5});
  EXPECT_AGREES(
      [&] {
        const auto y = x.clone();
        kjit::copy(y.slice({1, 12}), y.slice({0, 11}));
        y.slice({0, 12, 5}).fill(2);
        kjit::copy(y.slice({6, 9}), x.indexed({picks}));
        picks.fill(0);
        kjit::inclusive_scan(y, y);
        const auto z = y.to(cpu()).clone().to(here());
        kjit::exclusive_scan(x.reshape({3, 4}).transpose(), z.reshape({4, 3}));
        kjit::copy(y.slice({0, 1}), kjit::sum(x));
        kjit::copy(y.slice({1, 2}), kjit::dot(x, x));
        return kjit::dot(y, x);
      },
      {x});
  const auto pairs = samples(8).reinterpret<std::complex<double>>();
  EXPECT_AGREES(
      [&] {
        return weighed(kjit::dot(pairs.slice({0, 2}), pairs.slice({2, 4})).reinterpret<double>());
      },
      {pairs});
}

TEST_P(Tapes, FindAGradientThroughAnEarlierViewAndCountItOnce) {
  const auto whole = kjit::from_vector<double>({1, 2, 3, 4});
  const auto early = whole.slice({1, 4});
  whole.enable_grad();
  const Tape tape = kjit::record([&] {
    square(early, y_);
    loss_ = kjit::dot(y_, whole.slice({0, 3}).clone());
  });
  tape.backward(loss_);
  EXPECT_THAT(whole.grad().to_vector(), ElementsAre(4, 4 + 9, 12 + 16, 24));
  early.enable_grad();
  tape.backward(loss_);
  EXPECT_THAT(early.grad().to_vector(), ElementsAre(13, 28, 24));
  EXPECT_THAT(whole.grad().to_vector(), ElementsAre(8, 26, 56, 48));
}

TEST_P(Tapes, CheckpointsGiveTheSameGradientInTheRootOfTheMemory) {
  const auto k = kjit::full<double>(1, 1.5);
  const auto run = [&](int steps, bool checkpoints) {
    const auto x = samples(4);
    x.enable_grad();
    k.enable_grad();
    k.grad().zero();
    const Tape tape = kjit::record(
        [&] {
          for (int i = 0; i < steps; ++i) {
            module_.kernel("advance").launch(4, k, x);
            if (i == 7) kjit::copy(x.slice({0, 1}), kjit::sum(x));
          }
          loss_ = weighed(x);
        },
        {.checkpoints = checkpoints});
    const std::vector<double> last = x.to_vector();
    tape.backward(loss_);
    EXPECT_EQ(x.to_vector(), last);
    return std::tuple(tape.saved_bytes(), k.grad().to_vector()[0], x.grad().to_vector()[1]);
  };
  const auto [all_bytes, by_k, by_x] = run(400, false);
  const auto [few_bytes, thin_by_k, thin_by_x] = run(400, true);
  EXPECT_NEAR(thin_by_k, by_k, 1e-12);
  EXPECT_NEAR(thin_by_x, by_x, 1e-12);
  EXPECT_GE(all_bytes, 400U * 32);
  EXPECT_LT(few_bytes, 2U * 20 * 32);
  EXPECT_LT(std::get<0>(run(1600, true)), 2U * 40 * 32);
}

TEST_P(Tapes, ForwardAndBackwardRunInOneGraph) {
  const kjit::Graph graph = kjit::capture([&] {
    x_.grad().zero();
    kjit::record([&] {
      square(x_, y_);
      square(y_, y_);
      loss_ = kjit::sum(y_);
    }).backward(loss_);
  });
  graph.launch();
  EXPECT_THAT(gradient(), ElementsAre(4, 32, 108));
  x_.fill(-1);
  graph.launch();
  EXPECT_THAT(gradient(), Each(-4));
  EXPECT_REFUSED(UnsupportedError, "replay of a graph", kjit::record([&] { graph.launch(); }));
}

TEST_P(Tapes, PlainCudaNeedsABackwardLaunchOfItsOwn) {
  const kjit::Module plain = kjit::Module::from_cuda(R"(
    __global__ void grow(double* x) { x[threadIdx.x] = exp(x[threadIdx.x] * x[threadIdx.x]); }
    __global__ void back(const double* before, const double* after, const double* d_after, double* d_before) {
      d_before[threadIdx.x] += d_after[threadIdx.x] * 2 * before[threadIdx.x] * after[threadIdx.x];
    })");
  const kjit::Grid grid{.threads = {3}};
  const auto grow = [&] { plain.kernel("grow").launch(grid, y_); };
  const auto work = [&](const std::function<void()>& middle) {
    square(x_, y_);
    middle();
    square(y_, y_);
    return loss_ = weighed(y_);
  };
  kjit::copy(x_, samples(3));
  EXPECT_REFUSED(UnsupportedError, "the launch of grow",
                 kjit::record([&] { work(grow); }).backward(loss_));
  EXPECT_REFUSED(ArgumentError, "neither takes",
                 kjit::record([&] {
                   work([&] { kjit::with_backward(grow, [](const kjit::Gradients&) {}); });
                 }).backward(loss_));
  EXPECT_THAT(gradient(), Each(0));
  const auto with_own = [&] {
    kjit::with_backward(grow, [=, y = y_](const kjit::Gradients& d) {
      const AnyArray result = d.take(y);
      plain.kernel("back").launch(grid, d.before(y), y, result, d[y]);
    });
  };
  EXPECT_AGREES([&] { return work(with_own); }, {x_});
  kjit::record([&] { work(with_own); }).backward(loss_);
  const std::vector<double> once = gradient();
  x_.grad().zero();
  kjit::record([&] { work(with_own); }, {.checkpoints = true}).backward(loss_);
  EXPECT_EQ(gradient(), once);
}

TEST_P(Tapes, RefuseOnlyWhatLiesOnTheWayToTheLoss) {
  const auto slots = kjit::zeros<double>(3);
  AnyArray largest;
  AnyArray ranked;
  AnyArray of_bits;
  const Tape tape = kjit::record([&] {
    square(x_, y_);
    loss_ = kjit::sum(y_);
    largest = kjit::maximum(y_);
    module_.kernel("rank").launch(3, x_, kjit::zeros<int>(1), slots);
    ranked = kjit::sum(slots);
    of_bits = kjit::sum(y_.reinterpret<std::int64_t>().clone().reinterpret<double>());
  });
  EXPECT_REFUSED(UnsupportedError, "cannot differentiate maximum", tape.backward(largest));
  EXPECT_REFUSED(CompileError, "cannot differentiate 'rank'", tape.backward(ranked));
  EXPECT_REFUSED(UnsupportedError, "bit cast", tape.backward(of_bits));
  tape.backward(loss_);
  EXPECT_THAT(gradient(), ElementsAre(2, 4, 6));
}

TEST_P(Tapes, IntegerVariablesCarryNoGradient) {
  const kjit::Module module = kjit::Module::from_dialect(kernel_with("y[i] = x[i] * count;", R"(
        [[kjit::global]] int count;
        [[kjit::kernel]] void list(kjit::View<const T> x, kjit::View<long> large) {
          if (x[kjit::tid()] > 1) large[kjit::atomic_add(count, 1)] = kjit::tid();
        })"));
  kjit::record([&] {
    module.kernel("list").launch(3, x_, kjit::empty<long>(3));
    module.kernel("k").launch(3, x_, y_);
    loss_ = kjit::sum(y_);
  }).backward(loss_);
  EXPECT_THAT(gradient(), Each(2));
}

TEST_P(Tapes, AnArrayThatChangedOutsideIsAnError) {
  const auto refused = [&](const std::function<void()>& change) {
    const Tape tape = squares();
    change();
    EXPECT_REFUSED(ArgumentError, "changed outside the tape", tape.backward(loss_));
  };
  refused([&] { x_.slice({0, 1}).fill(7); });
  refused([&] { square(x_, y_); });
  if (here().is_cpu()) refused([&] { x_.data()[1] = 9; });
  const Tape tape = kjit::record([&] {
    square(x_, y_);
    std::async(std::launch::async, [&] { y_.zero(); }).get();
    loss_ = kjit::sum(y_);
  });
  EXPECT_REFUSED(ArgumentError, "changed outside the tape", tape.backward(loss_));
  EXPECT_THAT(gradient(), Each(0));
}

TEST_P(Tapes, BadCallsSayWhatIsWrong) {
  const Tape tape = squares();
  EXPECT_REFUSED(ArgumentError, "does not write this loss", tape.backward(kjit::zeros<double>(1)));
  EXPECT_REFUSED(ArgumentError, "real floating-point", tape.backward(kjit::zeros<int>(1)));
  EXPECT_REFUSED(ArgumentError, "empty handle", Tape().backward());
  EXPECT_REFUSED(UnsupportedError, "recording already", kjit::record([&] { squares(); }));
  EXPECT_REFUSED(UnsupportedError, "while recording", kjit::record([&] { tape.backward(); }));
  x_.set_grad(AnyArray());
  EXPECT_REFUSED(ArgumentError, "call enable_grad", tape.backward(loss_));
}

TEST_P(Tapes, ACheckNamesTheWorstElementAndLeavesAllAsItWas) {
  const kjit::Kernel wrong =
      kjit::Module::from_dialect(
          kernel_with("y[i] += x[i] * (i == 1 ? kjit::stop_gradient(x[i]) : x[i]);"))
          .kernel("k");
  const kjit::GradientCheck check = kjit::check_gradient(
      [&] {
        wrong.launch(3, x_, y_);
        return kjit::sum(y_);
      },
      {y_, x_});
  EXPECT_FALSE(check);
  EXPECT_EQ(check.gradient, 2);
  EXPECT_NEAR(check.estimate, 4, 1e-8);
  EXPECT_THAT(check.to_string(), HasSubstr("input 1, element 1"));
  EXPECT_THAT(x_.to_vector(), ElementsAre(1, 2, 3));
  EXPECT_THAT(y_.to_vector(), Each(0));
  EXPECT_THAT(gradient(), Each(0));
}

TEST_P(Tapes, RecordATunersOneLaunchAndKeepTheCodeThatRan) {
  const FreshCache cache;
  const std::string path = cache.write("k.kj", kernel_with("y[i] += x[i] * x[i] + 0 * N;"));
  const kjit::Module module = kjit::Module::from_file(path, {.defines = {{"N", "0"}}});
  const Tape tape = kjit::record([&] {
    module.tune("k", {{"N", {1, 2}}}).launch(3, x_, y_);
    module.kernel("k").launch(3, x_, y_);
    loss_ = kjit::sum(y_);
  });
  EXPECT_EQ(tape.size(), 3U);
  cache.write("k.kj", kernel_with("y[i] = x[i];"));
  module.reload();
  tape.backward(loss_);
  EXPECT_THAT(gradient(), ElementsAre(4, 8, 12));
}

TEST_P(Tapes, ABundleHoldsTheAdjointsThatItWasAskedFor) {
  const Scratch folder;
  kjit::Module::from_dialect(
      tape_kernels, {.name_expressions = {"square<double>", kjit::adjoint_of("square<double>")}})
      .save(folder / "k.kjb", {here().target()});
  const NoCompiler none;
  module_ = kjit::Module::from_file(folder / "k.kjb");
  squares().backward(loss_);
  EXPECT_THAT(gradient(), ElementsAre(2, 4, 6));
  EXPECT_REFUSED(UnsupportedError, "'kjit::adjoint<advance>'",
                 kjit::record([&] { module_.kernel("advance").launch(3, x_, y_); }).backward(y_));
}

TEST_P(Tapes, AStoredBundlesAdjointStillRuns) {
  struct Ball {
    int turns;
    float speed;
  };
  const auto bundle = kjit::Module::from_file(built("share/fixtures/bundle-v2/adjoint.kjb"));
  const auto balls = kjit::from_vector<Ball>({{3, 2}, {1000, 1}});
  const auto y = kjit::zeros<float>(2);
  const auto gain = bundle.global<float>("gain");
  balls.enable_grad();
  gain.enable_grad();
  kjit::record([&] {
    bundle.kernel("spin").launch(2, balls.clone(), y);
    loss_ = kjit::sum(y);
  }).backward(loss_);
  EXPECT_EQ(balls.grad().to_vector()[0].speed, 24);
  EXPECT_EQ(balls.grad().to_vector()[1].speed, 2000);
  EXPECT_THAT(gain.grad().to_vector(), ElementsAre(9));
}

}  // namespace
}  // namespace testing_kjit
