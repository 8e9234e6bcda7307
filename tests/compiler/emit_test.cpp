#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

constexpr const char* two_kernels = R"(
#define GAIN 3
struct Unused { int secret; };
float boost(float x) { return GAIN * x; }  // A comment.
double boost(double x) { return 77 * x; }
float scale(float x) { return 55 * x; }

[[kjit::kernel]] void first(float scale, kjit::View<float> y) {
  if (scale > 0)
    y[kjit::tid()] = boost(scale);
}

[[kjit::kernel]] void second(kjit::View<float> y) { y[0] = std::cos(scale(1)); }
)";

TEST(Emit, IsStructuredAndKeepsTheUsersNames) {
  const auto module = kjit::Module::from_dialect(R"(
    template <class T> T squared(T x) { return x * x; }
    [[kjit::kernel]] void k(int steps, float* out) {
      float total = 0;
      for (int step = 0; step < steps; ++step) {
        if (out[step] < 0) break;
        total += squared(out[step]);
      }
      *out = total;
    })");
  EXPECT_THAT(module.emit(),
              AllOf(HasSubstr("int steps_,"), HasSubstr("total_"), HasSubstr("for (;;) {"),
                    HasSubstr("break;"), Not(HasSubstr("goto")), Not(HasSubstr("template"))));
}

TEST(Emit, GivesTheIrAfterAnyPass) {
  const auto module = kjit::Module::from_dialect(axpy_source);
  const auto after = [&](const char* pass) { return module.emit_ir(pass, "axpy<float>"); };
  EXPECT_THAT(after("lower"), AllOf(HasSubstr("fmul contract float"), Not(HasSubstr("<4 x i32>"))));
  EXPECT_THAT(after("widen"), AllOf(HasSubstr("load <4 x i32>"), HasSubstr("@kjit_locate")));
  EXPECT_THAT(after("legalise"), AllOf(HasSubstr("threadIdx.x"), Not(HasSubstr("@kjit_locate"))));
  EXPECT_REFUSED(CompileError, "no pass 'wide'; the passes are lower, ", after("wide"));
  EXPECT_REFUSED(UnsupportedError, "no IR", kjit::Module::from_cuda("").emit_ir("lower"));
}

TEST(Emit, HoldsOnlyWhatTheKernelReaches) {
  const std::string text = kjit::Module::from_dialect(two_kernels).emit("first");
  for (const char* absent :
       {"Unused", "77", "55", "second", "cos", "A comment", "#define", "#include"})
    EXPECT_THAT(text, Not(HasSubstr(absent)));
}

TEST(Emit, OfTheWholeModuleIsPlainCuda) {
  const std::string text = kjit::Module::from_dialect(two_kernels).emit();
  const kjit::CompileReport report =
      kjit::Module::from_cuda(text, {.flags = {"-std=c++20"}}).compile(kjit::Target("sm_90"));
  EXPECT_EQ(report.kernels.size(), 4U);
}

TEST(Emit, AnEditRebuildsOnlyTheKernelsThatReachIt) {
  const FreshCache cache;
  const auto builds_after = [](const std::string& from, const std::string& to) {
    std::string source = two_kernels;
    source.replace(source.find(from), from.size(), to);
    return kjit::Module::from_dialect(source, {.specialize = false})
        .compile(kjit::Target("sm_90"))
        .compiled;
  };
  EXPECT_EQ(builds_after("", ""), 2);
  EXPECT_EQ(builds_after("  if (scale", "\n  // New.\n\n  if (scale"), 0);
  EXPECT_EQ(builds_after("77", "78"), 0);
  EXPECT_EQ(builds_after("GAIN 3", "GAIN 4"), 1);
}

TEST(Emit, InAFileOfFiftyKernelsAnEditRebuildsOnlyWhatItReaches) {
  const FreshCache cache;
  std::string fifty = "int helper() { return 1; }\n";
  for (int i = 0; i < 50; ++i) {
    const std::string number = std::to_string(i);
    fifty.append("[[kjit::kernel]] void k")
        .append(number)
        .append("(int* y) {\n  *y = 100")
        .append(number);
    fifty.append(i % 10 == 0 ? " + helper();\n}\n" : ";\n}\n");
  }
  const auto builds_after = [&](const std::string& from, const std::string& to) {
    std::string source = fifty;
    source.replace(source.find(from), from.size(), to);
    return kjit::Module::from_dialect(source).compile(kjit::Target("compute_80")).compiled;
  };
  EXPECT_EQ(builds_after("", ""), 50);
  EXPECT_EQ(builds_after("10037", "std::sqrt(4.0f) + kjit::popcount(3)"), 1);
  EXPECT_EQ(builds_after("return 1", "return 2"), 5);
  EXPECT_EQ(
      builds_after("int helper", "\n\n// A block of atomic, complex half-truths.\nint helper"), 0);
}

TEST(Emit, LineInformationNamesTheUsersOwnLines) {
  const FreshCache cache;
  const Scratch folder;
  folder.write("h.h", "\n\nfloat cube(float x) { return x * x * R\"(a\nb)\"[1]; }");
  const auto module = kjit::Module::from_file(
      folder.write("k.kj",
                   "#include \"h.h\"\n[[kjit::kernel, kjit::block(2)]] void k(float* y) {\n\n\n\n\n"
                   "  kjit::barrier();\n  y[kjit::tid()] = cube(2);\n}"),
      {.line_info = true});
  module.save(folder / "k.ptx", {kjit::Target("compute_80")});
  EXPECT_THAT(read_file(folder / "k.ptx"),
              AllOf(HasSubstr('"' + folder / "k.kj"), testing::ContainsRegex("\\.loc\t[0-9]+ 8 ")));
  const kjit::Array<float> y = kjit::zeros<float>(2, kjit::device("cpu"));
  module.kernel("k").launch(2, y);
  EXPECT_THAT(y.to_vector(), Each(4 * '\n'));
  const kjit::Cache entries;
  const std::string object =
      folder.write("k.so", entries.show(entries.list({.target = "cpu"}).at(0).key).binary);
  EXPECT_THAT(run({"objdump", "--dwarf=decodedline", object}).out,
              testing::ContainsRegex("k.kj +8 "));
}

/// The machine code that `prepare` has made for the CPU.
std::string cpu_code_of(const auto& prepare) {
  const FreshCache cache;
  const kjit::DeviceScope scope(kjit::device("cpu"));
  prepare();
  const std::string entry = read_file(kjit::Cache().list().at(0).path);
  return run({"objdump", "-d", cache.write("k.so", entry.substr(entry.find("\177ELF")))}).out;
}

TEST(Emit, CpuCodeIsVectorised) {
  EXPECT_THAT(cpu_code_of([] { axpy().prepare(1, kjit::zeros<float>(1), kjit::zeros<float>(1)); }),
              testing::ContainsRegex("fmadd[0-9]+ps|mulps|fmla\tv"));
}

TEST(Emit, SoAreTheLoopsBetweenBarriers) {
  EXPECT_THAT(cpu_code_of([] {
                dialect(R"(
      [[kjit::kernel, kjit::block(256)]] void k(int steps, kjit::View<float> x) {
        [[kjit::shared]] float held[512];
        const int me = kjit::local_id();
        held[me] = held[me + 256] = x[kjit::tid()];
        for (int step = 0; step < steps; ++step) {
          kjit::barrier();
          const float other = held[me + step];
          kjit::barrier();
          held[me] *= other;
        }
        x[kjit::tid()] = held[me];
      })")
                    .kernel("k")
                    .prepare(1, kjit::zeros<float>(1));
              }),
              testing::ContainsRegex("mulps|fmul\tv"));
}

}  // namespace
}  // namespace testing_kjit
