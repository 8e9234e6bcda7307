#include "support/setting.hpp"

#include <cstdlib>

#include "support/log.hpp"
#include "support/text.hpp"

namespace kjit {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string complaint_about(const char* variable, std::string_view text, const char* advice,
                            const char* replacement) {
  return fmt::format("{} is '{}'; write {}. It counts as {}", variable, printable(text), advice,
                     replacement);
}

void warn_of_setting(const char* variable, const std::string& message) {
  warn_once(variable, message);
}

}  // namespace kjit
