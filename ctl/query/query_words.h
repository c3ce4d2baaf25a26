/* What the words of `query` and `set` mean. Each call returns 0 or a negative errno. */
#pragma once

#include "ctl/command.h"
#include "mad/attribute_fields.h"
#include "mad/umad/umad_client.h"

struct assignment {
	const struct attribute_field *field;
	uint64_t value;
	const char *key_file; /* Holds the value, if not NULL. */
};

struct query {
	const struct attribute *attribute;
	struct question question;
	const char *name; /* The target, if only a daemon can resolve it. */
	int target_port; /* From TARGET:PORT; -1 for none. */
	unsigned port; /* The PORT modifier, however it was given. */
	size_t first_assignment; /* An index into the arguments. */
};

/* The attribute, target and modifiers. Reads no file and asks nobody. */
int query_parse(const struct invocation *invocation, struct query *query, struct error *err);
/* FIELD=VALUE. No error quotes the value, which may be a key. */
int query_parse_assignment(const struct field_list *fields, const char *word,
			   struct assignment *assignment, struct error *err);
int query_parse_options(const struct invocation *invocation, struct port_wish *wish,
			struct mad_client *client, struct error *err);

/* From --m-key, --m-key-file or WEFT_M_KEY; 0 if there is none. */
int query_read_m_key(const struct invocation *invocation, uint64_t *key, struct error *err);
int query_read_key_file(const char *path, uint64_t *key, struct error *err);
/* Asks the daemon for the LID of `query->name`. */
int query_resolve(const struct invocation *invocation, struct query *query, struct error *err);
