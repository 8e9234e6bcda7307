find_path(KJIT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

kjit_layer(support
  SOURCES build_id.cpp config.cpp cores.cpp cpu_quota.cpp file.cpp gate.cpp hash.cpp log.cpp mutex.cpp
          quantity.cpp rooted_path.cpp setting.cpp setting_syntax.cpp source_text.cpp
          standard_numbers.cpp static_guards.cpp text.cpp threads.cpp
  USES fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(kjit_support SYSTEM PRIVATE ${KJIT_XXHASH_INCLUDE_DIR})
