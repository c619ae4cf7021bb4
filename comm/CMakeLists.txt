find_package(MPI REQUIRED COMPONENTS C)

hmcd_layer(comm USES kernels LINKS MPI::MPI_C)
