/* Parses the command lines of `query` and `set`. Each function returns 0 or a negative errno. */
#pragma once

#include "ctl/command.h"
#include "mad/attribute_fields.h"
#include "mad/umad/umad_client.h"

struct assignment {
	const struct attribute_field *field;
	uint64_t value;
	const char *key_file; /* If not NULL, the value is to be read from this file. */
};

struct query {
	const struct attribute *attribute;
	struct question question;
	/* The target if it is a name or a GUID, which only the daemon can resolve. */
	const char *name;
	int target_port; /* From TARGET:PORT; -1 for none. */
	unsigned port; /* The PORT modifier, however it was given. */
	size_t first_assignment; /* The index of the first FIELD=VALUE among the arguments. */
};

/*
 * Parses the attribute, the target and the modifiers, without reading a file or asking the daemon.
 */
int query_parse(const struct invocation *invocation, struct query *query, struct error *err);
/* Parses FIELD=VALUE. No error message quotes the value, since it may be a key. */
int query_parse_assignment(const struct field_list *fields, const char *word,
			   struct assignment *assignment, struct error *err);
int query_parse_options(const struct invocation *invocation, struct port_wish *wish,
			struct mad_client *client, struct error *err);

/* Takes the M_Key from --m-key, --m-key-file or WEFT_M_KEY. With none of those, the key is 0. */
int query_read_m_key(const struct invocation *invocation, uint64_t *key, struct error *err);
int query_read_key_file(const char *path, uint64_t *key, struct error *err);
/* Asks the daemon for the LID of `query->name`. */
int query_resolve(const struct invocation *invocation, struct query *query, struct error *err);
