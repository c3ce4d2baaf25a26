#include "mad/umad/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PORTS SYS_INFINIBAND "/%s/" SYS_CA_PORTS_DIR

/*
 * This uses scandir() and open(), as libibumad does, because ibsim's library intercepts only those.
 */
uint64_t sysfs_ports(const char *device)
{
	char path[PATH_MAX];
	struct dirent **entries = NULL;
	uint64_t ports = 0;

	snprintf(path, sizeof(path), PORTS, device);
	for (int left = scandir(path, &entries, NULL, NULL); left > 0; left--) {
		const char *name = entries[left - 1]->d_name;
		unsigned long number = strtoul(name, NULL, 10);

		if (isdigit((unsigned char)*name) && number <= SYSFS_MAX_PORT)
			ports |= UINT64_C(1) << number;
		free(entries[left - 1]);
	}
	free(entries);
	return ports;
}

bool sysfs_read(const char *device, int port, const char *file, char text[SYSFS_TEXT_SIZE])
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PORTS "/%d/%s", device, port, file);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, SYSFS_TEXT_SIZE - 1);

	if (fd >= 0)
		close(fd);
	text[length < 0 ? 0 : length] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return length >= 0;
}
