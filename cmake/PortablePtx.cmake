# A script: writes the PTX in INPUT to OUTPUT, with the version and the oldest target of CUDA 12.4.
#
# nvcc labels PTX with its own version, which older drivers refuse, and CUDA 13's knows no GPU before
# 7.5. Simple kernels need neither. The assembler holds each instruction to the label, so the build
# fails here if the new label is not true.

file(READ ${INPUT} text)
set(label "\n\\.version [0-9.]+\n\\.target sm_75\n")
if(NOT text MATCHES "${label}")
  message(FATAL_ERROR "${INPUT} does not open with .version and .target sm_75")
endif()
string(REGEX REPLACE "${label}" "\n.version 8.4\n.target sm_50\n" text "${text}")

set(trial ${OUTPUT}.trial)
file(WRITE ${trial}.ptx "${text}")
execute_process(COMMAND ${NVCC} -cubin -arch=sm_75 -Xptxas=-O0 ${trial}.ptx -o ${trial}.cubin
                COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE ${trial}.cubin)
file(RENAME ${trial}.ptx ${OUTPUT})
