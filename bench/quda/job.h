/* A job times one row with one setting, and prints its result as a line of JSON. It is written
 * ROW,KEY=VALUE,... and bench/quda_rows.py lists those that the comparison runs. */
#pragma once

#include <quda.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

class Job {
public:
  Job(const std::string &text, double plaquette);

  /* These read a key, or give the fallback if the job has none. */
  std::string word(const std::string &key, const std::string &fallback) const;
  double number(const std::string &key, double fallback) const;
  QudaPrecision precision(const std::string &key, int fallback_bits) const;
  QudaReconstructType storage(const std::string &key, int fallback_reals) const;

  /* Reads numbers that colons separate. */
  std::vector<double> numbers(const std::string &key) const;

  /* Prints a result, for the job's own row unless another is named. It fails if the job has a key
   * that was never read, since the result would be credited to a setting that had no effect. */
  void print(const std::map<std::string, double> &values, const std::string &row = "") const;

  /* Says in place of a result why this QUDA cannot run the job. */
  void skip(const char *reason) const;

  std::string name;

private:
  void begin_line(const std::string &row) const;
  void end_line() const;

  std::string text;
  double plaquette;
  std::map<std::string, std::string> keys;
  mutable std::set<std::string> read;
};

using Task = std::function<void()>;

/* Give the median time, as hmcd-bench does, of runs in which QUDA tuned nothing. A long task must
 * have been run once before. */
double kernel_seconds(const Task &kernel);
double task_seconds(const Task &task, int most_repeats = 5);

inline void time_kernel(const Job &job, const Task &kernel) {
  job.print({{"seconds", kernel_seconds(kernel)}});
}

/* Each file has the rows of one subject. */
using Rows = std::map<std::string, void (*)(const Job &)>;
extern const Rows OPERATOR_ROWS, GAUGE_ROWS, BLOCK_ROWS, SOLVER_ROWS, MULTIGRID_ROWS,
    TRAJECTORY_ROWS, CHECK_ROWS, HISQ_ROWS;
