# Headers for plain CUDA that need no file of their own. Appends name=path pairs to `headers`.

function(alias_headers text)
  foreach(name IN LISTS ARGN)
    set(path ${CMAKE_CURRENT_BINARY_DIR}/aliases/${name})
    file(CONFIGURE OUTPUT ${path} CONTENT "${text}\n" @ONLY)
    list(APPEND headers cuda/${name}=${path})
  endforeach()
  set(headers ${headers} PARENT_SCOPE)
endfunction()

foreach(name assert float inttypes limits math stddef stdint stdio stdlib string time)
  alias_headers("#include <c${name}>" ${name}.h)
endforeach()
# CUTLASS spells libcu++'s headers this way under CUDA 13, which would bypass our wrappers.
foreach(name cfloat climits cmath cstdint)
  alias_headers("#include <cuda/std/${name}>" cccl/cuda/std/${name})
endforeach()
alias_headers("#include <cmath>" tgmath.h)
alias_headers("#include <complex>" ccomplex complex.h)
alias_headers("#include <algorithm>\n#include <cmath>\n#include <cstdint>\n#include <cstdio>" bits/stdc++.h)
alias_headers("#include <cublas_v2.h>" cublas.h cublasLt.h cusparse.h cusparse_v2.h cusolverDn.h
  cublasXt.h cublas_api.h cusolver_common.h cusolverMg.h cusolverRf.h cusolverSp.h)
alias_headers("#include <cuda_runtime.h>" cuda_runtime_api.h cudnn.h curand.h device_functions.h
  channel_descriptor.h cuda_surface_types.h cuda_texture_types.h driver_functions.h
  surface_functions.h texture_fetch_functions.h)
alias_headers("#include <cuda.h>" cudaTypedefs.h)
alias_headers("#include <math_constants.h>" cupy/math_constants.h)
alias_headers("#include <thrust/complex.h>\nnamespace pycuda = thrust;" pycuda-complex.hpp)
foreach(name cuda_awbarrier.h cuda_awbarrier_primitives.h cuda_pipeline.h cuda_pipeline_primitives.h)
  alias_headers("#include <kjit_async_helpers.h>\n#include_next <${name}>" ${name})
endforeach()

# Only host code can use these, so including them does nothing.
alias_headers(""
  any cctype cerrno clocale condition_variable csignal cstdarg ctype.h cuda_gl_interop.h
  cudaEGL.h cudaGL.h cuda_egl_interop.h
  cuda_profiler_api.h deque device_launch_parameters.h errno.h exception fcntl.h filesystem fstream
  future getopt.h iomanip ios iosfwd iostream istream list locale malloc.h map memory.h mutex nccl.h
  nvrtc.h omp.h ostream pthread.h queue regex set signal.h sstream stack stdarg.h stdbool.h
  stdexcept string strings.h sys/stat.h sys/time.h thread thrust/copy.h thrust/device_ptr.h
  thrust/device_vector.h thrust/execution_policy.h thrust/host_vector.h thrust/reduce.h
  thrust/scan.h thrust/sort.h typeinfo unistd.h unordered_map unordered_set valarray vector
  cfenv compare cstdbool cwchar fenv.h nvToolsExt.h nvtx3/nvToolsExt.h thrust/extrema.h
  thrust/fill.h thrust/sequence.h thrust/transform.h version wchar.h alloca.h cuchar
  cupy/cuda_workaround.h curand_mtgp32_host.h cwctype dirent.h dlfcn.h forward_list shared_mutex
  stdalign.h sys/mman.h sys/resource.h system_error cub/util_allocator.cuh)
# kjit_thrust.h has the algorithms that kernels can call.
foreach(name adjacent_difference binary_search count device_free device_malloc equal find for_each
    gather generate inner_product logical merge mismatch partition remove replace reverse scatter
    set_operations shuffle swap system/cuda/execution_policy tabulate transform_reduce transform_scan
    unique universal_vector device_allocator device_delete device_malloc_allocator device_new
    device_reference memory system_error system/cuda/error system/cuda/memory
    system/cuda/memory_resource system/cuda/vector uninitialized_copy uninitialized_fill)
  alias_headers("" thrust/${name}.h)
endforeach()
foreach(name linear_congruential_engine normal_distribution uniform_int_distribution uniform_real_distribution)
  alias_headers("#include <kjit_stream_names.h>\n#include_next <thrust/random/${name}.h>" thrust/random/${name}.h)
endforeach()
foreach(name for transform histogram merge_sort partition radix_sort reduce run_length_encode scan
    segmented_radix_sort segmented_reduce segmented_sort select)
  alias_headers("" cub/device/device_${name}.cuh)
endforeach()
