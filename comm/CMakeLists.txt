find_package(MPI REQUIRED COMPONENTS C)

# The choice of a process grid is plain arithmetic, which programs without MPI use too.
add_library(hmcd_grid STATIC arrangement.c grid.c)
target_link_libraries(hmcd_grid PUBLIC hmcd_base hmcd_kernels_headers hmcd_comm_headers)

hmcd_layer(comm EXCLUDE arrangement.c grid.c USES kernels grid LINKS MPI::MPI_C)
