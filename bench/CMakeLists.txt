find_package(ZLIB REQUIRED)

add_executable(hmcd-bench files.c five_dimensions.c four_dimensions.c kernels.c machine.c main.c
  multigrid.c prepare.c shape.c solvers.c staggered.c trajectory.c)
target_link_libraries(hmcd-bench PRIVATE hmcd_core hmcd_proto ZLIB::ZLIB)

# Not installed. CUPTI comes with the whole toolkit, but not with every package of nvcc.
if(HMCD_WITH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(TARGET CUDA::cupti)
  add_executable(hmcd-profile prepare.c profile.c shape.c)
  target_link_libraries(hmcd-profile PRIVATE hmcd_core hmcd_proto CUDA::cupti)
endif()
