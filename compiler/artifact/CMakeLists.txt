kjit_layer(artifact
  SOURCES artifact.cpp channel.cpp demangle.cpp diagnostic.cpp dtype.cpp name_expression.cpp
          ptx.cpp target.cpp
  USES kjit_support)
