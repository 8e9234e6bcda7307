# As an archive it is hidden inside libkjit.so, where a program's own hiredis cannot take its place.
find_library(kjit_hiredis NAMES libhiredis.a hiredis REQUIRED NO_CACHE)
set(KJIT_HIREDIS_LIBRARY ${kjit_hiredis} CACHE INTERNAL "")
find_path(KJIT_OPENSSL_INCLUDE_DIR openssl/hmac.h REQUIRED)

kjit_layer(cache
  SOURCES connect.cpp entry.cpp eviction.cpp folder.cpp history.cpp lease.cpp ledger.cpp lock.cpp
          manifest.cpp memory_tier.cpp redis.cpp remote.cpp remote_server.cpp remote_settings.cpp
          settings.cpp signing.cpp store.cpp usage.cpp
  USES kjit_support ${KJIT_HIREDIS_LIBRARY})
target_include_directories(kjit_cache SYSTEM PRIVATE ${KJIT_OPENSSL_INCLUDE_DIR})
