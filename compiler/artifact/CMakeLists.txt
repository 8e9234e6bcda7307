find_library(KJIT_ZSTD_LIBRARY zstd REQUIRED)
find_library(KJIT_LZ4_LIBRARY lz4 REQUIRED)

kjit_layer(artifact
  SOURCES artifact.cpp dtype.cpp member_map.cpp target.cpp
          bundle/bundle.cpp bundle/compression.cpp bundle/format1.cpp bundle/format2.cpp
          bundle/instruction_sets.cpp
          convention/convention.cpp
          image/cubin.cpp image/fatbin.cpp image/host_object.cpp image/image.cpp image/ptx.cpp
          image/tile_cubin.cpp
          names/adjoint_name.cpp names/deduction.cpp names/demangle.cpp names/name_expression.cpp
          protocol/channel.cpp protocol/diagnostic.cpp protocol/work_folders.cpp
          ptx/number.cpp ptx/outline.cpp ptx/scanner.cpp
  USES kjit_support ${KJIT_ZSTD_LIBRARY} ${KJIT_LZ4_LIBRARY})
