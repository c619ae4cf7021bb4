# The harnesses are compiled here only for the linters. tests/fuzz/run makes the programs.
add_library(fuzz_harness OBJECT discover.c ensembles.c headers.c requests.c)
target_link_libraries(fuzz_harness PRIVATE hmcd_proto)
