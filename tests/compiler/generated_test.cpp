// Random programs must mean the same to the host compiler, to kjit on each device, and to the host
// compiler again once kjit has printed them as CUDA.
// KJIT_TEST_PROGRAMS sets how many run, and KJIT_TEST_SEED the first one's seed.

#include <algorithm>
#include <optional>
#include <random>
#include <sstream>

#include "tests/compiler/cuda_on_the_host.hpp"
#include "tests/compiler/program_generator.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

/// Each program answers this many inputs, which take different paths through it.
constexpr int input_count = 32;
/// The inputs are its multiples.
constexpr unsigned input_step = 2654435761;

using Answers = std::vector<unsigned>;

struct GeneratedProgram {
  unsigned seed;
  std::string text;

  std::string with_kernel() const {
    return "#define ROOT\n" + text +
           "[[kjit::kernel]] void k(U step, U* out) {\n"
           "  out[kjit::tid()] = answer(step * U(kjit::tid()));\n"
           "}\n";
  }

  std::string description() const { return "seed " + std::to_string(seed) + ":\n" + with_kernel(); }
};

unsigned setting(const char* variable, unsigned otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? static_cast<unsigned>(std::stoul(value)) : otherwise;
}

std::vector<GeneratedProgram> generate_programs(unsigned default_count) {
  std::vector<GeneratedProgram> programs(setting("KJIT_TEST_PROGRAMS", default_count));
  unsigned seed = setting("KJIT_TEST_SEED", 1);
  for (GeneratedProgram& program : programs) {
    program = {seed, ProgramGenerator(seed).program()};
    ++seed;
  }
  return programs;
}

/// Gathers programs, so that one run of the host compiler serves all.
class HostBatch {
 public:
  /// Both return the index of the answers in what `run_all` gives.
  std::size_t add_program(const std::string& text) {
    source_ << "#define ROOT ::" << scope() << "\nnamespace " << scope() << " {\n"
            << text << "}\n#undef ROOT\n";
    main_ << "for (unsigned i = 0; i < count; ++i) out[i] = " << scope() << "::answer(step * i);\n";
    return finish_one();
  }

  std::size_t add_printed(const std::string& printed) {
    source_ << in_namespace(printed, scope());
    main_ << launch_of(printed, scope(), input_count, "step, out");
    return finish_one();
  }

  std::vector<Answers> run_all() const {
    std::ostringstream all;
    all << cuda_shim << "extern \"C\" int printf(const char*, ...);\n"
        << source_.str() << "int main() {\nconst unsigned count = " << input_count
        << ", step = " << input_step << "u;\nunsigned out[count] = {};\n"
        << main_.str() << "}\n";
    const Scratch folder;
    const Finished compiled = run({"g++", "-std=c++20", "-w", "-fno-strict-aliasing", "-o",
                                   folder / "all", folder.write("all.cpp", all.str())});
    EXPECT_EQ(compiled.status, 0) << compiled.err;
    if (compiled.status != 0) return {};
    const Finished finished = run({folder / "all"});
    EXPECT_EQ(finished.status, 0) << finished.err;
    if (finished.status != 0) return {};
    std::istringstream printed(finished.out);
    std::vector<Answers> answers(count_, Answers(input_count));
    for (Answers& each : answers) {
      for (unsigned& answer : each) printed >> answer;
    }
    return answers;
  }

 private:
  std::string scope() const { return "program" + std::to_string(count_); }

  std::size_t finish_one() {
    main_ << "for (unsigned& each : out) printf(\"%u \", each), each = 0;\n";
    return count_++;
  }

  std::ostringstream source_;
  std::ostringstream main_;
  std::size_t count_ = 0;
};

ON_EVERY_BACK_END(Generated);

TEST_P(Generated, ProgramsAgreeWithTheHostCompiler) {
  struct Trial {
    const GeneratedProgram* program;
    Answers on_device;
    std::size_t original;
    std::optional<std::size_t> printed;
  };
  const std::vector<GeneratedProgram> programs = generate_programs(10);
  HostBatch host;
  std::vector<Trial> trials;
  for (const GeneratedProgram& program : programs) {
    SCOPED_TRACE(program.description());
    EXPECT_NO_THROW({
      const auto module = kjit::Module::from_dialect(program.with_kernel(), {.specialize = false});
      const kjit::Array<unsigned> out = kjit::zeros<unsigned>(input_count);
      module.kernel("k").launch(input_count, input_step, out);
      trials.push_back({&program, out.to_vector(), host.add_program(program.text), {}});
      if (here().is_cpu()) {
        module.compile(kjit::Target("compute_80"));
        trials.back().printed = host.add_printed(module.emit("k"));
      }
    });
  }

  const std::vector<Answers> answers = host.run_all();
  ASSERT_THAT(answers, Not(IsEmpty()));
  for (const Trial& trial : trials) {
    SCOPED_TRACE(trial.program->description());
    EXPECT_EQ(trial.on_device, answers[trial.original]);
    if (trial.printed) {
      EXPECT_EQ(answers[*trial.printed], answers[trial.original]);
    }
  }
}

/// Puts comments and unrelated declarations between the lines of a source.
class Clutterer {
 public:
  explicit Clutterer(unsigned seed) : random_(seed) {}

  std::string clutter(const std::string& source) {
    std::string text;
    std::istringstream lines(source);
    for (std::string line; std::getline(lines, line);) {
      text += line + '\n';
      follow_braces(line);
      if (random_() % 4 == 0) text += one_of(comments_);
      const bool is_between_declarations = line.ends_with(';') || line.ends_with('}');
      if (!is_between_declarations || random_() % 3 != 0) continue;
      const bool is_in_namespace = std::ranges::count(is_namespace_, false) == 0;
      text += one_of(is_in_namespace ? outer_declarations_ : inner_declarations_);
    }
    return text;
  }

 private:
  void follow_braces(const std::string& line) {
    std::string head;
    for (const char c : line) {
      head += c;
      if (c == '{') is_namespace_.push_back(head.find("namespace ") != std::string::npos);
      if (c == '}') is_namespace_.pop_back();
      if (c == '{' || c == '}' || c == ';') head.clear();
    }
  }

  /// A line, in which @ has become a number that no other has.
  std::string one_of(const Words& choices) {
    std::string line;
    for (const char c : choices[random_() % choices.size()])
      line += c == '@' ? std::to_string(lines_added_) : std::string(1, c);
    ++lines_added_;
    return line + '\n';
  }

  const Words comments_ = {
      "// A simple algorithm, with no complex array or tuple.",
      "/* std::max(a, b) ## numeric_limits\n   #include <functional> */",
      "// [[kjit::kernel]] void k() { printf(\"%d\", kjit::vec3()); assert(false); }",
      "/* } \" ' */ // #pragma unroll",
      "",
  };
  const Words outer_declarations_ = {
      "unsigned unrelated@(unsigned x) { return x * @ + 1; }",
      "namespace unrelated@ { struct S0 { char c; }; struct Odd8 { long v; }; struct Mixed8; }",
      "namespace unrelated@ { int answer(int x) { return x; } constexpr int table0[] = {@}; }",
      "constexpr auto unrelated@ = [](auto x) { return [x] { return x + @; }; };",
      "const char* unrelated@() { return \"algorithm complex std::max ## @\"; }",
      "int unrelated@(int x) { static int calls; if (x < 0) throw x; return ++calls; }",
      "[[kjit::kernel]] void unrelated@(char* out) { *out = \"text @\"[*out]; }",
      "[[kjit::kernel]] void unrelated@(kjit::View<float> y) { [&] { y[kjit::tid()] += @; }(); }",
  };
  /// These are allowed both in a class and in a function.
  const Words inner_declarations_ = {
      "struct Unrelated@ { int get() { return [] { return @; }(); } };",
      "using Unrelated@ = decltype([] {});",
      "static_assert(sizeof(\"complex @\") > 1);",
  };
  std::mt19937 random_;
  /// For each brace that is open.
  std::vector<bool> is_namespace_;
  int lines_added_ = 0;
};

TEST(PrintedSource, IgnoresCommentsAndUnrelatedDeclarations) {
  const auto printed = [](const std::string& source) {
    return kjit::Module::from_dialect(source, {.specialize = false}).emit("k");
  };
  for (const GeneratedProgram& program : generate_programs(8)) {
    const std::string cluttered = Clutterer(program.seed).clutter(program.with_kernel());
    SCOPED_TRACE("seed " + std::to_string(program.seed) + ":\n" + cluttered);
    EXPECT_NO_THROW(EXPECT_EQ(printed(cluttered), printed(program.with_kernel())));
  }
}

}  // namespace
}  // namespace testing_kjit
