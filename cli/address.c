#include "cli/address.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum status address_read_endpoint(const struct address *address, struct endpoint *endpoint,
                                  struct error *error) {
  return error_prefix(error, endpoint_read(address->dir, endpoint, error),
                      "no daemon is running in %s", address->dir);
}

/* A path too long for sun_path is reached through a descriptor of its directory. */
static int connect_to(int descriptor, char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  int folder = -1;
  if (strlen(path) < sizeof address.sun_path) {
    memcpy(address.sun_path, path, strlen(path));
  } else {
    char copy[PATH_SIZE];
    snprintf(copy, sizeof copy, "%s", path);
    folder = open(dirname(copy), O_PATH | O_CLOEXEC);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
             basename(path));
  }
  const int result = connect(descriptor, (const struct sockaddr *)&address, sizeof address);
  const int cause = errno;
  if (folder >= 0)
    close(folder);
  return result == 0 ? 0 : cause;
}

enum status address_connect(const struct address *address, int *descriptor, struct error *error) {
  struct endpoint endpoint = {0};
  if (address->socket)
    snprintf(endpoint.socket, sizeof endpoint.socket, "%s", address->socket);
  else
    TRY(address_read_endpoint(address, &endpoint, error));

  *descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int cause = *descriptor < 0 ? errno : connect_to(*descriptor, endpoint.socket);
  if (cause == 0 && (address->socket ||
                     endpoint_check_peer(&endpoint, address->dir, *descriptor, error) == STATUS_OK))
    return STATUS_OK;
  if (*descriptor >= 0)
    close(*descriptor);
  char host[sizeof endpoint.host] = "";
  gethostname(host, sizeof host - 1);
  if (endpoint.host[0] && strcmp(endpoint.host, host) != 0)
    return error_set(error, STATUS_SYSTEM,
                     "the daemon of %s was started on %s; run hmcctl there, or add --via %s",
                     address->dir, endpoint.host, endpoint.job[0] ? "slurm" : "ssh");
  if (cause == 0)
    return STATUS_SYSTEM;
  return error_set(error, STATUS_SYSTEM, "no daemon answers at %s: %s", endpoint.socket,
                   strerror(cause));
}
