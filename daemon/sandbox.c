#include "daemon/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "config/instance_name.h"
#include "util/alloc.h"

/* Returns the PID of the process that listens on the socket if it runs as root, and otherwise 0. */
static pid_t listener_at(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return 0;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	close(fd);
	return peer.uid ? 0 : peer.pid;
}

static bool enter_mounts_of(pid_t pid)
{
	char *path = xasprintf("/proc/%d/ns/mnt", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat theirs, ours;

	free(path);
	if (fd < 0)
		return false;

	bool entered = !fstat(fd, &theirs) && !stat("/proc/self/ns/mnt", &ours) &&
		       theirs.st_ino != ours.st_ino && !setns(fd, CLONE_NEWNS);

	close(fd);
	return entered;
}

bool sandbox_enter(const struct config *config)
{
	struct __user_cap_header_struct version = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	/*
	 * If the edit being checked changes `socket`, the running service is still on the old one,
	 * so the default is tried too.
	 */
	pid_t pid = listener_at(config->socket) ?: listener_at(DEFAULT_SOCKET);

	if (!pid || !enter_mounts_of(pid))
		return false;
	syscall(SYS_capset, &version, none);
	return true;
}

/* If the directory does not exist yet, its nearest existing parent must be writable. */
static int check_writable(const char *setting, const char *value, const char *directory,
			  struct error *err)
{
	char *copy = xstrdup(directory), *at = copy;
	int rc = 0;

	while (access(at, F_OK) && errno == ENOENT && strcmp(at, ".") != 0)
		at = dirname(at);
	if (faccessat(AT_FDCWD, at, W_OK, AT_EACCESS))
		rc = error_set(err, -errno, "%s is %s, but %s cannot be written: %s", setting,
			       value, at, strerror(errno));
	free(copy);
	return rc;
}

int sandbox_check_writable(const struct config *config, struct error *err)
{
	char *socket = xstrdup(config->socket);
	int rc = *socket ? check_writable("socket", config->socket, dirname(socket), err) : 0;

	free(socket);
	if (rc || !*config->state_dir)
		return rc;
	return check_writable("state_dir", config->state_dir, config->state_dir, err);
}
