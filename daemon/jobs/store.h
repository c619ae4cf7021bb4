/* The store holds the named fields, and the work space that jobs on them share. All functions are
 * collective.
 *
 * A field that a job makes gets its name only when store_settle() hears that the job succeeded, so
 * a failure creates and replaces nothing. */
#pragma once

#include "core/fields/resident.h"
#include "core/hmc/chain.h"
#include "core/quarks/valence_multigrid.h"
#include "daemon/jobs/operator_cache.h"
#include "proto/rpc/field_request.h"

struct named_field {
  struct resident resident; /* first, so that a pointer to it is one to the whole */
  char name[NAME_SIZE];     /* empty for one that ends with its job */
  struct gauge_label label; /* of the file that gauge.load read, */
  uint64_t label_version;   /* and the field's version then */
  struct named_field *next;
};

struct blas_space {
  struct arena arena;
  struct coefficients coefficients;
  struct reduction reduction;
};

/* Set `chain` and zero the rest. */
struct store {
  struct chain *chain;
  struct named_field *fields, *pending;
  struct resident links;
  struct operator_cache operators;
  struct blas_space blas; /* allocated on first use */
  /* The hierarchy of multigrid.setup, and one that ends with its job. Either may be NULL. */
  struct multigrid_quark *hierarchy, *passing_hierarchy;
};

/* Gives NULL if the user has made no field of that name. */
struct resident *store_find(const struct store *store, const char *name);

/* Gives the label of the file that a field was loaded from, or NULL if it has changed since. */
const struct gauge_label *store_label(const struct store *store, const char *name);

/* Finds a field that must exist, and may be one of the chain's. */
enum status store_get(struct store *store, const char *name, struct resident **field,
                      struct error *error);

/* Finds a field whose matrices must be in SU(3). */
enum status store_get_gauge(struct store *store, const char *name, struct field **links,
                            struct error *error);

/* Checks again a field that store_get_gauge() gave earlier, since a job may have changed it. */
enum status store_check_gauge(struct store *store, const struct field *links, struct error *error);

/* Makes a field of zeros that will take the name. With "" it lasts for this job only. */
enum status store_make(struct store *store, const char *name, struct resident_type type,
                       struct resident **field, struct error *error);

void store_settle(struct store *store, bool succeeded);

/* Freeing the last field frees the work space too, so that a user can get all memory back. */
enum status store_free(struct store *store, const char *name, struct error *error);

/* Makes `blas` usable, for the longest lists. */
enum status store_prepare_blas(struct store *store, struct error *error);

/* Gives the result of field.list. */
struct json *store_describe(const struct store *store);

void store_close(struct store *store);
