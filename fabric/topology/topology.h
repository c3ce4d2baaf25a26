/*
 * Topology files: the output of ibnetdiscover (plain, -g, -f or -p) as people save it, and ibsim's
 * net files. Lines that are no part of the format, such as prompts and warnings, are skipped.
 *
 * What a file does not say: a link is 4x SDR, and GUIDs are counted up as ibsim does. -p output
 * has no node GUIDs, so each adapter port becomes a node of its own, under the port's GUID. A port
 * with a loopback plug stays Down.
 */
#pragma once

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

enum { TOPOLOGY_MAX_LINE = 1 << 16, TOPOLOGY_MAX_BYTES = 1 << 30 };

/*
 * Ports come back as from shape_build(), but with the file's LID in found_lid. own_port is the
 * port that the capture was "Initiated from", or else the first adapter port. `path` may be a
 * pipe, and "-" is standard input. The caller owns the result; NULL, with `err` naming the file,
 * the line and the cause, if it cannot be read.
 */
struct fabric *topology_read(const char *path, struct error *err);
/* The same from a stream, which stays open. `name` is for messages. */
struct fabric *topology_read_stream(FILE *file, const char *name, struct error *err);

/*
 * Writes the present nodes in ibnetdiscover's plain format, with `lid`, or else found_lid. The
 * manager's node comes first, which is where ibsim attaches. Returns 0 or a negative errno.
 */
int topology_write(const struct fabric *fabric, FILE *file);
/* Its parts, for those who write a piece at a time: the comments on top, and one node's record. */
void topology_write_head(const struct fabric *fabric, FILE *file);
void topology_write_node(const struct fabric *fabric, uint32_t index, FILE *file);
