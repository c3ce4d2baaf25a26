/*
 * The administrator's names for nodes, by node GUID. They take the place of descriptions in all
 * that fabric/names.h prints. The map is filled in once and is then immutable. It is
 * reference-counted, and any thread may hold it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fabric;
struct node_name_map;

/* Returns an empty map, with one reference for the caller. */
struct node_name_map *node_name_map_create(void);
/* Copies `name`, which is printable ASCII. */
void node_name_map_add(struct node_name_map *names, uint64_t guid, const char *name);

/* The next four functions accept a NULL map, and treat it as empty. */
struct node_name_map *node_name_map_get(struct node_name_map *names);
void node_name_map_put(struct node_name_map *names);
/* NULL if the GUID has no name. */
const char *node_name_map_find(const struct node_name_map *names, uint64_t guid);
/* Whether some GUID has that name, in any letter case. */
bool node_name_map_has_name(const struct node_name_map *names, const char *name);

/* The fabric takes a reference, and its later copies share it. */
void fabric_set_names(struct fabric *fabric, struct node_name_map *names);
struct node_name_map *fabric_names(const struct fabric *fabric);
