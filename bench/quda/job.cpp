#include "job.h"

#include <tune_quda.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <sstream>

extern const char *gitversion;

static std::vector<std::string> split(const std::string &text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; getline(stream, word, separator);)
    words.push_back(word);
  return words;
}

static double to_number(const std::string &word) {
  char *end;
  const double value = strtod(word.c_str(), &end);
  if (word.empty() || *end)
    errorQuda("\"%s\" is not a number", word.c_str());
  return value;
}

Job::Job(const std::string &text, double plaquette)
    : name(text.substr(0, text.find(','))), text(text), plaquette(plaquette) {
  for (const std::string &pair : split(text, ',')) {
    const size_t equals = pair.find('=');
    if (equals != pair.npos)
      keys[pair.substr(0, equals)] = pair.substr(equals + 1);
    else if (pair != name)
      errorQuda("expected KEY=VALUE, got \"%s\"", pair.c_str());
  }
}

std::string Job::word(const std::string &key, const std::string &fallback) const {
  read.insert(key);
  return keys.count(key) ? keys.at(key) : fallback;
}

double Job::number(const std::string &key, double fallback) const {
  return keys.count(key) ? to_number(word(key, "")) : fallback;
}

QudaPrecision Job::precision(const std::string &key, int fallback_bits) const {
  return QudaPrecision(int(number(key, fallback_bits)) / 8);
}

QudaReconstructType Job::storage(const std::string &key, int fallback_reals) const {
  return QudaReconstructType(int(number(key, fallback_reals)));
}

std::vector<double> Job::numbers(const std::string &key) const {
  std::vector<double> values;
  for (const std::string &each : split(word(key, ""), ':'))
    values.push_back(to_number(each));
  if (values.empty())
    errorQuda("%s needs the key %s", name.c_str(), key.c_str());
  return values;
}

/* QUDA's environment can switch off tuning, or that of shared memory, which takes most time. */
static const char *tuning() {
  const char *shared = getenv("QUDA_ENABLE_TUNING_SHARED");
  return getTuning() == QUDA_TUNE_NO          ? "none"
         : shared && strcmp(shared, "0") == 0 ? "partial"
                                              : "full";
}

void Job::print(const std::map<std::string, double> &values, const std::string &row) const {
  for (const auto &pair : keys)
    if (!read.count(pair.first))
      errorQuda("%s has no key %s", name.c_str(), pair.first.c_str());
  begin_line(row.empty() ? name : row);
  for (const auto &[key, value] : values)
    printf(std::isfinite(value) ? ", \"%s\": %.6g" : ", \"%s\": NaN", key.c_str(), value);
  end_line();
}

void Job::skip(const char *reason) const {
  begin_line(name);
  printf(", \"skipped\": \"%s\"", reason);
  end_line();
}

void Job::begin_line(const std::string &row) const {
  printf("{\"name\": \"%s\", \"job\": \"%s\"", row.c_str(), text.c_str());
}

void Job::end_line() const {
  printf(", \"links_plaquette\": %.15g, \"tuning\": \"%s\"", plaquette, tuning());
  if (gitversion)
    printf(", \"version\": \"%s\"}\n", gitversion);
  else
    printf(", \"version\": \"%d.%d.%d\"}\n", QUDA_VERSION_MAJOR, QUDA_VERSION_MINOR,
           QUDA_VERSION_SUBMINOR);
  fflush(stdout);
}

/* Runs the task again whenever QUDA has tuned a kernel in it. */
static double tuned_seconds(const Task &task, int calls) {
  for (;;) {
    const size_t tuned = quda::getTuneCache().size();
    qudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++)
      task();
    qudaDeviceSynchronize();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (quda::getTuneCache().size() == tuned)
      return taken.count() / calls;
  }
}

/* Of two middle values this takes the lesser, which favours QUDA. */
static double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[(values.size() - 1) / 2];
}

double kernel_seconds(const Task &kernel) {
  const double repeat_seconds = 0.01;
  kernel();
  const int calls = 1 + int(repeat_seconds / tuned_seconds(kernel, 1));
  std::vector<double> seconds(15);
  for (double &each : seconds)
    each = tuned_seconds(kernel, calls);
  return median(seconds);
}

double task_seconds(const Task &task, int most_repeats) {
  const double enough_seconds = 3;
  std::vector<double> seconds;
  for (double total = 0;
       int(seconds.size()) < most_repeats && (total < enough_seconds || seconds.size() < 2);
       total += seconds.back())
    seconds.push_back(tuned_seconds(task, 1));
  return median(seconds);
}
