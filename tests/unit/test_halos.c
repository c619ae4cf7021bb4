/* No transport of halos changes a bit, and the start-up test finds an MPI that garbles them. */
#include "mock_collectives.h"
#include "support.h"

#include "comm/comm.h"
#include "comm/grid.h"
#include "comm/transport.h"
#include "core/gauge/observables.h"
#include "kernels/device.h"

#include <mpi.h>
#include <stdlib.h>

static enum { SOUND, FAULTY_ON_DEVICE, FAULTY } library;

/* A CPU has always passed its mark, so only the order of the calls can show that a wait is missing.
 * The linker's --wrap sends those calls through the three functions below. */
static struct {
  bool pending;
  int count, early_reads;
} marks;

void real_mark(int which) __asm__("__real_device_mark");
void real_wait(int which) __asm__("__real_device_wait_for_mark");
void real_copy(void *to, const void *from, size_t bytes) __asm__("__real_device_copy_aside");
void watched_mark(int which) __asm__("__wrap_device_mark");
void watched_wait(int which) __asm__("__wrap_device_wait_for_mark");
void watched_copy(void *to, const void *from, size_t bytes) __asm__("__wrap_device_copy_aside");

void watched_mark(int which) {
  marks.pending = true;
  marks.count++;
  real_mark(which);
}

void watched_wait(int which) {
  marks.pending = false;
  real_wait(which);
}

void watched_copy(void *to, const void *from, size_t bytes) {
  marks.early_reads += marks.pending;
  real_copy(to, from, bytes);
}

/* This replaces the library's MPI_Isend through the profiling interface. When faulty, it drops the
 * last element of long messages from rank 0. */
// NOLINTNEXTLINE(readability-*)
int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request) {
  const bool faulty =
      library == FAULTY || (library == FAULTY_ON_DEVICE && transport_path() == TRANSPORT_DEVICE);
  marks.early_reads += marks.pending;
  const bool cut = faulty && comm_rank() == 0 && count > 1000;
  return PMPI_Isend(data, count - cut, type, to, tag, comm, request);
}

static bool has_device_path(void) {
  library = SOUND;
  return transport_open(TRANSPORT_DEVICE, &test_error) == STATUS_OK;
}

START_TEST(a_faulty_path_is_refused_or_left) {
  /* A lone rank needs no MPI for the device's path. */
  if (has_device_path() && comm_size() > 1) {
    library = FAULTY_ON_DEVICE;
    ASSERT_FAILS(transport_open(TRANSPORT_DEVICE, &test_error), STATUS_SYSTEM,
                 "through device memory, delivered");
    ASSERT_OK(transport_open(TRANSPORT_AUTO, &test_error));
    ck_assert_int_eq(transport_path(), TRANSPORT_HOST);
    ck_assert_ptr_nonnull(strstr(test_error.message, "wrong data from rank 0"));
  }
  library = FAULTY;
  ASSERT_FAILS(transport_open(TRANSPORT_HOST, &test_error), STATUS_SYSTEM, "through host memory");
  library = SOUND;
  ASSERT_OK(transport_open(TRANSPORT_AUTO, &test_error));
  ck_assert_str_eq(test_error.message, "");
}
END_TEST

START_TEST(nccl_is_preferred_unless_it_is_absent_or_faulty) {
  if (device_info()->backend != BACKEND_CPU)
    return;
  ASSERT_FAILS(transport_open(TRANSPORT_NCCL, &test_error), STATUS_INPUT, "NCCL needs GPUs");
  setenv("NCCL_HOSTID", "as for ranks that share a GPU", 1);
  mock.present = true;
  ASSERT_OK(transport_open(TRANSPORT_AUTO, &test_error));
  ck_assert_int_eq(transport_path(), TRANSPORT_NCCL);
  ck_assert_double_gt(transport_rate(), 0);
  const char *const causes[] = {[MOCK_NO_LIBRARY] = "no library",
                                [MOCK_NO_START] = "no start",
                                [MOCK_WRONG_DATA] = "NCCL delivered wrong data",
                                [MOCK_WRONG_SUM] = "a wrong sum"};
  for (mock.fault = MOCK_NO_LIBRARY; mock.fault < COUNT(causes) - (comm_size() == 1);
       mock.fault++) {
    ASSERT_FAILS(transport_open(TRANSPORT_NCCL, &test_error),
                 mock.fault == MOCK_NO_LIBRARY ? STATUS_INPUT : STATUS_SYSTEM, causes[mock.fault]);
    ASSERT_OK(transport_open(TRANSPORT_AUTO, &test_error));
    ck_assert_int_eq(transport_path(), TRANSPORT_DEVICE);
    ck_assert_ptr_nonnull(strstr(test_error.message, causes[mock.fault]));
    ck_assert(!mock.open);
  }
  mock = (struct mock){0};
}
END_TEST

START_TEST(no_halo_leaves_before_the_device_has_passed_its_mark) {
  const enum transport_path path = _i && has_device_path() ? TRANSPORT_DEVICE : TRANSPORT_HOST;
  marks.count = marks.early_reads = 0;
  ASSERT_OK(transport_open(path, &test_error));
  ck_assert_int_gt(marks.count, 0);
  ck_assert_int_eq(marks.early_reads, 0);
}
END_TEST

static uint64_t checksum_after_a_trajectory(const struct ensemble *ensemble) {
  struct chain *chain = started_chain(ensemble);
  struct trajectory_record record;
  ASSERT_OK(chain_advance(chain, &record, &test_error));
  const uint64_t checksum = gauge_checksum(chain_links(chain));
  chain_destroy(chain);
  return checksum;
}

START_TEST(neither_the_path_nor_halos_to_itself_change_a_bit) {
  struct ensemble ensemble = two_flavour_ensemble();
  start_from_file(&ensemble, "small.3x3.nersc", SMALL_LATTICE);
  *ensemble.quarks = _i < 2
                         ? clover_quark(1, 1)
                         : mobius_quark("light", 2, 0.7, (struct mobius_params){2, 0.5, 1.2, 0.2});
  ensemble.quarks->solver_precision = _i % 2 ? 16 : 32;
  ensemble.warmup = 1;
  ensemble.trajectory.length = 0.02;
  ensemble.tolerance = (struct tolerances){1e-3, 1e-5};
  use_one_level(&ensemble, INTEGRATOR_LEAPFROG, 1);
  const uint64_t plain = checksum_after_a_trajectory(&ensemble);
  mock.present = device_info()->backend == BACKEND_CPU;
  for (enum transport_path path = TRANSPORT_NCCL; path <= TRANSPORT_HOST; path++) {
    const enum status status = transport_open(path, &test_error);
    if (status == STATUS_INPUT && path != TRANSPORT_HOST) /* this machine lacks it */
      continue;
    ASSERT_OK(status);
    grid_loop_back(path == TRANSPORT_HOST ? 2 : 4);
    ck_assert_uint_eq(checksum_after_a_trajectory(&ensemble), plain);
  }
  mock.present = false;
  grid_loop_back(0);
}
END_TEST

void test_cases(TCase *cases) {
  tcase_add_test(cases, a_faulty_path_is_refused_or_left);
  tcase_add_test(cases, nccl_is_preferred_unless_it_is_absent_or_faulty);
  tcase_add_loop_test(cases, no_halo_leaves_before_the_device_has_passed_its_mark, 0, 2);
  tcase_add_loop_test(cases, neither_the_path_nor_halos_to_itself_change_a_bit, 0, 4);
}
