// Kernels from a seeded generator, held to finite differences. KJIT_TEST_SEEDS sets how many.

#include "tests/gradients/checked.hpp"

namespace testing_kjit {
namespace {

/// Its values stay of a moderate size, and its branches are unlikely to turn within a difference's
/// step.
class KernelGenerator {
 public:
  explicit KernelGenerator(unsigned seed) : random_(seed), has_block_(seed % 3 == 0) {}

  std::string source() {
    std::string body =
        "T a = x[i], b = x[(i + 3) % n], c = y[i], local[4] = {a, b, 0.5, c}; V v(a, b, c); S s[2] "
        "= {{a, 1, v}, {b, 2, v}}; int j = i;\n";
    if (has_block_) body += "[[kjit::shared]] T tile[8]; const int l = kjit::local_id();\n";
    body += statements(6, 0, false, has_block_);
    body += "y[i] += a + 2 * b + 3 * c + local[j % 4] + v.x * v.z + s[i % 2].real * s[1].v.y;";
    return kernel_with(body,
                       "using V = kjit::Vec<T, 3>; struct S { T real; int whole; V v; };"
                       "void mix(T& p, T& q) { const T old = p; p = sin(p * q); q = cos(old); }",
                       "double", has_block_ ? 8 : 0);
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  std::string one_of(const std::vector<std::string>& all) { return all[below(all.size())]; }

  /// Fills in the capitals after each $, from left to right.
  std::string expanded(const std::string& pattern, const std::function<std::string(char)>& fill) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at)
      text += pattern[at] == '$' ? fill(pattern[++at]) : std::string(1, pattern[at]);
    return text;
  }

  std::string part(char kind, int depth) {
    const auto from = [&](const std::vector<std::string>& patterns) {
      return expanded(one_of(patterns), [&](char inner) { return part(inner, depth + 1); });
    };
    if (kind == 'I') return from({"i", "j", "(i + j)", "(j * 3 + 1)", "s[j % 2].whole"});
    if (kind == 'P')
      return from(
          {"a", "b", "c", "local[$I % 4]", "v[$I % 3]", "s[$I % 2].real", "s[$I % 2].v.y", "y[i]"});
    if (kind == 'C')
      return from(
          {"$I % 3 == 0", "$P > 0.4371", "x[$I % n] < 0.5713", "($I % 2 == 1 && $P < 0.7193)"});
    if (depth > 2 || below(4) == 0) return from({"$P", "$P", "x[$I % n]", "0.625"});
    return from({"($E + $E)", "($E - $E)", "($E * $E)", "($E / (2 + sin($E)))", "sin($E)",
                 "atan($E)", "exp(cos($E))", "sqrt(2 + tanh($E))", "($C ? $E : $E)",
                 "dot(v, s[$I % 2].v)", "hypot(1.0, $E)", "[&](T z) { return z * $E; }($E)"});
  }

  /// `is_uniform` where all of a block's threads come alike.
  std::string statements(std::size_t count, int depth, bool is_in_loop, bool is_uniform) {
    std::vector<std::string> patterns = {"$P = tanh($E);",
                                         "$P *= cos($E);",
                                         "$P += sin($E);",
                                         "mix($P, $P);",
                                         "j = ($I + 1) % 8;",
                                         "s[$I % 2] = S{tanh($E), j, v};",
                                         "v = normalize(V(2 + sin($E), $E, $P));",
                                         "std::swap($P, $P);",
                                         "std::swap(s[0], s[$I % 2]);"};
    const std::string turn = "t" + std::to_string(depth);
    if (depth < 3) {
      patterns.insert(patterns.end(), {"if ($C) { $B }", "if ($C) { $B } else { $B }",
                                       "for (int " + turn + " = 0; " + turn + " < $I % 4; ++" +
                                           turn + ") { j = (j + " + turn + ") % 8; $L }",
                                       "{ int " + turn + " = n; do { " + turn +
                                           " /= 2; $L } while (" + turn + " > 1); }"});
    }
    if (is_in_loop) patterns.insert(patterns.end(), {"if ($C) break;", "if ($C) continue;"});
    if (depth > 0 && !has_block_) patterns.emplace_back("if ($C) { y[i] = $E; return; }");
    if (is_uniform) {
      patterns.insert(
          patterns.end(),
          {"$P = tanh(kjit::block_sum($E) / 8);", "$P = sin(kjit::group<4>().scan($E));",
           "tile[l] = $E; kjit::barrier(); a = tanh(tile[$I % 8]); kjit::barrier();"});
      if (depth < 2)
        patterns.push_back("for (int " + turn + " = 0; " + turn + " < n / 6; ++" + turn +
                           ") { $U }");
    }
    std::string text;
    while (count-- > 0) {
      text += expanded(one_of(patterns),
                       [&](char kind) {
                         if (kind != 'B' && kind != 'L' && kind != 'U') return part(kind, 0);
                         return statements(1 + below(3), depth + 1,
                                           kind == 'L' || (is_in_loop && kind == 'B'), kind == 'U');
                       }) +
              '\n';
    }
    return text;
  }

  std::mt19937 random_;
  bool has_block_;
};

ON_EVERY_BACK_END(GeneratedAdjoints);

TEST_P(GeneratedAdjoints, AgreeWithFiniteDifferences) {
  const char* asked = std::getenv("KJIT_TEST_SEEDS");
  const unsigned long seeds = asked != nullptr ? std::stoul(asked) : 12;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const bool checks_races = here().is_cpu() && !stands_in() && seed % 2 == 0;
    expect_right_gradient(KernelGenerator(seed).source(), 16,
                          {.checks = kjit::Checks{.races = checks_races}});
  }
}

}  // namespace
}  // namespace testing_kjit
