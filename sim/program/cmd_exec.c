#include "sim/program/cmd_exec.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "sim/program/client.h"
#include "sim/program/parse.h"
#include "sim/program/protocol.h"
#include "sim/program/sysfs.h"
#include "util/alloc.h"

#define LIBRARY "libweftsim.so"
#define REAL_DEVICES "/dev/infiniband"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static void prepend(const char *variable, const char *value)
{
	const char *before = getenv(variable);
	char *both = before && *before ? xasprintf("%s:%s", value, before) : xstrdup(value);

	setenv(variable, both, 1);
	free(both);
}

/* The library is beside weftsim in the build tree, and in ../lib/weft once installed. */
static char *find_library(struct error *err)
{
	static const char *const places[] = { ".", "../lib/weft" };
	char *program = realpath("/proc/self/exe", NULL), *found = NULL;
	const char *directory = dirname(program);

	for (size_t i = 0; program && !found && i < ARRAY_SIZE(places); i++) {
		char *path = xasprintf("%s/%s/" LIBRARY, directory, places[i]);

		found = realpath(path, NULL);
		free(path);
	}
	if (!found)
		error_format(err, LIBRARY " is neither in %s nor in %s/%s", directory, directory,
			     places[1]);
	free(program);
	return found;
}

/*
 * Loads the library once as a test. If a preload fails, ld.so only warns, and the program would run
 * on the machine's real devices.
 */
static int preload(char *library, struct error *err)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);

	if (!handle)
		return error_set(err, -ELIBBAD, "cannot load %s", dlerror());
	dlclose(handle);
	if (strpbrk(library, ":;$"))
		return error_set(err, -EINVAL, "cannot preload from a path with : ; or $ in it: %s",
				 library);
	if (strchr(library, ' ')) {
		prepend("LD_PRELOAD", LIBRARY);
		prepend("LD_LIBRARY_PATH", dirname(library));
	} else {
		prepend("LD_PRELOAD", library);
	}
	/* ASan wants to be loaded first, but need not be: our library wraps no allocator. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	return 0;
}

static bool can_open_real_devices(void)
{
	glob_t found;
	bool can = false;

	if (glob(REAL_DEVICES "/{umad,issm}*", GLOB_BRACE, NULL, &found))
		return false;
	for (size_t i = 0; i < found.gl_pathc; i++)
		can |= !eaccess(found.gl_pathv[i], R_OK) || !eaccess(found.gl_pathv[i], W_OK);
	globfree(&found);
	return can;
}

static bool write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, strlen(text)) > 0;

	if (fd >= 0)
		close(fd);
	return written;
}

static bool enter_user_namespace(void)
{
	char users[32], groups[32];

	snprintf(users, sizeof(users), "%u %u 1", geteuid(), geteuid());
	snprintf(groups, sizeof(groups), "%u %u 1", getegid(), getegid());
	return !unshare(CLONE_NEWUSER | CLONE_NEWNS) &&
	       write_setting("/proc/self/uid_map", users) &&
	       write_setting("/proc/self/setgroups", "deny") &&
	       write_setting("/proc/self/gid_map", groups);
}

/*
 * A static program, or one started with a cleared environment, runs without the library. Cover
 * /dev/infiniband in a mount namespace, so that such a program cannot reach a real fabric.
 */
static int hide_real_devices(struct error *err)
{
	if (!can_open_real_devices())
		return 0;
	if ((unshare(CLONE_NEWNS) && !enter_user_namespace()) ||
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("weftsim", REAL_DEVICES, "tmpfs", MS_RDONLY, NULL))
		return error_set(err, -EPERM,
				 "cannot hide this machine's " REAL_DEVICES
				 " from the program: %s; "
				 "run it as a user who cannot open those devices",
				 strerror(errno));
	return 0;
}

static int name_host(const char *socket, const char *name, unsigned flags, struct error *err)
{
	json_t *result;
	int rc = client_ask(socket, (const char *[]){ "devices-of", name, NULL }, &result, err);
	const json_t *nodes = json_object_get(result, "nodes");
	char *host = xasprintf("%u", flags);

	for (size_t i = 0; i < json_array_size(nodes); i++) {
		char *before = host;

		host = xasprintf("%s,%d", before,
				 (int)json_integer_value(json_array_get(nodes, i)));
		free(before);
	}
	setenv(HOST_VARIABLE, host, 1);
	setenv(SOCKET_VARIABLE, socket, 1);
	free(host);
	json_decref(result);
	return rc;
}

int exec_on_host(const char *socket, char **words, struct error *err)
{
	const char *host = NULL;
	unsigned flags = 0;

	for (; *words && (!host || **words == '-'); words++) {
		if (!strcmp(*words, "--ethernet-first"))
			flags |= HOST_ETHERNET_FIRST;
		else if (!strcmp(*words, "--split"))
			flags |= HOST_SPLIT;
		else if (!strcmp(*words, "--planes"))
			flags |= HOST_SPLIT | HOST_PLANES;
		else if (**words != '-')
			host = *words;
		else if (strcmp(*words, "--") != 0)
			return error_set(err, WRONG_USAGE, "exec has no option %s", *words);
	}
	if (!*words)
		return error_set(err, WRONG_USAGE, "usage: weftsim exec HOST PROGRAM [ARG...]");

	char *library = find_library(err);
	int rc = library ? preload(library, err) : -ENOENT;

	free(library);
	if (rc || (rc = name_host(socket, host, flags, err)) || (rc = hide_real_devices(err)))
		return rc;
	execvp(*words, words);
	rc = errno;
	return error_set(err, rc == ENOENT ? NOT_FOUND : CANNOT_RUN, "cannot run %s: %s", *words,
			 strerror(rc));
}
