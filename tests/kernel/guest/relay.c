/*
 * relay NAME registers the emulated HCA NAME with the guest's kernel, and copies frames between the
 * simhca module and weftsim, over the serial port that is also called NAME. The relay tells systemd
 * that it is ready once the HCA is registered, and unregisters the HCA on SIGTERM.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "sim/program/raw_frames.h"
#include "tests/kernel/module/control.h"

struct frame {
	struct raw_header header;
	char body[RAW_MAX_BODY];
};

static int adapter;
static FILE *from_fabric, *to_fabric;

static void send_bytes(const void *bytes, size_t size)
{
	if (fwrite(bytes, 1, size, to_fabric) != size || fflush(to_fabric))
		err(1, "cannot write to the fabric");
}

static void send_frame(enum raw_type type, const char *text)
{
	static struct frame frame;

	frame.header = (struct raw_header){ type, strlen(text), 0 };
	snprintf(frame.body, sizeof(frame.body), "%s", text);
	send_bytes(&frame, sizeof(frame.header) + frame.header.size);
}

/* Passes one frame from weftsim to the module, or exits if weftsim has detached the HCA. */
static void relay_one_inward(void)
{
	static struct frame frame;
	const struct raw_header *header = &frame.header;

	if (!fread(&frame.header, sizeof(*header), 1, from_fabric) || header->size > RAW_MAX_BODY ||
	    fread(frame.body, 1, header->size, from_fabric) != header->size)
		errx(1, "the fabric is gone");
	if (header->type == RAW_DETACHED && header->size)
		errx(1, "the fabric says: %.*s", (int)header->size, frame.body);
	if (header->type == RAW_DETACHED)
		_exit(0);
	if (write(adapter, &frame, sizeof(*header) + header->size) < 0)
		err(1, "the adapter refused a frame of type %u", header->type);
}

static void *relay_inward(void *unused)
{
	for (;;)
		relay_one_inward();
	return NULL;
}

static void *relay_outward(void *unused)
{
	static char frames[2 * sizeof(struct frame)];
	ssize_t size;

	while ((size = read(adapter, frames, sizeof(frames))) > 0) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		send_bytes(frames, size);
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	}
	err(1, "cannot read from the adapter");
}

static void open_ends(const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), "/dev/virtio-ports/%s", name);

	int serial = open(path, O_RDWR);

	if (serial < 0 || !(from_fabric = fdopen(serial, "r")) ||
	    !(to_fabric = fdopen(serial, "w")))
		err(1, "%s", path);
	adapter = open("/dev/" SIMHCA_NAME, O_RDWR);
	if (adapter < 0)
		err(1, "/dev/" SIMHCA_NAME);
}

int main(int argc, char **argv)
{
	pthread_t inward, outward;
	sigset_t stop;
	int number;

	if (argc != 2)
		errx(2, "usage: relay NAME");
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);

	open_ends(argv[1]);
	send_frame(RAW_ATTACH, argv[1]);
	relay_one_inward();
	if (pthread_create(&inward, NULL, relay_inward, NULL) ||
	    pthread_create(&outward, NULL, relay_outward, NULL))
		errx(1, "cannot start a thread");
	if (ioctl(adapter, SIMHCA_REGISTER))
		err(1, "cannot register the adapter");
	sd_notify(0, "READY=1");

	sigwait(&stop, &number);
	if (ioctl(adapter, SIMHCA_UNREGISTER))
		err(1, "cannot unregister the adapter");
	pthread_cancel(outward);
	pthread_join(outward, NULL);
	send_frame(RAW_DETACH, "");
	return pthread_join(inward, NULL);
}
