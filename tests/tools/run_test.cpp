#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using nlohmann::json;
using testing::StartsWith;

constexpr const char* dialect_source = R"(
#include <cstdio>
template <class T>
[[kjit::kernel]] void set(T value, kjit::View<T> y) { y[kjit::tid()] = value; }
[[kjit::kernel]] void add(kjit::View<const int, 2> x, kjit::View<int, 2> y) {
  auto [row, col] = kjit::tid<2>();
  y(row, col) += x(row, col);
}
[[kjit::kernel]] void keep(void* any) {}
[[kjit::kernel]] void greet(kjit::View<int> y) { printf("hello\n"); }
)";

template <class T>
std::string bytes_of(std::initializer_list<T> values, bool big_endian = false) {
  std::string all;
  for (const T& value : values) {
    std::string one(reinterpret_cast<const char*>(&value), sizeof value);
    if (big_endian) std::ranges::reverse(one);
    all += one;
  }
  return all;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& elements,
                bool fortran = false, char version = 1) {
  std::string header = "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
                       ", 'shape': " + shape + ", }";
  const std::size_t field = version == 1 ? 2 : 4;
  do header += ' ';
  while ((8 + field + header.size()) % 64 != 0);
  header.back() = '\n';
  return std::string("\x93NUMPY") + version + '\0' + bytes_of({header.size()}).substr(0, field) +
         header + elements;
}

/// Runs `kjit run` on the current device, with files in a folder of its own.
struct Runner {
  Finished file(const std::string& path, Words words) const {
    words.insert(words.begin(),
                 {built("bin/kjit"), "run", "--device", kjit::current_device().id(), path});
    return run(words);
  }
  Finished operator()(const Words& words) const { return file(source, words); }

  /// What a kernel that does nothing prints for one argument.
  Finished keep(const std::string& word, Words more = {}) const {
    more.insert(more.begin(), {"keep", "--extent", "1", word});
    return (*this)(more);
  }
  Finished keep_file(const std::string& bytes) const { return keep(folder.write("in.npy", bytes)); }

  Scratch folder;
  std::string source = folder.write("k.kj", dialect_source);
};

void expect_failure(const Finished& finished, int status, const std::string& text) {
  EXPECT_EQ(finished.status, status) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr(text));
  EXPECT_EQ(finished.out, "");
}

ON_EVERY_DEVICE(RunAnywhere);

TEST_P(RunAnywhere, PrintsTheWritableArrays) {
  EXPECT_EQ(Runner()({"add", "--extent", "2,3", "arange:2x3", "ones:2x3"}).out,
            "y: int32 [2, 3]\n[[1, 2, 3],\n [4, 5, 6]]\n");
}

TEST_P(RunAnywhere, RepeatsForATimingAndKeepsTheResultOfOneRun) {
  const json result = json::parse(
      Runner()({"add", "--extent", "1,2", "--repeat", "3", "ones:1x2", "arange:1x2", "--json"})
          .out);
  EXPECT_EQ(result["arrays"], json::parse(R"([{"position": 2, "name": "y", "type": "int32",
                                               "shape": [1, 2], "values": [1, 2]}])"));
  EXPECT_EQ(result["timing"]["runs"], 3);
  EXPECT_LE(result["timing"]["min_ms"], result["timing"]["median_ms"]);
}

TEST_P(RunAnywhere, SavesByNameOrPositionEvenOverAnInput) {
  const Runner tool;
  const std::string y = tool.folder.write("y.npy", npy("'<i4'", "(1, 2)", bytes_of({5, 7})));
  EXPECT_THAT(tool({"add", "--extent", "1,2", "--save", "y=" + y, "ones:1x2", y, "--save",
                    "1=" + tool.folder / "x.npy"})
                  .out,
              testing::EndsWith("y: int32 [1, 2], saved to " + y + "\n"));
  EXPECT_EQ(read_file(y), npy("'<i4'", "(1, 2)", bytes_of({6, 8})));
  EXPECT_EQ(read_file(tool.folder / "x.npy"), npy("'<i4'", "(1, 2)", bytes_of({1, 1})));
}

TEST_P(RunAnywhere, KeepsAKernelsPrintfOutOfTheJson) {
  const Finished finished = Runner()({"greet", "--extent", "1", "zeros:1", "--json"});
  EXPECT_EQ(json::parse(finished.out)["kernel"], "greet");
  EXPECT_THAT(finished.err, HasSubstr("hello\n"));
}

class RunOnGpu : public CudaTest {};

TEST_F(RunOnGpu, TakesPlainCudaWithSharedMemory) {
  const Runner tool;
  const std::string source = tool.folder.write("k.cu", R"(__global__ void reverse(short* y) {
    extern __shared__ short tile[];
    tile[threadIdx.x] = y[threadIdx.x];
    __syncthreads();
    y[threadIdx.x] = tile[LAST - threadIdx.x];
  })");
  EXPECT_THAT(tool.file(source, {"reverse", "-D", "LAST=2", "--grid", "1", "--block", "3",
                                 "--shared", "6", "arange:3"})
                  .out,
              HasSubstr("int16 [3]\n[2, 1, 0]\n"));
}

TEST_F(RunOnGpu, TakesAPrebuiltImageWhoseParametersHaveNoTypes) {
  for (const char* count : {"2", "2:int32"}) {
    EXPECT_EQ(Runner()
                  .file(built("share/test-images/kernels.ptx"),
                        {"scale", "--grid", "1", "--block", "3", "ones:3", count})
                  .out,
              "argument 1: float32 [3]\n[2, 2, 1]\n");
  }
}

class RunTool : public DeviceTest {
 protected:
  void SetUp() override { use("cpu"); }

  Finished set(const std::string& type, const std::string& number) const {
    return tool({"set<" + type + ">", "--extent", "1", number, "zeros:1"});
  }

  Runner tool;
};

TEST_F(RunTool, ANumberIsRoundedOnceWithItsTypeOrWithout) {
  const std::string source = tool.folder.write(
      "half.kj", "[[kjit::kernel]] void k(kjit::half h, kjit::View<float> y) { y[0] = h; }");
  // Just above the midpoint of two halves, which is the nearest float.
  for (const std::string word : {"1.00048828125001", "1.00048828125001:float16"})
    EXPECT_THAT(tool.file(source, {"k", "--extent", "1", word, "zeros:1"}).out,
                HasSubstr("[1.0009766]"));
}

TEST_F(RunTool, NumbersMayBeNegativeAndIntegersStayExact) {
  for (const auto& [type, word, printed] : std::vector<std::array<std::string, 3>>{
           {"long", "-9223372036854775807", "[-9223372036854775807]"},
           {"long", "true", "[1]"},
           {"unsigned long", "0xffffffffffffffff", "[18446744073709551615]"},
           {"float", "-.1", "[-0.1]"},
           {"float", "-inf", "[-inf]"},
           {"float", "2.5:float16", "[2.5]"}})
    EXPECT_THAT(set(type, word).out, HasSubstr(printed));
  expect_failure(set("long", "2.5"), 1, "cannot hold");
  expect_failure(set("long", "300:uint8"), 1, "argument 1 (300:uint8): unsigned char cannot hold");
  expect_failure(set("long", "-9223372036854775809"), 2, "does not fit in 64 bits");
}

TEST_F(RunTool, AFileOfNoDimensionsIsANumber) {
  EXPECT_THAT(
      set("float", tool.folder.write("a.npy", npy("'>f8'", "()", bytes_of({1.5}, true)))).out,
      HasSubstr("[1.5]"));
}

TEST_F(RunTool, FreshArraysTakeEitherNameOfATypeAndAreAbbreviated) {
  EXPECT_EQ(tool.keep("arange:1000").out, "any: float32 [1000]\n[0, 1, 2, ..., 997, 998, 999]\n");
  EXPECT_EQ(tool.keep("ones:1:std::complex<double>").out, "any: complex128 [1]\n[1+0j]\n");
  EXPECT_EQ(tool.keep("zeros:3x0:uint8").out, "any: uint8 [3, 0]\n[]\n");
  expect_failure(tool.keep("arange:200:int8"), 1, "signed char cannot hold 128");
  expect_failure(tool.keep("zeros:4611686018427387904x4"), 1, "argument 1 (zeros:");
}

TEST_F(RunTool, ReadsEveryVersionOrderAndKindOfElement) {
  for (const auto& [bytes, printed] : std::vector<std::array<std::string, 2>>{
           {npy("'>i2'", "(2, 3)", bytes_of<short>({1, 4, 2, 5, 3, -6}, true), true, 2),
            "int16 [2, 3]\n[[1, 2, 3],\n [4, 5, -6]]"},
           {npy("'>c8'", "(1,)", bytes_of({1.F, -2.F}, true), false, 3), "complex64 [1]\n[1-2j]"},
           {npy("'<f2'", "(1L,)", bytes_of<kjit::Half>({0.1F})), "float16 [1]\n[0.1]"},
           {npy("'|b1'", "(2,)", bytes_of<char>({0, 2})), "bool [2]\n[false, true]"},
           {npy("'<u8'", "(0, 2)", "", true), "uint64 [0, 2]\n[]"}})
    EXPECT_EQ(tool.keep_file(bytes).out, "any: " + printed + '\n');
}

TEST_F(RunTool, ABadFileIsRefusedByNameAndCause) {
  const std::string good = npy("'<i4'", "(2,)", bytes_of({1, 2}));
  for (const auto& [bytes, cause] : std::vector<std::array<std::string, 2>>{
           {"", "it is empty"},
           {"1,2,3\n", "it is not a .npy file"},
           {"PK\3\4", "it is a zip archive"},
           {good.substr(0, 30), "it is truncated"},
           {good.substr(0, good.size() - 1), "it is truncated: it has 7 of the 8 bytes"},
           {good + good, "it goes on after its last element"},
           {npy("'<i4'", "(2,)", "", false, 4), "its format version is 4.0"},
           {npy("'|O'", "(2,)", ""), "it holds Python objects"},
           {npy("[('a', '<i4')]", "(2,)", ""), "it holds a structured array"},
           {npy("'<f16'", "(2,)", ""), "its element type '<f16' is not supported"},
           {npy("'<i4'", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", "1234"), "it has 9 dimensions"},
           {npy("'<i4'", "(-1,)", ""), "its header is malformed"},
           {npy("'<i4'", "(1000000000000000,)", ""), "it is truncated"},
           {npy("'<i4'", "(4611686018427387904,)", ""), "its shape [4611686018427387904] is too"}})
    expect_failure(tool.keep_file(bytes), 1, tool.folder / "in.npy: " + cause);
  expect_failure(tool.keep(tool.folder / "none.npy"), 1, "none.npy: No such file");
}

TEST_F(RunTool, SavesAreCheckedBeforeTheKernelRuns) {
  const auto greet = [&](const std::string& save) {
    return tool({"greet", "--extent", "1", "zeros:1", "--save", save});
  };
  const std::string out = tool.folder / "out.npy";
  expect_failure(greet("z=" + out), 1, "greet(View<int> y) has no parameter 'z'");
  expect_failure(greet("0=" + out), 1, "a position from 1");
  expect_failure(greet("y=" + tool.folder / "none/out.npy"), 1, "none/out.npy: No such file");
  expect_failure(greet("y=" + tool.folder.path().string()), 1, "not a regular file");
  expect_failure(greet("y"), 2, "--save needs PARAM=OUT.npy");
  expect_failure(tool({"set<float>", "--extent", "1", "1", "zeros:1", "--save", "value=" + out}), 1,
                 "a number, not an array");
  expect_failure(tool({"add", "--extent", "1,1", "ones:1x1", "ones:1x1", "--save", "x=" + out,
                       "--save", "y=" + out}),
                 1, "another argument is saved to that file");
  EXPECT_FALSE(std::filesystem::exists(out));
}

TEST_F(RunTool, AFailedSaveLeavesTheOldFileAndNothingElse) {
  const Scratch results;
  const std::string out = results.write("out.npy", "old");
  expect_failure(run({"/bin/sh", "-c", "ulimit -f 8192 && exec \"$@\"", "sh", built("bin/kjit"),
                      "run", tool.source, "keep", "--device", "cpu", "--extent", "1",
                      "zeros:4000000", "--save", "1=" + out}),
                 1, "out.npy: File too large");
  EXPECT_EQ(read_file(out), "old");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(results.path())), 1);
}

TEST_F(RunTool, TakesFp8AndSavesItAsFloats) {
  const std::string out = tool.folder / "out.npy";
  EXPECT_EQ(tool.keep("arange:2:fp8_e4m3").out, "any: float8_e4m3fn [2]\n[0, 1]\n");
  tool.keep("arange:3:__nv_fp8_e5m2", {"--save", "any=" + out});
  EXPECT_EQ(read_file(out), npy("'<f4'", "(3,)", bytes_of({0.F, 1.F, 2.F})));
  expect_failure(tool.keep("arange:500:fp8_e4m3"), 1, "cannot hold 465");
}

class RunVectors : public RunTool {
 protected:
  Finished one(const std::string& kernel, Words words) const {
    words.insert(words.begin(), {kernel, "--extent", "1"});
    return tool.file(source, words);
  }
  std::string floats(const std::string& name, const std::string& shape) const {
    return tool.folder.write(name, npy("'<f4'", shape, bytes_of<float>({1, 2, 3, 4, 5, 6})));
  }

  std::string source = tool.folder.write("v.kj", R"(
    using namespace kjit;
    [[kjit::kernel]] void shift(View<vec3> p, vec3 by) { p[0] += by; }
    [[kjit::kernel]] void set(View<mat2> m, mat2 to) { m[0] = to; }
    [[kjit::kernel]] void deep(View<Mat<float, 2, 3>, 4> m) {}
    template <class T> [[kjit::kernel]] void any(View<T> x) {}
    template <class T, int N> [[kjit::kernel]] void scale(View<Vec<T, N>> p, T by) { p[0] *= by; }
    template <class T> [[kjit::kernel]] void stretch(View<Vec<T, 3>> p, T by) { p[0] *= by; }
    template <class T, int R, int C>
    [[kjit::kernel]] void apply(View<const Mat<T, R, C>> m, View<const Vec<T, C>> x,
                                View<Vec<T, R>> y) { y[0] = m[0] * x[0]; })");
};

TEST_F(RunVectors, AreMadeFreshOrFromAListAndPrintedAsNumbers) {
  EXPECT_EQ(one("shift", {"arange:2", "-1,.5,10"}).out,
            "p: Vec<float32, 3> [2]\n[[-1, 1.5, 12],\n [3, 4, 5]]\n");
  EXPECT_EQ(one("set", {"ones:2", "-.5,2,3,4"}).out,
            "m: Mat<float32, 2, 2> [2]\n[[[-0.5, 2], [3, 4]],\n [[1, 1], [1, 1]]]\n");
  EXPECT_EQ(json::parse(one("set", {"zeros:1", "1,2,3,inf", "--json"}).out)["arrays"],
            json::parse(R"([{"position": 1, "name": "m", "type": "Mat<float32, 2, 2>",
                             "shape": [1], "values": [[[1, 2], [3, "inf"]]]}])"));
  expect_failure(one("shift", {"zeros:1", "1,2"}), 1, "needs 3 numbers with commas");
  expect_failure(one("shift", {"zeros:1", "1,2,"}), 2, "expected a number");
  expect_failure(one("shift", {"zeros:1", "1,2,3:vec3i"}), 1, "got a kjit::Vec<int, 3>");
}

TEST_F(RunVectors, HaveNamesAsTypes) {
  for (const auto& [name, printed] : std::vector<std::array<std::string, 2>>{
           {"kjit::vec2d", "Vec<float64, 2> [1]\n[[0, 1]]"},
           {"Vec<unsigned char,5>", "Vec<uint8, 5> [1]\n[[0, 1, 2, 3, 4]]"},
           {"Mat<complex64, 2, 1>", "Mat<complex64, 2, 1> [1]\n[[[0+0j], [1+0j]]]"}})
    EXPECT_EQ(one("any", {"arange:1:" + name}).out, "x: " + printed + '\n');
  for (const std::string name : {"vec5", "Vec<float>", "Vec<float,0>", "Mat<int,2>", "Vec<vec2,2>"})
    expect_failure(one("any", {"zeros:1:" + name}), 2, "is not a type");
}

TEST_F(RunVectors, AreTheLastDimensionsOfAFile) {
  const std::string out = tool.folder / "out.npy";
  const std::string by =
      tool.folder.write("by.npy", npy("'<f4'", "(3,)", bytes_of({9.F, 8.F, 7.F})));
  EXPECT_EQ(one("shift", {floats("p.npy", "(2, 3)"), by, "--save", "p=" + out}).status, 0);
  EXPECT_EQ(read_file(out), npy("'<f4'", "(2, 3)", bytes_of<float>({10, 10, 10, 4, 5, 6})));
  const std::string deep = floats("deep.npy", "(1, 1, 1, 1, 2, 3)");
  EXPECT_EQ(one("deep", {deep, "--save", "m=" + out}).status, 0);
  EXPECT_EQ(read_file(out), read_file(deep));
  expect_failure(one("shift", {floats("p.npy", "(3, 2)"), by}), 1,
                 "needs View<kjit::Vec<float, 3>>, got Array<float> of shape [3, 2]");
}

TEST_F(RunVectors, ATemplateIsDeducedFromFiles) {
  const std::string points = floats("p.npy", "(2, 3)");
  for (const char* kernel : {"scale", "stretch"})
    EXPECT_THAT(one(kernel, {points, "2.0"}).out, HasSubstr("float32, 3> [2]\n[[2, 4, 6],"));
  EXPECT_EQ(one("apply", {floats("m.npy", "(1, 2, 3)"), points, "zeros:1"}).out,
            "y: Vec<float32, 2> [1]\n[[14, 32]]\n");
  expect_failure(one("scale", {"zeros:1", "2"}), 1, "N cannot be deduced");
}

TEST_F(RunVectors, AFileForAViewOfAnyTypeHoldsNumbersUnlessItsTypeIsGiven) {
  const std::string points = floats("p.npy", "(2, 3)");
  expect_failure(one("any", {points}), 1, "needs View<float>, got Array<float> of shape [2, 3]");
  EXPECT_THAT(one("any", {points + ":vec3"}).out, StartsWith("x: Vec<float32, 3> [2]\n"));
  expect_failure(one("any", {points + ":vec3i"}), 1,
                 "it holds float32 of shape [2, 3], which does not make Vec<int32, 3>");
}

TEST_F(RunTool, TheStatusTellsErrorsFromWrongUsage) {
  expect_failure(tool({"keep", "zeros:1"}), 2, "give --extent");
  expect_failure(tool({"keep", "--grid", "1", "zeros:1"}), 2, "--block");
  expect_failure(tool({"keep", "--extent", "2,", "zeros:1"}), 2, "--extent needs 1 to 4 sizes");
  expect_failure(tool.keep("zeros:1", {"--repeat", "0"}), 2, "--repeat");
  expect_failure(tool.keep("zeros:2:flaot"), 2, "'flaot' is not a type");
  expect_failure(tool.keep("1,5"), 2, "argument 1 (1,5): expected a number");
  expect_failure(tool.keep("zeros:1", {"2"}), 1, "needs 1 argument, got 2");
  const Finished broken = tool.file(tool.folder.write("bad.kj", "nope x;"), {"k", "--extent", "1"});
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.err, StartsWith(tool.folder / "bad.kj:1:1: error: "));
}

}  // namespace
}  // namespace testing_kjit
