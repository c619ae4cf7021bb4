# Compiled here only so that it cannot rot; tests/fuzz/run makes the program.
add_library(fuzz_harness OBJECT headers.c)
target_link_libraries(fuzz_harness PRIVATE hmcd_core)
