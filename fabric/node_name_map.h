/*
 * The administrator's names for nodes, by node GUID. They take the place of descriptions in all
 * that fabric/names.h prints. Filled in once, then immutable, and a counted reference on any
 * thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fabric;
struct given_names;

/* With one reference. */
struct given_names *given_names_create(void);
/* Copies `name`, which is printable ASCII. */
void given_names_add(struct given_names *names, uint64_t guid, const char *name);

/* All these accept NULL, which names nothing. */
struct given_names *given_names_get(struct given_names *names);
void given_names_put(struct given_names *names);
/* NULL if the GUID has no name. */
const char *given_name_of(const struct given_names *names, uint64_t guid);
/* Whether some GUID has that name, in any letter case. */
bool given_names_have(const struct given_names *names, const char *name);

/* The fabric takes a reference, and its later copies share it. */
void fabric_set_names(struct fabric *fabric, struct given_names *names);
struct given_names *fabric_names(const struct fabric *fabric);
