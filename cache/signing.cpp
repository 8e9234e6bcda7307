#include "cache/signing.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "support/fail.hpp"
#include "support/shared_library.hpp"

namespace kjit {
namespace {

const SharedLibrary& libcrypto() {
  static const auto* const library =
      new SharedLibrary(fmt::format("libcrypto.so.{}", OPENSSL_SHLIB_VERSION));
  return *library;
}

template <class Function>
Function* in_libcrypto(const char* name) {
  if (Function* function = libcrypto().find<Function>(name)) return function;
  fail<Error>("signing needs OpenSSL's libcrypto.so.{}, which cannot be loaded",
              OPENSSL_SHLIB_VERSION);
}

#define KJIT_CRYPTO(name) in_libcrypto<decltype(name)>(#name)

}  // namespace

std::string tag_of(std::string_view bytes, const std::string& secret) {
  const NoFork scope;  // libcrypto has locks of its own.
  std::string tag(tag_size, '\0');
  if (KJIT_CRYPTO(HMAC)(KJIT_CRYPTO(EVP_sha256)(), secret.data(), static_cast<int>(secret.size()),
                        reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                        reinterpret_cast<unsigned char*>(tag.data()), nullptr) == nullptr)
    fail<Error>("libcrypto refuses to sign with this secret");
  return tag;
}

bool is_tag_of(std::string_view tag, std::string_view bytes, const std::string& secret) {
  return tag.size() == tag_size &&
         KJIT_CRYPTO(CRYPTO_memcmp)(tag.data(), tag_of(bytes, secret).data(), tag_size) == 0;
}

}  // namespace kjit
