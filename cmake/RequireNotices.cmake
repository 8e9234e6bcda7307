# cpack runs this first. A package is made to be passed on, so a missing notice is then an error.
set(ENV{KJIT_REQUIRE_NOTICES} 1)
