/*
 * Reads and writes topology files. The reader tells these formats apart by their lines:
 *
 *   ibnetdiscover, plain or with -g, -f or -p; ibdiagnet's .ibnetdiscover; ibsim's net files
 *   OpenSM's opensm-subnet.lst, and ibdiagnet's .lst
 *   iblinkinfo, plain or with -l or -p
 *
 * It skips lines that are not part of the format, such as shell prompts and warnings that were
 * saved with the output. A line that describes a port is read or refused, never skipped.
 *
 * If a file gives no rate, a link is 4x SDR. If its ends disagree, it has the lower rate, and a
 * warning is logged. If a file gives no GUIDs, they are numbered as ibsim numbers them. iblinkinfo
 * and ibnetdiscover -p give no node GUIDs, so each adapter port becomes a node of its own, with the
 * port's GUID. A port with a loopback plug stays Down.
 */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

enum { TOPOLOGY_MAX_LINE = 1 << 16, TOPOLOGY_MAX_BYTES = 1 << 30 };

/*
 * Reads a fabric. Its ports are in the state that shape_build() gives them, except that found_lid
 * is the LID from the file. own_port is the port where the capture was made, or the SM's, or else
 * the first adapter port. `path` may be a pipe, and "-" is standard input. The caller owns the
 * result. On failure, returns NULL and sets errno, with the file, line and cause in `err`.
 */
struct fabric *topology_read(const char *path, struct error *err);
/* Like topology_read(), from a stream that stays open. `name` is used in messages. */
struct fabric *topology_read_stream(FILE *file, const char *name, struct error *err);

/*
 * Writes the present nodes in ibnetdiscover's plain format. A port shows its assigned LID, or else
 * its found_lid. The SM's node comes first, because ibsim attaches programs to the first node.
 * Returns 0 or a negative errno.
 */
int topology_write(const struct fabric *fabric, FILE *file);
/* The parts of topology_write(), for streaming: the comments at the top, and one node's lines. */
void topology_write_head(const struct fabric *fabric, FILE *file);
void topology_write_node(const struct fabric *fabric, uint32_t index, FILE *file);
