kjit_layer(generate SOURCES cuda_source.cpp cpu_source.cpp natives.cpp source_writer.cpp
                            widened_entry.cpp
           USES kjit_artifact)
