/* Prints results as a table or as JSON lines. */
#include "bench.h"

#include "comm/transport.h"
#include "kernels/device.h"

#include <stdio.h>

void print_heading(const struct bench_options *options, double copy_bandwidth) {
  if (comm_rank() != 0 || options->json)
    return;
  printf("%s, %d rank(s); a copy moves %.0f GB/s\n", device_info()->name, comm_size(),
         copy_bandwidth / 1e9);
  if (options->self_halos || comm_size() > 1)
    printf("halos go through %s memory\n", transport_path_name(transport_path()));
  printf("%-20s %7s %4s %10s %9s %9s %8s %8s %7s\n", "name", "lattice", "bits", "us", "MB", "MFlop",
         "GB/s", "GFlop/s", "of copy");
}

void print_row(const struct bench_options *options, const struct row *row, double copy_bandwidth) {
  if (comm_rank() != 0)
    return;
  const double bandwidth = 1e6 * row->bytes / row->microseconds;
  if (options->json)
    printf("{\"name\": \"%s\", \"lattice\": \"%s\", \"precision\": %d, \"us\": %.6g, \"bytes\": "
           "%.0f, \"flops\": %.0f, \"copy_gb_per_s\": %.5g, \"copy_share\": %.4g",
           row->name, row->lattice, row->precision, row->microseconds, row->bytes, row->flops,
           copy_bandwidth / 1e9, bandwidth / copy_bandwidth);
  else
    printf("%-20s %7s %4d %10.1f %9.1f %9.1f %8.0f %8.0f %6.0f%%", row->name, row->lattice,
           row->precision, row->microseconds, row->bytes / 1e6, row->flops / 1e6, bandwidth / 1e9,
           row->flops / row->microseconds / 1e3, 100 * bandwidth / copy_bandwidth);
  if (row->iterations)
    printf(options->json ? ", \"iterations\": %d, \"residual\": %.3g"
                         : "  %d iterations, residual %.2g",
           row->iterations, row->residual);
  if (row->kappa != 0)
    printf(options->json ? ", \"kappa\": %g" : ", kappa %g", row->kappa);
  if (options->json && (options->self_halos || comm_size() > 1))
    printf(", \"self_halos\": %d, \"halos\": \"%s\"", options->self_halos,
           transport_path_name(transport_path()));
  puts(options->json ? "}" : "");
  fflush(stdout);
}
