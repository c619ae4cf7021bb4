find_package(OpenMP REQUIRED COMPONENTS C)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# The C files of site/, by the precisions in which they have kernels.
set(units_16 aggregates bicgstab cg fifth hop narrow preconditioned_hop smoother staggered twisted
  twisted_wilson)
set(units_32 ${units_16} basis bidiagonal clover coarse fields galerkin gcr lists shifts)
set(units_64 ${units_32} flux links loops parallelogram quark_force staples stout)

list(TRANSFORM units_64 REPLACE ".+" "site/\\0.c" OUTPUT_VARIABLE site_files)
hmcd_layer(kernels EXCLUDE ${site_files} USES base)
target_include_directories(hmcd_kernels SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(hmcd_kernels PRIVATE OpenMP::OpenMP_C PUBLIC m)
# The vectoriser, left to itself, spends more on shuffles than it gains: see math/pair.h.
set_source_files_properties(${site_files} PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
if(HMCD_WITH_CUDA)
  target_sources(hmcd_kernels PRIVATE cuda/backend.cu cuda/streams.cu)
  target_compile_definitions(hmcd_kernels PUBLIC HMCD_WITH_CUDA)
  # Only NCCL's header is needed here. The library is loaded at run time.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
            ENV NCCL_HOME PATH_SUFFIXES include)
  if(HMCD_NCCL AND NCCL_INCLUDE_DIR)
    target_sources(hmcd_kernels PRIVATE cuda/nccl.cu)
    target_include_directories(hmcd_kernels SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
    target_compile_definitions(hmcd_kernels PRIVATE HMCD_WITH_NCCL)
    target_link_libraries(hmcd_kernels PRIVATE ${CMAKE_DL_LIBS})
    message(STATUS "hmcd: with NCCL (${NCCL_INCLUDE_DIR}/nccl.h)")
  else()
    message(STATUS "hmcd: without NCCL, so several GPUs will be slow (it needs HMCD_NCCL and nccl.h)")
  endif()
endif()

foreach(precision 64 32 16)
  set(objects hmcd_sites_${precision})
  add_library(${objects} OBJECT)
  foreach(unit ${units_${precision}})
    target_sources(${objects} PRIVATE site/${unit}.c)
    if(HMCD_WITH_CUDA)
      # nvcc gets the same file under a name that ends in .cu.
      set(alias ${CMAKE_CURRENT_BINARY_DIR}/${unit}.cu)
      file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/site/${unit}.c ${alias} SYMBOLIC)
      target_sources(${objects} PRIVATE ${alias})
    endif()
  endforeach()
  target_compile_definitions(${objects} PRIVATE PRECISION=${precision})
  target_include_directories(${objects} SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
  target_link_libraries(${objects} PRIVATE hmcd_kernels_headers)
  target_sources(hmcd_kernels PRIVATE $<TARGET_OBJECTS:${objects}>)
endforeach()
