// GLM, unchanged, in a kernel.

#include <filesystem>
#include <glm/ext.hpp>
#include <glm/glm.hpp>

#include "tests/compiler/as_on_the_host.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Glm);

template <class Host>
void expect_agreement_with_glm(const std::string& statements, Host host) {
  const Scratch folder;
  std::filesystem::create_directory_symlink(built("share/glm/glm"), folder / "glm");
  folder.write("all_of_glm.h", R"(
    #undef N
    #undef T
    #undef C
    #undef x
    #include <glm/glm.hpp>
    #include <glm/ext.hpp>)");
  expect_agreement({"all_of_glm.h"}, 1e-4, statements, host, {.include_dirs = {folder.path()}});
}

#define EXPECT_GLM_AS_ON_THE_HOST(...) \
  expect_agreement_with_glm(#__VA_ARGS__, [](int one, auto put) { __VA_ARGS__; })

// clang-format off
TEST_P(Glm, VectorsAndCommonFunctions) {
  EXPECT_GLM_AS_ON_THE_HOST(
    const auto all = [&](auto... v) { ([&] { for (int i = 0; i < v.length(); ++i) put(v[i]); }(), ...); };
    const glm::vec3 a(one, -2.25, 0.5);
    const glm::vec3 b = glm::normalize(glm::vec3(3, one, 4));
    all(glm::cross(a, b), glm::reflect(a, b), glm::refract(b, b, 0.7F), glm::mix(a, b, 0.25F), glm::fract(a),
        glm::clamp(a, 0.0F, 1.0F), glm::smoothstep(0.0F, 1.0F, b), glm::mod(a, 2.0F), glm::pow(b, a), glm::sin(a),
        glm::atan(a, b), glm::inversesqrt(b), glm::round(a), glm::sign(a), glm::isnan(a), glm::lessThan(a, b),
        glm::exp2(glm::dvec2(a)), glm::abs(glm::ivec3(a)), glm::bitCount(glm::uvec2(one, 255)), glm::radians(a));
    put(glm::distance(a, b), glm::pi<float>(), glm::golden_ratio<double>(), glm::epsilon<float>(),
        glm::findMSB(40 * one), glm::floatBitsToUint(a.y)));
}

TEST_P(Glm, TransformsAndQuaternions) {
  EXPECT_GLM_AS_ON_THE_HOST(
    const auto all = [&](auto... m) {
      ([&] { for (unsigned i = 0; i < sizeof m / 4; ++i) put(glm::value_ptr(m)[i]); }(), ...);
    };
    const glm::vec3 axis = glm::normalize(glm::vec3(one, 2, 3));
    const glm::mat4 model = glm::scale(glm::rotate(glm::translate(glm::mat4(1), axis), 0.7F, axis), glm::vec3(2));
    const glm::mat4 view = glm::lookAt(axis * 5.0F, glm::vec3(0), glm::vec3(0, 1, 0));
    const glm::quat turn = glm::angleAxis(0.9F, axis);
    const float numbers[] = {1, 2, float(one), 5};
    all(glm::perspective(1.0F, 1.5F, 0.1F, 50.0F) * view * model, glm::inverse(model), glm::transpose(glm::mat3(view)),
        glm::inverseTranspose(glm::make_mat2(numbers)), glm::mat3_cast(turn), glm::quat_cast(view), turn * axis,
        glm::slerp(turn, glm::quat(axis), 0.3F), glm::eulerAngles(turn));
    put(glm::determinant(model)));
}

TEST_P(Glm, PackingAndNoise) {
  EXPECT_GLM_AS_ON_THE_HOST(
    const glm::vec4 v(0.3 * one, 0.625, 0.125, 0.875);
    const glm::vec2 halves = glm::unpackHalf2x16(glm::packHalf2x16(glm::vec2(v)));
    put(halves.x, halves.y, glm::packUnorm4x8(v) % 1009, glm::packSnorm2x16(glm::vec2(v)) % 1009,
        glm::unpackHalf4x16(glm::packHalf4x16(v)).w, glm::unpackF2x11_1x10(glm::packF2x11_1x10(glm::vec3(v))).y,
        glm::perlin(glm::vec2(v)), glm::simplex(glm::vec2(v)), glm::convertLinearToSRGB(v).x,
        glm::bitfieldInterleave(glm::uint8(one), glm::uint8(6))));
}
// clang-format on

}  // namespace
}  // namespace testing_kjit
