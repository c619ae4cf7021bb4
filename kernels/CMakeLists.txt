find_package(OpenMP REQUIRED COMPONENTS C)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

hmcd_layer(kernels EXCLUDE cpu/launchers.c USES base)
target_include_directories(hmcd_kernels SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(hmcd_kernels PRIVATE OpenMP::OpenMP_C PUBLIC m)

set(launchers cpu/launchers.c)
# The vectoriser, left to itself, spends more on shuffles than it gains: see math/pair.h.
set_source_files_properties(cpu/launchers.c PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
if(HMCD_WITH_CUDA)
  list(APPEND launchers cuda/launchers.cu)
  target_sources(hmcd_kernels PRIVATE cuda/backend.cu cuda/queue.cu)
  target_compile_definitions(hmcd_kernels PRIVATE HMCD_WITH_CUDA)
endif()

foreach(precision 64 32 16)
  set(objects hmcd_launchers_${precision})
  add_library(${objects} OBJECT ${launchers})
  target_compile_definitions(${objects} PRIVATE PRECISION=${precision})
  target_include_directories(${objects} SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  target_link_libraries(${objects} PRIVATE hmcd_kernels_headers hmcd_base OpenMP::OpenMP_C)
  target_sources(hmcd_kernels PRIVATE $<TARGET_OBJECTS:${objects}>)
endforeach()
