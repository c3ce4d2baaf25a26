#include "daemon/state_lookup.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "store/database.h"

/* A state directory that a port has used. `mark.guid` is 0 for none. */
struct used_state {
	char path[PATH_MAX];
	struct port_mark mark;
};

/* What the host's state directories hold for one port. */
struct matches {
	struct used_state current; /* The lookup's directory. */
	/* Directories marked with the port's GUID, or its name. A second is probably a copy. */
	struct used_state by_guid[2], by_name[2];
	/*
	 * The paths of restored or imported state that no port has used yet, or "". The lookup's
	 * directory is left out.
	 */
	char unused_own[PATH_MAX]; /* It is named after the port. */
	char unused_unclear[PATH_MAX]; /* Its name does not say which port it is for. */
	char unused_foreign[PATH_MAX]; /* It is named after another port of this host. */
	struct used_state abandoned; /* A directory whose port is not on this host. */
};

struct port_mark port_mark_of(const struct port_choice *choice)
{
	struct port_mark mark = { .guid = choice->guid };

	snprintf(mark.name, sizeof(mark.name), "%s:%d", choice->smi.device, choice->smi.number);
	return mark;
}

/* Returns a zeroed mark if no port of this host has that GUID. */
static struct port_mark find_port(uint64_t guid)
{
	struct port_choice choice;
	struct error absent;

	if (guid && port_select(&(struct port_wish){ "", guid }, &choice, &absent) == 0)
		return port_mark_of(&choice);
	return (struct port_mark){ 0 };
}

/* `name` is that of the directory `path`, or "." for the root. */
static void note_unused(struct matches *found, const char *path, const char *name, uint64_t guid)
{
	bool is_root = !strcmp(name, ".");
	struct port_mark named = { 0 };
	struct port_choice choice;
	struct error absent;

	if (!strcmp(path, found->current.path) || (!guid && !is_root) || !database_has_lids(path))
		return;
	if (!is_root && port_select(&(struct port_wish){ name, 0 }, &choice, &absent) == 0)
		named = port_mark_of(&choice);
	if (!port_mark_has_name(&named, name))
		snprintf(found->unused_unclear, PATH_MAX, "%s", path);
	else
		snprintf(named.guid == guid ? found->unused_own : found->unused_foreign, PATH_MAX,
			 "%s", path);
}

static struct matches find_matches(const struct state_lookup *lookup, const struct port_mark *port)
{
	struct matches found = { .current.mark = port_mark_read(lookup->directory) };
	DIR *entries = opendir(lookup->root);

	memcpy(found.current.path, lookup->directory, PATH_MAX);
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		struct used_state state;

		snprintf(state.path, PATH_MAX, strcmp(entry->d_name, ".") != 0 ? "%s/%s" : "%s",
			 lookup->root, entry->d_name);
		if (!strcmp(entry->d_name, ".."))
			continue;
		state.mark = port_mark_read(state.path);
		if (!state.mark.guid) {
			note_unused(&found, state.path, entry->d_name, port->guid);
			continue;
		}
		if (state.mark.guid == port->guid)
			found.by_guid[found.by_guid->mark.guid != 0] = state;
		if (!strcmp(state.mark.name, port->name))
			found.by_name[found.by_name->mark.guid != 0] = state;
		if (port->guid && !find_port(state.mark.guid).guid)
			found.abandoned = state;
	}
	if (entries)
		closedir(entries);
	return found;
}

static int refuse_other_port(const struct used_state *state, const char *name, struct error *err)
{
	struct port_mark now = find_port(state->mark.guid);

	return error_set(err, -EEXIST,
			 "the state in %s is for the port that was %s and is now %s, and %s may be "
			 "on another subnet. Name the right port; or, to give that state to %s, "
			 "delete %s/" PORT_MARK_FILE,
			 state->path, state->mark.name, now.guid ? now.name : "absent", name, name,
			 state->path);
}

static int refuse_two(const struct state_lookup *lookup, const char *one, const char *other,
		      const char *name, struct error *err)
{
	return error_set(err, -EEXIST,
			 "both %s and %s hold state for port %s. Move the files that are not to be "
			 "used out of %s",
			 one, other, name, lookup->root);
}

static int use_directory(struct state_lookup *lookup, const char *path, const char *name,
			 struct error *err)
{
	memcpy(lookup->directory, path, PATH_MAX);
	return error_set(err, -ESTALE, "the state of port %s is in %s", name, path);
}

/*
 * Switches the lookup to state[0] and returns -ESTALE. Returns -EEXIST if another directory, such
 * as state[1], also holds state for the port.
 */
static int change_to(struct state_lookup *lookup, const struct matches *found,
		     const struct used_state *state, struct error *err)
{
	const char *rival = state[1].mark.guid ? state[1].path : NULL;
	char draft[PATH_MAX + sizeof(".new")];

	/*
	 * Release 0.1.0 moved a plain daemon's files to an instance by way of DIRECTORY.new. If
	 * that exists, the move was interrupted.
	 */
	snprintf(draft, sizeof(draft), "%s.new", lookup->directory);
	if (!access(draft, F_OK))
		return error_set(err, -EEXIST,
				 "a move of the state was cut short: move the files in %s "
				 "back to %s, and remove that directory",
				 draft, lookup->root);
	/* A directory has LIDs but no mark after `weftctl restore` or `import-opensm`. */
	if (!found->current.mark.guid && database_has_lids(lookup->directory))
		rival = lookup->directory;
	if (rival)
		return refuse_two(lookup, state->path, rival, state->mark.name, err);
	return use_directory(lookup, state->path, state->mark.name, err);
}

/* Starting empty is safe only if no state on this host may be meant for the port. */
static int check_empty_start(struct state_lookup *lookup, const struct matches *found,
			     const struct port_mark *port, struct port_wish wish, struct error *err)
{
	const struct used_state *abandoned = &found->abandoned;
	const char *unused = found->unused_unclear;

	if (database_has_lids(lookup->directory))
		return 0;
	if (*found->unused_own)
		return use_directory(lookup, found->unused_own, port->name, err);
	if (*unused)
		return error_set(
			err, -EEXIST,
			"%s has state that no port has used yet. If it is for %s, move its "
			"files to %s/%s; otherwise to the subdirectory named after its port",
			unused, port->name, lookup->root, port->name);
	if (*found->unused_foreign && !*wish.name && !wish.guid)
		return error_set(err, -EEXIST,
				 "%s has state that no port has used yet, and weftd would start on "
				 "%s without it. Name the port to use, with `port` in weft.yaml",
				 found->unused_foreign, port->name);
	if (!abandoned->mark.guid)
		return 0;
	/* The other adapter may only be slow to appear, so return -ENODEV to make weftd wait. */
	return error_set(err, -ENODEV,
			 "port %s has no state, and %s holds that of %s, which is absent. If %s "
			 "replaces it, write \"%s 0x%016" PRIx64 "\" into %s/" PORT_MARK_FILE
			 "; otherwise move that state out of %s",
			 port->name, abandoned->path, abandoned->mark.name, port->name, port->name,
			 port->guid, abandoned->path, lookup->root);
}

/* `port` has GUID 0 if it is absent and known only by name. */
static int find_state(struct state_lookup *lookup, const struct port_mark *port,
		      struct port_wish wish, struct error *err)
{
	struct matches found = find_matches(lookup, port);
	const struct used_state *own = found.by_guid, *former = &found.current;
	bool name_was_used = !wish.guid && found.by_name->mark.guid;

	if (*found.unused_own && (own->mark.guid || database_has_lids(former->path)))
		return refuse_two(lookup, own->mark.guid ? own->path : former->path,
				  found.unused_own, port->name, err);
	if (port->guid && former->mark.guid == port->guid)
		return 0;
	if (own->mark.guid && (!name_was_used || !strcmp(own->mark.name, port->name)))
		return change_to(lookup, &found, own, err);
	/* `former` is the port that had this name or this directory before. */
	if (name_was_used && strcmp(former->mark.name, port->name) != 0)
		former = found.by_name;
	if (!former->mark.guid)
		return check_empty_start(lookup, &found, port, wish, err);
	/*
	 * If the former port is gone, its adapter was replaced, and a new port inherits its state.
	 * Otherwise the devices were renumbered, and settings chosen by port name may be meant for
	 * another subnet, so refuse.
	 */
	if (own->mark.guid || (port->guid && find_port(former->mark.guid).guid))
		return refuse_other_port(former, port->name, err);
	return former == &found.current ? 0 : change_to(lookup, &found, former, err);
}

int state_lookup_run(struct state_lookup *lookup, struct port_wish wish, struct port_choice *choice,
		     struct error *err)
{
	struct port_mark mark = port_mark_read(lookup->directory), port = { 0 };

	/*
	 * Devices appear and links train in any order, so if the configuration does not name one
	 * exact port, choose the port that the stored state belongs to.
	 */
	if (!*wish.name && !wish.guid)
		wish.guid = mark.guid;
	else if (!wish.guid && port_mark_has_name(&mark, wish.name))
		wish.name = mark.name;

	int rc = port_select(&wish, choice, err);

	if (rc < 0 && wish.guid && wish.guid == mark.guid)
		error_format(err,
			     "waiting for port %s, whose subnet this state is for. If its adapter "
			     "has been replaced, name the new one with `port` in weft.yaml, and "
			     "restart. Now: %s",
			     mark.name, err->text);
	if (mark.guid && rc < 0)
		return rc;
	if (rc == 0)
		port = port_mark_of(choice);
	else
		snprintf(port.name, sizeof(port.name), "%s", wish.name);
	return find_state(lookup, &port, wish, err) ?: rc;
}
