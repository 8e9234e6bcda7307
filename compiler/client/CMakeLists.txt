kjit_layer(client
  SOURCES jobs/cached_job.cpp jobs/job_record.cpp jobs/runners.cpp jobs/snapshot.cpp
          jobs/supported_targets.cpp
          options/flag_summary.cpp options/flag_syntax.cpp options/flags.cpp options/gencode.cpp
          options/known_flags.cpp options/link_options.cpp options/options.cpp
          programs/binary_program.cpp programs/bundle_program.cpp programs/bundling.cpp
          programs/cuda_program.cpp programs/derived.cpp programs/dialect_program.cpp programs/tuning_store.cpp programs/linked_program.cpp
          programs/linking.cpp programs/name_groups.cpp programs/prebuilt_program.cpp programs/program.cpp
          programs/translations.cpp
          toolkit/compilers.cpp toolkit/toolkit_search.cpp
          workers/inheritance.cpp workers/limits.cpp workers/process_memory.cpp workers/worker.cpp
          workers/worker_pool.cpp
  USES kjit_artifact kjit_cache)

file(RELATIVE_PATH worker_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/kjit)
set_source_files_properties(toolkit/compilers.cpp PROPERTIES COMPILE_DEFINITIONS
  "KJIT_WORKER_FROM_LIB=\"${worker_from_lib}\";KJIT_BUILD_TOOLKIT=\"${KJIT_LASTING_TOOLKIT}\"")
