# Installs kjit, moves the installation, and builds and runs an outside project against it.

set(work ${BUILD}/tests/package)
file(REMOVE_RECURSE ${work})
set(ENV{KJIT_CACHE_DIR} ${work}/cache)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE output)
  set(output "${output}" PARENT_SCOPE)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/first)
file(RENAME ${work}/first "${work}/moved here")
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/outside -B ${work}/outside
    "-DCMAKE_PREFIX_PATH=${work}/moved here" -DCMAKE_CXX_COMPILER=${COMPILER})
run(${CMAKE_COMMAND} --build ${work}/outside)
run(${work}/outside/outside ${CMAKE_CURRENT_LIST_DIR}/outside/axpy.kj)
if(NOT output MATCHES "^12 24 36 by .*/moved here/")
  message(FATAL_ERROR "the outside project printed: ${output}")
endif()

# What `kjit emit` prints is CUDA that nvcc takes too.
run("${work}/moved here/bin/kjit" emit ${CMAKE_CURRENT_LIST_DIR}/outside/axpy.kj --kernel axpy<float>)
file(WRITE ${work}/axpy.cu "${output}")
run(${NVCC} -std=c++20 -cubin ${work}/axpy.cu -o ${work}/axpy.cubin)
file(REMOVE_RECURSE ${work})
