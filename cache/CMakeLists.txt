kjit_layer(cache SOURCES entry.cpp folder.cpp manifest.cpp store.cpp USES kjit_support)
