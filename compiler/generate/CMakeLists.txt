kjit_layer(generate SOURCES cuda_source.cpp host_source.cpp source_writer.cpp USES kjit_artifact)
