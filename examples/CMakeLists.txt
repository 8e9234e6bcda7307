find_package(PNG REQUIRED)
find_path(KJIT_CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(KJIT_CSV_LIBRARY csv REQUIRED)
find_library(cudart_static cudart_static HINTS ${KJIT_TOOLKIT} PATH_SUFFIXES lib64 lib NO_CACHE REQUIRED)

function(example_test name)
  add_test(NAME example.${name} COMMAND ${ARGN})
  set_tests_properties(example.${name} PROPERTIES
    ENVIRONMENT KJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# The host code only checks the kernels, and builds much faster so.
add_compile_options(-O1)

# Each checks its own results.
foreach(name periodogram expression image_filter particles kalman tomography conjugate_gradient cloth interop)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE kjit::kjit)
  example_test(${name} ${name})
endforeach()

target_link_libraries(image_filter PRIVATE PNG::PNG)
target_link_libraries(particles PRIVATE PNG::PNG)
target_include_directories(expression SYSTEM PRIVATE ${KJIT_CSV_INCLUDE_DIR})
target_link_libraries(expression PRIVATE ${KJIT_CSV_LIBRARY})

set(fatbin ${PROJECT_BINARY_DIR}/share/examples/interop.fatbin)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/examples)
kjit_nvcc(${fatbin} interop.cu FLAGS -fatbin -arch=compute_75 -code=sm_80,sm_90,compute_75)
target_sources(interop PRIVATE ${fatbin})
target_link_libraries(interop PRIVATE kjit_cuda_headers ${cudart_static} Threads::Threads ${CMAKE_DL_LIBS} rt)

# The examples that take files, on good input and on bad.
set(data ${CMAKE_CURRENT_SOURCE_DIR}/data)
function(example_prints name pattern)
  example_test(${name} ${ARGN})
  set_tests_properties(example.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${pattern})
endfunction()

example_prints(expression.table "^19.125\n998.5\n305.5\n$"
  expression "price * count + rebate + weight + serial - 5000000001" ${data}/orders.csv)
example_prints(expression.code "\\^ there is no function printf" expression "printf(1)" ${data}/orders.csv)
example_prints(expression.syntax "\n      \\^ expected an operator" expression "price }" ${data}/orders.csv)

# orders.csv again, as spreadsheets save it. The formula reads every column.
function(table_test name pattern file)
  example_prints(expression.${name} ${pattern}
    expression ${ARGN} "price * count + rebate + weight + serial - 5000000001" ${data}/${file})
endfunction()
set(right "^19.125\n998.5\n305.5\n$")
table_test(byte-order-mark-and-quotes ${right} orders-quoted.csv)
table_test(semicolons ${right} orders-semicolons.csv)
table_test(tabs-in-utf-16 ${right} orders-utf-16.tsv)
table_test(decimal-comma ${right} orders-decimal-comma.csv --decimal=,)
table_test(decimal-comma-unasked "^line 2, column price: '2,5' .* --decimal=,\n$" orders-decimal-comma.csv)
table_test(decimal-point-unasked "^line 2, column price: '2.5' .* no thousands separator\n$"
  orders-semicolons.csv --decimal=,)

# Tables that are written out here. The formula is the column a.
function(small_table_test name pattern text)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/tables/${name}.csv "${text}")
  example_prints(expression.${name} ${pattern} expression ${ARGN} a tables/${name}.csv)
endfunction()
small_table_test(one-column "^1\n-2\n$" "a:int32\n+1\n-2")
small_table_test(quoted-separator "^7\n$" "\"net, \"\"gross\"\":int32\";a:int32\n1;7\n")
small_table_test(thousands-or-decimals "^line 2, column a: '1.234' could be .* --decimal="
  "a:float64;b:int32\n1.234;1\n")
small_table_test(decimals-as-told "^1.234\n$" "a:float64;b:int32\n1.234;1\n" --decimal=.)
small_table_test(two-separators "^line 1: .* more than one of" "a:int32,b:int32;c:int32\n1,2;3\n")
small_table_test(stray-quote "^line 3: a quote" "a:int32,b:int32\r\n1,2\r\n3,4\"\r\n")
small_table_test(open-quote "^line 2: a quote" "a:int32,b:int32\n1,\"2")
small_table_test(extra-cell "^line 4 needs 2 cells, and has 3" "a:int32,b:int32\n1,2\n\n3,4,5\n")
small_table_test(empty-cell "^line 2, column a: '' is not" "a:int32\tb:int32\n\t2\n")
small_table_test(out-of-range "^line 2, column a: '256' is not a number that uint8 holds" "a:uint8\n256\n")
small_table_test(remarks "^3\n$" "Remarks;a:INT32;\nlate, again;3;\n")
small_table_test(no-types "^line 1: the heading 'a' must end in" "a;b\n1;2\n")
small_table_test(wrong-type "^line 1: the heading 'b:int' must end in" "a:int32;b:int\n1;2\n")

# The means are those of a median taken by another program, from the pixels before they were encoded.
function(picture_test name expected)
  example_prints(image_filter.${name}.median "9 x 7 x ${expected}, .*: ok"
    image_filter median 1 ${data}/${name}.png ${name}-median.png)
  example_test(image_filter.${name}.blur image_filter blur 1 ${data}/${name}.png ${name}-blur.png)
endfunction()
picture_test(grey-2-interlaced "1, 8 bits, mean 143.0")
picture_test(palette-alpha "4, 8 bits, mean 142.6")
picture_test(rgb-16 "3, 16 bits, mean 30884.6")
picture_test(grey-alpha-16 "2, 16 bits, mean 28568.3")
example_prints(image_filter.no-png "orders.csv: Not a PNG file" image_filter blur 1 ${data}/orders.csv unused.png)
