find_package(MPI REQUIRED COMPONENTS C)

hmcd_layer(comm arena.c comm.c file.c grid.c halo.c launcher.c messages.c placement.c post.c
  heartbeat.c reduction.c shared_file.c)
target_link_libraries(hmcd_comm PUBLIC hmcd_kernels PRIVATE MPI::MPI_C)
