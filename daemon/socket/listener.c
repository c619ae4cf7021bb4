/* The socket is bound here and not by libuv, which truncates long paths and on closing unlinks
 * whatever has the name by then. */
#include "daemon/socket/listener.h"

#include "base/file.h"
#include "base/utf8.h"
#include "proto/rundir/endpoint.h"
#include "proto/rundir/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { SOCKET_PATH_SIZE = sizeof((struct sockaddr_un){0}.sun_path) };

/* The folder is not in TMPDIR, whose path batch systems make too long for a socket. */
static enum status make_private_path(struct listener *listener, struct path *path,
                                     struct error *error) {
  struct path folder = path_of("/tmp/hmcd-XXXXXX");
  if (!mkdtemp(folder.text))
    return disk_error(error, "create", folder.text);
  listener->private_dir = folder;
  *path = path_of("%s/" SOCKET_FILE, folder.text);
  return sharing_grant(&listener->sharing, folder.text, S_IXGRP, error);
}

static enum status choose_path(struct listener *listener, const struct run_dir *dir,
                               const char *wanted, bool read_only, struct error *error) {
  listener->socket = wanted ? path_of("%s", wanted) : run_dir_file(dir, SOCKET_FILE);
  const bool fits = strlen(listener->socket.text) < SOCKET_PATH_SIZE;
  if (wanted && !fits)
    return error_set(error, STATUS_INPUT, "--socket: the path is too long; the limit is %d bytes",
                     SOCKET_PATH_SIZE - 1);
  struct path absolute = {""};
  if (wanted && output_check_name(wanted, dir->path.text, &absolute, error) != STATUS_OK &&
      strcmp(basename(absolute.text), SOCKET_FILE) != 0)
    return error_prefix(error, STATUS_INPUT, "--socket");
  if (wanted || (fits && !read_only))
    return STATUS_OK;
  return make_private_path(listener, &listener->socket, error);
}

/* Another user's socket cannot be probed, but the owner of a run knows its earlier daemons are
 * gone. */
static bool is_of_former_daemon(const struct run_dir *dir, const char *path) {
  return dir->ownership && (file_same(path, run_dir_file(dir, SOCKET_FILE).text) ||
                            file_same(path, dir->former_socket.text));
}

static enum status remove_stale(const struct run_dir *dir, const char *path, struct error *error) {
  struct stat info;
  if (lstat(path, &info) != 0)
    return STATUS_OK;
  if (!S_ISSOCK(info.st_mode))
    return error_set(error, STATUS_INPUT, "%s exists and is not a socket", path);
  const int cause = socket_probe(path);
  if (cause == 0)
    return error_set(error, STATUS_STATE, "the socket %s is in use by another program", path);
  if (cause != ECONNREFUSED && !(cause == EACCES && is_of_former_daemon(dir, path)))
    return error_set(error, STATUS_STATE, "cannot tell whether the socket %s is in use: %s", path,
                     strerror(cause));
  return unlink(path) == 0 ? STATUS_OK : disk_error(error, "remove the stale socket", path);
}

static enum status listen_at(struct listener *listener, int descriptor, struct error *error) {
  const char *path = listener->socket.text;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  memcpy(address.sun_path, path, strlen(path));
  listener->bound = bind(descriptor, (const struct sockaddr *)&address, sizeof address) == 0;
  /* Nobody can connect before listen(), so the mode is set in time. */
  if (!listener->bound || chmod(path, 0600) != 0)
    return disk_error(error, "listen on the socket", path);
  TRY(sharing_grant(&listener->sharing, path, S_IRGRP | S_IWGRP, error));
  return listen(descriptor, SOMAXCONN) == 0 ? STATUS_OK
                                            : disk_error(error, "listen on the socket", path);
}

/* JSON holds only UTF-8, so another path is announced through a link. */
static enum status make_speakable(struct listener *listener, char path[PATH_SIZE],
                                  struct error *error) {
  const char *at = path, *end = path + strlen(path);
  while (at < end && utf8_length(at, end) > 0)
    at += utf8_length(at, end);
  if (at == end)
    return STATUS_OK;
  TRY(make_private_path(listener, &listener->link, error));
  if (symlink(path, listener->link.text) != 0)
    return disk_error(error, "create", listener->link.text);
  memcpy(path, listener->link.text, PATH_SIZE);
  return STATUS_OK;
}

static enum status announce(struct listener *listener, const struct run_dir *dir,
                            struct error *error) {
  struct endpoint endpoint = {0};
  const char *job = getenv("SLURM_JOB_ID"), *node = getenv("SLURMD_NODENAME");
  endpoint_identify(&endpoint, dir->path.text);
  snprintf(endpoint.job, sizeof endpoint.job, "%s", job ? job : "");
  snprintf(endpoint.node, sizeof endpoint.node, "%s", node ? node : "");
  if (!realpath(listener->socket.text, endpoint.socket))
    return disk_error(error, "resolve", listener->socket.text);
  TRY(make_speakable(listener, endpoint.socket, error));
  listener->endpoint_file = run_dir_file(dir, ENDPOINT_FILE);
  TRY(disk_replace_json(listener->endpoint_file.text, endpoint_to_json(&endpoint), error));
  return sharing_grant(&listener->sharing, listener->endpoint_file.text, S_IRGRP, error);
}

static void check_ways(const struct listener *listener, const struct run_dir *dir, bool read_only) {
  char socket[PATH_SIZE];
  if ((read_only || sharing_check_way(&listener->sharing, run_dir_file(dir, ENDPOINT_FILE).text)) &&
      realpath(listener->socket.text, socket))
    sharing_check_way(&listener->sharing, socket);
}

enum status listener_open(struct listener *listener, const struct run_dir *dir,
                          const struct options *options, int *descriptor, struct error *error) {
  const bool read_only = options->inspect;
  memset(listener, 0, sizeof *listener);
  TRY(sharing_open(&listener->sharing, options->share, dir->path.text, read_only, error));
  TRY(choose_path(listener, dir, options->socket, read_only, error));
  TRY(remove_stale(dir, listener->socket.text, error));
  *descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (*descriptor < 0)
    return disk_error(error, "create the socket", listener->socket.text);
  enum status status = listen_at(listener, *descriptor, error);
  if (status == STATUS_OK)
    check_ways(listener, dir, read_only);
  if (status == STATUS_OK && !read_only)
    status = announce(listener, dir, error);
  if (status != STATUS_OK)
    close(*descriptor);
  return status;
}

void listener_remove(struct listener *listener) {
  if (listener->endpoint_file.text[0])
    unlink(listener->endpoint_file.text);
  if (listener->bound)
    unlink(listener->socket.text);
  if (listener->link.text[0])
    unlink(listener->link.text);
  if (listener->private_dir.text[0])
    rmdir(listener->private_dir.text);
}
