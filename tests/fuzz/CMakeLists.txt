# Always compiled, so that it cannot rot; tests/fuzz/run has the flags that make it a program.
add_library(fuzz_harness OBJECT headers.c)
target_link_libraries(fuzz_harness PRIVATE hmcd_core)

if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz-headers $<TARGET_OBJECTS:fuzz_harness>)
  target_link_libraries(fuzz-headers PRIVATE hmcd_core)
  target_link_options(fuzz-headers PRIVATE -fsanitize=fuzzer)
endif()
