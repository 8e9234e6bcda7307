cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(kjit REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside kjit::kjit)
target_compile_options(outside PRIVATE -Wall -Wextra -Wconversion -Werror)
