#include "support.h"
#include "mock_collectives.h"

#include "comm/comm.h"
#include "comm/grid.h"
#include "comm/placement.h"
#include "core/fields/spinor.h"
#include "core/gauge/flux.h"
#include "core/gauge/links.h"
#include "core/gauge/observables.h"
#include "core/model/quark_keys.h"
#include "core/solvers/shifted_schur.h"
#include "kernels/site/transfer.h"

#include <stdio.h>
#include <stdlib.h>

struct error test_error;
const int SMALL_LATTICE[4] = {4, 4, 4, 8};

struct path data_path(const char *name) {
  const char *folder = getenv("HMCD_TEST_DATA");
  struct path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder ? folder : "tests/data", name);
  return path;
}

cJSON *read_json(const char *name) {
  static char text[1 << 17];
  FILE *file = fopen(data_path(name).text, "rb");
  ck_assert_msg(file, "cannot open %s", name);
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  cJSON *json = cJSON_Parse(text);
  ck_assert_ptr_nonnull(json);
  return json;
}

/* Takes the grid of the environment, unless that would cut an axis too thin for the quark. */
static void thick_grid(const int lattice[4], const struct quark_params *quark, int grid[4]) {
  char *text = getenv("HMCD_TEST_GRID");
  for (int mu = 0; mu < 4; mu++)
    grid[mu] = text ? (int)strtol(text + (mu > 0), &text, 10) : 0;
  if (grid_resolve(lattice, comm_size(), grid, &test_error) == STATUS_OK &&
      quark_check_grid(quark, lattice, grid, &test_error) == STATUS_OK)
    return;
  memset(grid, 0, 4 * sizeof *grid);
  ASSERT_OK(grid_resolve_thick(lattice, quark_least_extent(quark), comm_size(), grid, &test_error));
}

void test_grid(const int lattice[4], int grid[4]) {
  thick_grid(lattice, &(struct quark_params){0}, grid);
}

struct quark_params clover_quark(double mass, double csw) {
  return (struct quark_params){"light", QUARK_CLOVER, 2, mass, .csw = csw, .max_iterations = 20000};
}

struct quark_params mobius_quark(const char *name, int flavours, double mass,
                                 struct mobius_params mobius) {
  struct quark_params quark = {"",   QUARK_MOBIUS,     flavours,
                               mass, .mobius = mobius, .max_iterations = 20000};
  snprintf(quark.name, sizeof quark.name, "%s", name);
  return quark;
}

struct quark_params staggered_quark(enum quark_kind kind, double mass) {
  return (struct quark_params){"light", kind, 2, mass, .max_iterations = 20000};
}

struct quark_params dsdr_quark(double m5, double eps_f, double eps_b) {
  struct quark_params quark = {.mass = eps_f, .dsdr = {m5, eps_b}, .max_iterations = 20000};
  ASSERT_OK(DSDR_TYPE.check(&quark, &test_error));
  return quark;
}

struct rig *rig_create(const int lattice[4], struct quark_params quark) {
  struct rig *rig = host_allocate(sizeof *rig, &test_error);
  int grid[4];
  thick_grid(lattice, &quark, grid);
  lattice_init(&rig->lattice, &rig->arena, lattice, grid);
  flux_reserve(&rig->flux, &rig->arena, &rig->lattice, &(struct gauge_params){.c2 = 1});
  links_init(&rig->links, &rig->arena, &rig->lattice);
  links_init(&rig->matrices, &rig->arena, &rig->lattice);
  momentum_init(&rig->momentum, &rig->arena, &rig->lattice);
  for (enum precision precision = PRECISION_64; precision <= PRECISION_32; precision++)
    field_init(&rig->tensors[precision], &rig->arena, &rig->lattice, FIELD_TENSOR, precision);
  rig->params = quark;
  rig->params.flavours = 1; /* An odd flavour has the larger workspace. */
  link_map_init_for(&rig->map, &rig->arena, &rig->links, &rig->params, STOUT_WITH_FORCE);
  quark_init(&rig->quark, &rig->arena, &rig->params, &rig->map, &rig->work);
  quark_reserve_terms(&rig->quark, &rig->arena, 0);
  for (int parity = EVEN; parity <= ODD; parity++)
    field_init_like(&rig->source[parity], &rig->arena, rig->work.x, parity, LS_4D);
  ASSERT_OK(arena_commit(&rig->arena, "the rig", &test_error));
  links_set_hot(&rig->links, 7);
  ASSERT_OK(link_map_update(&rig->map, &test_error));
  return rig;
}

struct rig *rig_from_file(const char *name, struct quark_params quark) {
  const struct path path = data_path(name);
  struct file file;
  struct gauge_header header;
  ASSERT_OK(file_open(&file, path.text, &test_error));
  ASSERT_OK(file_close(&file, header_read(&file, NULL, &header, &test_error), &test_error));
  struct rig *rig = rig_create(header.payload.lattice, quark);
  struct gauge_file_info info;
  ASSERT_OK(
      gauge_file_read(&rig->links, path.text, (struct gauge_read_options){0}, &info, &test_error));
  ASSERT_OK(link_map_update(&rig->map, &test_error));
  return rig;
}

struct rig *sourced_rig_on(const char *name, double mass) {
  struct rig *rig = rig_from_file(name, clover_quark(mass, 1.5));
  for (int parity = EVEN; parity <= ODD; parity++)
    spinor_set_noise(&rig->source[parity], noise_for(9, 1, NOISE_USER, 0, 0));
  return rig;
}

struct rig *sourced_rig(double mass) {
  return sourced_rig_on("small.3x3.nersc", mass);
}

enum status rig_solve(struct rig *rig, struct dirac *dirac, struct linear_system system) {
  const enum status status = normal_solve(&rig->work.krylov, dirac, &system, 1, &test_error);
  rig->last = system.report;
  return status;
}

enum status rig_bicgstab(struct rig *rig, struct shifted_schur w, struct field *x,
                         struct solve_target target) {
  struct linear_system system = {x, rig->source, .target = target};
  const enum status status = bicgstab_solve(&rig->work.krylov, w, &system, 1, &test_error);
  rig->last = system.report;
  return status;
}

double shifted_residual(struct rig *rig, double shift, struct field *x) {
  struct dirac *dirac = &rig->quark.clover.dirac;
  struct field *sx = rig->work.y, *r = krylov_scratch(&rig->work.krylov, KRYLOV_R);
  dirac_schur(dirac, sx, x, false);
  dirac_schur(dirac, r, sx, true);
  spinor_accumulate(r, shift, x);
  return sqrt(spinor_combine_norm2(r, 1, r, -1, rig->source) / spinor_norm2(rig->source));
}

void rig_destroy(struct rig *rig) {
  arena_release(&rig->arena);
  free(rig);
}

enum { LARGEST_SITE = PLANES * MATRIX_REALS };

union site_bytes {
  double doubles[LARGEST_SITE];
  float floats[LARGEST_SITE];
  int64_t words[LARGEST_SITE];
};

/* A halo message of one site has the same layout on every back end. */
static void download_site(const struct field *field, struct site s, union site_bytes *site) {
  const struct geometry *g = &field->lattice->geometry;
  const int index = field->kind == FIELD_MOMENTUM ? full_index(g, s)
                    : field->kind == FIELD_SPINOR ? site_index(s)
                                                  : bordered_index(g, s);
  char *memory = device_allocate(sizeof *site + sizeof index);
  struct halo_copy_args copy = {.field = field_read(field),
                                .message = {memory},
                                .sites = {(int *)(memory + sizeof *site)},
                                .values = 1,
                                .multiplicity = 1};
  device_upload(memory + sizeof *site, &index, sizeof index);
  kernel_halo_copy((struct launch){.geometry = g, .items = 1}, &copy);
  device_download(site, memory, sizeof *site);
  device_free(memory, sizeof *site + sizeof index);
}

void site_values(const struct field *field, const int site[4], int part, double complex *values,
                 int count) {
  const struct geometry *g = &field->lattice->geometry;
  int x[4];
  bool mine = true;
  for (int mu = 0; mu < 4; mu++) {
    x[mu] = site[mu] - g->origin[mu];
    mine = mine && x[mu] >= 0 && x[mu] < g->local[mu];
  }
  union site_bytes bytes = {.words = {0}};
  if (mine)
    download_site(field, site_from(g, x[0], x[1], x[2], x[3]), &bytes);
  comm_sum(bytes.words, LARGEST_SITE);
  const bool wide = field->precision == PRECISION_64;
  for (int i = 0; i < count; i++) {
    /* A spinor is stored as [chirality][colour][spin]. */
    const int place = field->kind == FIELD_SPINOR ? i / 6 * 6 + i % 3 * 2 + i / 3 % 2 : i;
    const int at = part * field_read(field).chunks * (wide ? 2 : 4) + 2 * place;
    values[i] = wide ? bytes.doubles[at] + I * bytes.doubles[at + 1]
                     : bytes.floats[at] + I * bytes.floats[at + 1];
  }
}

void momentum_matrix(const struct field *momentum, const int site[4], int mu, double complex m[9]) {
  double complex p[4];
  site_values(momentum, site, mu, p, 4);
  const double first = creal(p[3]), second = cimag(p[3]);
  const double complex entries[9] = {I * first,   p[0],        p[1], /**/
                                     -conj(p[0]), I * second,  p[2], /**/
                                     -conj(p[1]), -conj(p[2]), -I * (first + second)};
  memcpy(m, entries, sizeof entries);
}

struct ensemble quenched_ensemble(void) {
  return (struct ensemble){.name = "test",
                           .lattice = {4, 4, 4, 4},
                           .seed = 2718,
                           .gauge = {5.6, 0},
                           .trajectory = {1, 1, .levels = {{INTEGRATOR_OMF2, 10, 1, {0}}}},
                           .tolerance = {1e-9, 1e-12}};
}

struct ensemble two_flavour_ensemble(void) {
  struct ensemble ensemble = quenched_ensemble();
  ensemble.quark_count = 1;
  ensemble.quarks[0] = clover_quark(-0.2, 1.5);
  use_one_level(&ensemble, INTEGRATOR_OMF2, 10);
  return ensemble;
}

void use_one_level(struct ensemble *ensemble, enum integrator integrator, int steps) {
  struct level_params *level = ensemble->trajectory.levels;
  struct term_info terms[MAX_TERMS];
  *level = (struct level_params){integrator, steps, .term_count = ensemble_terms(ensemble, terms)};
  for (int i = 0; i < level->term_count; i++)
    level->terms[i] = (i + 1) % level->term_count;
  ensemble->trajectory.level_count = 1;
}

void nest_gauge_level(struct ensemble *ensemble, enum integrator integrator, int steps) {
  struct trajectory_params *params = &ensemble->trajectory;
  params->levels[params->level_count - 1].term_count--;
  params->levels[params->level_count++] = (struct level_params){integrator, steps, 1, {0}};
}

void start_from_file(struct ensemble *ensemble, const char *name, const int lattice[4]) {
  ensemble->start.kind = START_FILE;
  memcpy(ensemble->start.file, data_path(name).text, PATH_SIZE);
  memcpy(ensemble->lattice, lattice, sizeof ensemble->lattice);
}

struct chain *started_chain(const struct ensemble *ensemble) {
  struct chain_options options = {0};
  test_grid(ensemble->lattice, options.grid);
  struct chain *chain;
  struct gauge_file_info info;
  ASSERT_OK(chain_create(&chain, ensemble, &options, &test_error));
  ASSERT_OK(chain_start(chain, &info, &test_error));
  return chain;
}

struct check_report checked(const struct ensemble *ensemble) {
  struct chain *chain = started_chain(ensemble);
  const uint64_t checksum = gauge_checksum(chain_links(chain));
  struct check_report report;
  ASSERT_OK(chain_check(chain, &report, &test_error));
  ck_assert_uint_eq(gauge_checksum(chain_links(chain)), checksum);
  chain_destroy(chain);
  return report;
}

void assert_reversible(const struct ensemble *ensemble) {
  const struct check_report report = checked(ensemble);
  ck_assert_double_lt(report.trip.h_error, 1e-9);
  ck_assert_double_lt(report.trip.link_error, 1e-11);
  ck_assert_double_lt(report.trip.momentum_error, 1e-11);
  ck_assert_double_gt(fabs(report.trip.dh), 1e-4);
}

double dh_of(const struct ensemble *ensemble) {
  struct chain *chain = started_chain(ensemble);
  struct trajectory_record record;
  ASSERT_OK(chain_advance(chain, &record, &test_error));
  chain_destroy(chain);
  return record.dh;
}

/* A lone rank has no use for NCCL, unless HMCD_TEST_HALOS names it. CPUs then get a mock. */
static enum status open_transport(struct error *error) {
  const char *name = getenv("HMCD_TEST_HALOS");
  mock.present = name && device_info()->backend == BACKEND_CPU;
  for (enum transport_path path = 0; name && TRANSPORT_PATHS[path]; path++)
    if (strcmp(name, TRANSPORT_PATHS[path]) == 0)
      return transport_open(path, error);
  return transport_open(comm_size() > 1 ? TRANSPORT_AUTO : TRANSPORT_DEVICE, error);
}

int main(int argc, char **argv) {
  const char *backend = getenv("HMCD_TEST_BACKEND");
  const bool cuda = backend && strcmp(backend, "cuda") == 0;
  if (argc != 1 || comm_start(&test_error) != STATUS_OK ||
      placement_open(cuda ? CHOOSE_CUDA : CHOOSE_CPU, &test_error) != STATUS_OK ||
      open_transport(&test_error) != STATUS_OK) {
    fprintf(stderr, "%s: %s\n", argv[0], argc != 1 ? "takes no arguments" : test_error.message);
    return EXIT_FAILURE;
  }
  grid_loop_back(getenv("HMCD_TEST_SELF_HALOS") ? 4 : 0);
  Suite *suite = suite_create(argv[0]);
  TCase *cases = tcase_create("all");
  test_cases(cases);
  suite_add_tcase(suite, cases);
  SRunner *runner = srunner_create(suite);
  srunner_set_fork_status(runner, CK_NOFORK);
  srunner_run_all(runner, comm_rank() == 0 ? CK_NORMAL : CK_SILENT);
  const int failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  transport_close();
  placement_close();
  comm_stop();
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
