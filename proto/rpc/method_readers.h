/* The hooks that the rows in methods.c name as `read` and `check_new`. */
#pragma once

#include "proto/rpc/request.h"

enum status read_range(const struct reading *in);
enum status read_topics(const struct reading *in);
enum status read_job_id(const struct reading *in);
enum status read_configure(const struct reading *in);
enum status check_new_settings(const struct reading *in);
enum status read_replay(const struct reading *in);
enum status read_begin(const struct reading *in);
enum status read_kick(const struct reading *in);
enum status read_end(const struct reading *in);
enum status check_gauge_save(const struct reading *in);
enum status read_measurement(const struct reading *in);
enum status check_clover_term(const struct reading *in);
enum status read_multigrid_setup(const struct reading *in);
enum status read_force_term(const struct reading *in);
enum status check_solve(const struct reading *in);
enum status read_caxpy(const struct reading *in);
enum status read_caxpyz(const struct reading *in);
enum status check_axpy_bzpcx(const struct reading *in);
enum status check_caxpy_bxpz(const struct reading *in);
enum status check_blas_dot(const struct reading *in);
