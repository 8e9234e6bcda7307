#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

kjit::CompileError error_in(const kjit::Module& module, const char* target = "cpu") {
  try {
    module.compile(kjit::Target(target));
  } catch (const kjit::CompileError& error) {
    return error;
  }
  ADD_FAILURE() << "it compiled";
  return kjit::CompileError("");
}

struct Mistake {
  const char* name;
  /// An @ stands just before the place that the error must point to.
  const char* source;
  const char* message;
  /// Code for a kernel to run, where the rule applies only to what one reaches.
  const char* use = nullptr;
};

using Diagnostic = testing::TestWithParam<Mistake>;

TEST_P(Diagnostic, NamesTheCauseAtItsPlace) {
  std::string source = std::string("// The first line.\n") + GetParam().source;
  if (const char* use = GetParam().use)
    source += std::string("\n[[kjit::kernel]] void k(int n, int* y) { ") + use + "; }";
  const std::size_t at = source.find('@');
  source.erase(at, 1);
  const std::size_t line_start = source.rfind('\n', at) + 1;
  const std::string before = source.substr(0, at);

  const kjit::CompileError error = error_in(kjit::Module::from_dialect(source));
  const std::string first_line =
      std::string(error.what()).substr(0, std::string(error.what()).find('\n'));
  EXPECT_THAT(first_line, HasSubstr(GetParam().message));
  EXPECT_EQ(error.location().file, "kernel.kj");
  EXPECT_EQ(error.location().line, std::ranges::count(before, '\n') + 1);
  EXPECT_EQ(error.location().column, static_cast<int>(at - line_start) + 1) << error.what();
  EXPECT_EQ(error.location().source_line,
            source.substr(line_start, source.find('\n', at) - line_start));
  EXPECT_THAT(error.what(), AllOf(HasSubstr(error.location().source_line), Not(HasSubstr("/<"))));
}

const std::vector<Mistake> mistakes = {
    {"Undeclared", "[[kjit::kernel]] void k(kjit::View<int> y) {\n  y[0] = @nope;\n}",
     "undeclared identifier 'nope'"},
    {"Throw", "void f() { @throw 1; }", "no exceptions", "f()"},
    {"Try", "void f() { @try {} catch (...) {} }", "no exceptions", "f()"},
    {"Typeid", "void f() { @typeid(int); }", "no RTTI"},
    {"Virtual", "struct S { virtual void @f() {} };", "no virtual", "S().f()"},
    {"VirtualBase", "struct A {}; struct S : @virtual A {};", "no virtual", "S s"},
    {"New", "int* f() { return @new int; }", "no heap", "f()"},
    {"Delete", "void f(int* p) { @delete p; }", "no heap", "f(y)"},
    {"Malloc", "extern \"C\" void* malloc(size_t);\nvoid* f() { return @malloc(4); }", "no heap",
     "f()"},
    {"Recursion", "int f(int n) { return n ? @f(n - 1) : 0; }", "no recursion", "*y = f(n)"},
    {"MutualRecursion",
     "int g(int);\nint f(int n) { return g(n); }\nint g(int n) { return @f(n); }", "no recursion",
     "*y = f(n)"},
    {"RecursionInTemplate",
     "template <class T> T f(T n) { return @f(n); }\nint g() { return f(1); }", "no recursion",
     "g()"},
    {"RecursionInLambda",
     "int g() { auto f = [](auto self) -> int { return @self(self); }; return f(f); }",
     "no recursion", "g()"},
    {"RecursionInDestructor", "struct S { ~S() { S @again; } };", "no recursion", "S s"},
    {"FunctionPointer",
     "int one() { return 1; }\nint two() { return 2; }\nint f(int (*g)()) { return @g(); }",
     "no function pointers", "*y = f(n ? one : two)"},
    {"FunctionAddress",
     "int g() { return 1; }\n[[kjit::kernel]] void k(long* y) { *y @= long(&g); }",
     "no function pointers"},
    {"Goto", "void f() { again: @goto again; }", "no goto", "f()"},
    {"Assembly", "void f() { @asm(\"nop\"); }", "no inline assembly", "f()"},
    {"LongDouble", "void f() { long double @x; }", "no long double", "f()"},
    {"LongDoubleLiteral", "double f(double x) { return x @* 1.1L; }", "no long double",
     "*y = f(n)"},
    {"LongDoubleInInstantiation",
     "template <class T> void f() { T @x; }\nvoid g() { f<long double>(); }", "no long double",
     "g()"},
    {"Int128", "__int128 @f() { return 0; }", "compiler-specific", "f()"},
    {"MutableGlobal", "int @count = 0;", "no mutable global", "*y = count"},
    {"StaticLocal", "int f() { static int @calls; return ++calls; }", "no mutable global",
     "*y = f()"},
    {"DynamicConstant", "const float @root = std::sqrt(kjit::tid());", "known at compile time",
     "*y = root"},
    {"Varargs", "int @f(int, ...) { return 0; }", "variadic", "f(1)"},
    {"Packed", "#pragma pack(1)\nstruct @S { char c; int i; };", "no packed structs",
     "S s{}; *y = s.i"},
    {"VariableLength", "void f(int n) { int a[@n]; }", "variable length", "f(n)"},
    {"InMacro", "#define FAIL throw 1\nvoid f() { @FAIL; }", "no exceptions", "f()"},
    {"HostHeader", "#include @<vector>", "no host-only"},
    {"NeverDefined", "int g();\nint f() { return @g(); }", "never defined", "f()"},
    {"NoReturn", "int f(int n) { if (n) return 1; @}", "does not return a value", "*y = f(n)"},
    {"UnknownAttribute", "[[@kjit::kernal]] void k() {}", "unknown attribute"},
    {"CudaKeyword", "@__global__ void k() {}", "from_cuda"},
    {"KernelResult", "[[kjit::kernel]] int @k() { return 1; }", "must return void"},
    {"KernelReference", "[[kjit::kernel]] void k(int& @x) {}", "by value"},
    {"KernelOverload", "[[kjit::kernel]] void @k(int) {}\nvoid k(float) {}", "is overloaded"},
    {"KernelMember", "struct S { [[@kjit::kernel]] void k() {} };", "at namespace scope"},
    {"NotCopyable", "struct S { S(const S&) {} };\n[[kjit::kernel]] void k(S @s) {}",
     "trivially copyable"},
    {"BlockOnAHelper", "[[kjit::block(32)]] void @f() {}", "add [[kjit::kernel]]"},
    {"BlockWithNoSize", "[[kjit::kernel, @kjit::block]] void k() {}", "1 to 3 sizes"},
    {"BlockTooLarge", "[[kjit::kernel, kjit::block(64, @32)]] void k() {}", "1 to 1024 threads"},
    {"BlockOfAnotherRank", "[[kjit::kernel, kjit::block(8)]] void k() { @kjit::local_id<2>(); }",
     "one rank"},
    {"BarrierWithNoBlock",
     "int f() { return @kjit::block_sum(1); }\n[[kjit::kernel]] void k() { f(); }",
     "kjit::block(256)"},
    {"SharedWithNoBlock", "[[kjit::kernel]] void k() { [[kjit::shared]] int @s; s = 1; }",
     "needs a block"},
    {"SharedAtNamespaceScope", "[[@kjit::shared]] int s;", "inside a function"},
    {"SharedWithAValue", "void f() { [[kjit::shared]] int @s = 0; }", "starts with no value",
     "f()"},
    {"SharedWithAConstructor",
     "struct S { S() { kjit::tid(); } };\nvoid f() { [[kjit::shared]] S @s; }",
     "is not constructed", "f()"},
    {"SharedTooLarge",
     "[[kjit::kernel, kjit::block(8)]] void k() { [[kjit::shared]] int @s[60000]; s[0] = 1; }",
     "240000 bytes of shared memory"},
    {"SharedCaptured", "void f() { [[kjit::shared]] int s; [&@s] {}; }", "without capturing"},
    {"GlobalInAFunction", "void f() { [[@kjit::global]] int g; }", "at namespace scope"},
    {"GlobalConst", "[[kjit::global]] const int @g = 1;", "cannot be const"},
    {"GlobalExtern", "[[kjit::global]] extern int @g;", "declared once"},
    {"GlobalTemplate", "template <class T> [[kjit::global]] T @g;", "cannot be a template"},
    {"GlobalComputed", "[[kjit::global]] float @g = std::sqrt(2.0f);", "known at compile time"},
    {"GlobalHoldsAnAddress", "[[kjit::global]] const char* @g = \"text\";", "no address"},
    {"GlobalAddressAsConstant", "[[kjit::global]] int g;\nconstexpr int* p = &@g;",
     "not a constant", "*y = *p"},
    {"PackWithAConstructor",
     "struct P { P(); kjit::View<int> x; };\n[[kjit::kernel]] void k(P @p) {}", "no constructor"},
    {"ViewOfViews", "[[kjit::kernel]] void k(kjit::View<kjit::View<int>> @x) {}",
     "cannot hold Views"},
    {"AtomicOnConst", "void f(kjit::View<const int> x) { @kjit::atomic_add(x[0], 1); }",
     "writable target"},
    {"AtomicOnAByte", "void f(kjit::View<char> x) { kjit::@atomic_add(x[0], 1); }",
     "2, 4 or 8 bytes"},
    {"TwoRanks", "[[kjit::kernel]] void k() { kjit::tid<2>(); @kjit::tid<3>(); }", "one rank"},
    {"IndexCount", "[[kjit::kernel]] void k(kjit::View<int, 2> y) { y@[0] = 1; }",
     "one index for each"},
    {"FloatIndex", "[[kjit::kernel]] void k(kjit::View<int> y) { y@[0.5] = 1; }",
     "must be integers"},
    {"RankFive", "[[kjit::kernel]] void k(kjit::View<int, 5> @y) {}", "rank 1 to 4"},
    {"WriteToConst", "[[kjit::kernel]] void k(kjit::View<const int> x) { x[0] @= 1; }",
     "cannot assign"},
};

INSTANTIATE_TEST_SUITE_P(, Diagnostic, testing::ValuesIn(mistakes),
                         [](const auto& each) { return each.param.name; });

TEST(Diagnostics, AnErrorInAHeaderNamesTheHeader) {
  const Scratch folder;
  const std::string header =
      folder.write("a b/é.h", "\xef\xbb\xbf// one\r\nint f() { return nope; }\r\n");
  const kjit::CompileError error =
      error_in(kjit::Module::from_file(folder.write("a b/k.kj", "#include \"é.h\"")));
  EXPECT_THAT(error.what(), testing::StartsWith(header + ":2:18: error: "));
  EXPECT_EQ(error.location().source_line, "int f() { return nope; }");
}

TEST(Diagnostics, WhatAGpuLacksIsAnErrorAtTheUsersLineAndOnlyForAGpu) {
  const auto module = kjit::Module::from_dialect(
      "[[kjit::kernel]] void k(kjit::View<unsigned> y) {\n\n  y[0] = __builtin_bitreverse32(y[0]) "
      "+ __builtin_readcyclecounter();\n}");
  const kjit::CompileError error = error_in(module, "sm_90");
  EXPECT_THAT(error.what(), AllOf(testing::StartsWith("kernel.kj:3:41: error: "),
                                  HasSubstr("__builtin_"), Not(HasSubstr("generated"))));
  EXPECT_EQ(module.compile(kjit::Target("cpu")).kernels.size(), 1U);
}

TEST(Diagnostics, AnOpenBraceIsBlamedOnTheSourceAndNotOnTheNameExpression) {
  const auto module = kjit::Module::from_dialect("template <class T> [[kjit::kernel]] void k() {",
                                                 {.name_expressions = {"k<int>"}});
  EXPECT_EQ(error_in(module).location().file, "kernel.kj");
}

TEST(Diagnostics, AWrongNameExpressionIsQuoted) {
  EXPECT_REFUSED(CompileError, "<name expression>:1:6: error: use of undeclared identifier 'flaot'",
                 axpy("flaot"));
}

TEST(Diagnostics, WarningsReachTheReportOnAHitToo) {
  const FreshCache cache;
  const auto compile = [] {
    return kjit::Module::from_dialect("#warning mind this\n[[kjit::kernel]] void k() {}")
        .compile(kjit::Target("cpu"));
  };
  EXPECT_THAT(compile().log, HasSubstr("kernel.kj:1:2: warning: mind this"));
  const kjit::CompileReport again = compile();
  EXPECT_EQ(again.compiled, 0);
  EXPECT_THAT(again.log, HasSubstr("mind this"));
}

TEST(Options, TextCannotEscapeFromADefine) {
  EXPECT_REFUSED(ArgumentError, "one line",
                 kjit::Module::from_dialect("", {.defines = {{"A", "1\n#error"}}}));
  EXPECT_REFUSED(ArgumentError, "not a macro's name",
                 kjit::Module::from_dialect("", {.defines = {{"A B", "1"}}}));
}

TEST(Options, AFileThatCannotBeReadIsALoadError) {
  const Scratch folder;
  EXPECT_REFUSED(LoadError, "missing.kj: No such file",
                 kjit::Module::from_file(folder / "missing.kj"));
  EXPECT_REFUSED(LoadError, "notes.txt", kjit::Module::from_file(folder.write("notes.txt", "")));
}

}  // namespace
}  // namespace testing_kjit
