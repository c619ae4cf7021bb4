/* Declares the kernels that the solvers, multigrid, the halos and the measurements launch. */
#include "kernels/site/bicgstab.h"
#include "kernels/site/cg.h"
#include "kernels/site/galerkin.h"
#include "kernels/site/gcr.h"
#include "kernels/site/loops.h"
#include "kernels/site/smoother.h"
#include "kernels/site/transfer.h"
