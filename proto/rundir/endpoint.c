#include "proto/rundir/endpoint.h"

#include "proto/rundir/disk.h"

#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void identify_file(const char *path, char identity[NAME_SIZE]) {
  struct stat info;
  identity[0] = '\0';
  if (stat(path, &info) == 0)
    snprintf(identity, NAME_SIZE, "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
}

void endpoint_identify(struct endpoint *endpoint, const char *dir) {
  gethostname(endpoint->host, sizeof endpoint->host - 1);
  endpoint->pid = getpid();
  identify_file(dir, endpoint->directory);
  identify_file("/proc/self/ns/pid", endpoint->pid_namespace);
}

struct json *endpoint_to_json(const struct endpoint *endpoint) {
  struct json *file = stored_object();
  json_put_string(file, "host", endpoint->host);
  json_put_integer(file, "pid", endpoint->pid);
  json_put_string(file, "job", endpoint->job[0] ? endpoint->job : NULL);
  if (endpoint->node[0])
    json_put_string(file, "node", endpoint->node);
  json_put_string(file, "socket", endpoint->socket);
  json_put_string(file, "directory", endpoint->directory);
  json_put_string(file, "pid_namespace", endpoint->pid_namespace);
  return file;
}

#define READ_TEXT(key)                                                                             \
  snprintf(endpoint->key, sizeof endpoint->key, "%s", json_string(json_get(file, #key)))

enum status endpoint_read(const char *dir, struct endpoint *endpoint, struct error *error) {
  const struct path path = path_of("%s/" ENDPOINT_FILE, dir);
  struct json *file;
  TRY(json_read_file(path.text, &file, error));
  READ_TEXT(host);
  READ_TEXT(socket);
  READ_TEXT(job);
  READ_TEXT(node);
  READ_TEXT(directory);
  READ_TEXT(pid_namespace);
  endpoint->pid = json_int(json_get(file, "pid"));
  const enum status status = stored_check_version(file, error);
  json_free(file);
  return error_prefix(error, status, "%s", path.text);
}

enum status endpoint_check_peer(const struct endpoint *endpoint, const char *dir, int descriptor,
                                struct error *error) {
  struct endpoint here = {0};
  endpoint_identify(&here, dir);
  if (endpoint->directory[0] && strcmp(endpoint->directory, here.directory) != 0 &&
      stored_is_run(dir))
    return error_set(error, STATUS_STATE,
                     "no daemon is running in %.400s: its " ENDPOINT_FILE
                     " was copied from another run directory",
                     dir);
  /* Process numbers mean nothing across containers, and some sandboxes give the caller's own. */
  struct ucred peer = {0};
  getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
  if (strcmp(endpoint->pid_namespace, here.pid_namespace) == 0 && peer.pid > 0 &&
      peer.pid != here.pid && peer.pid != endpoint->pid)
    return error_set(error, STATUS_STATE,
                     "no daemon is running in %.400s: another one now has its socket %.400s", dir,
                     endpoint->socket);
  return STATUS_OK;
}
