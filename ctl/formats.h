/*
 * Formats for values that several commands show, so that all show them alike. The functions that
 * take one argument can serve as a column's format.
 */
#pragma once

#include <time.h>

#include "ctl/table.h"

/* A {"name", "guid", "port"} object as a user would type it: `leaf3:19`, or `leaf3` for port 0. */
struct cell format_place(const json_t *place);
/* A place with its GUID, as `leaf3:19 (0x0002c90300000010)`. Port 0 is shown too. */
struct cell format_place_guid(const json_t *place);
struct cell format_gbps(const json_t *rate_mbps);

/* "1 switch" or "2 switches". */
struct cell count_at(const json_t *object, const char *path, const char *one, const char *many);
/* Microseconds, as "2.5 ms" or "1.2 s". */
struct cell time_at(const json_t *object, const char *path);

/* A node's name; of a managed switch, its plain name. */
struct cell format_name(const json_t *name);
/* An object with "lanes" and "speed", as 4xEDR. */
struct cell format_rate_name(const json_t *link);
/* Reads one of the daemon's times, in UTC. Returns what follows its seconds, or NULL if it is none.
 */
const char *time_read(const char *stamp, time_t *seconds);
/* One of the daemon's times in the local time zone, to the second. Other text stays as it is. */
struct cell format_time(const json_t *stamp);
/* A past time, as "5 min ago (2020-01-31 12:00:00 UTC)". */
struct cell format_moment(time_t then);

/* Prints an array of names as a Slurm hostlist. */
void names_print(FILE *out, const json_t *names);
/* Warns of the names that a listing was asked for and that match nothing, if there are any. */
void unknown_names_print(FILE *out, const json_t *answer);
