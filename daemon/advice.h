/* For each kind of problem: how bad it is, what it is about, and what to do. See doc/problems.md.
 */
#pragma once

enum severity { SEVERITY_CRITICAL, SEVERITY_WARNING, SEVERITY_NOTICE };

/* What a problem's subject is. */
enum about { ABOUT_OTHER, ABOUT_PORT, ABOUT_PORT_GUID, ABOUT_SWITCH };

struct advice {
	const char *kind;
	enum severity severity;
	enum about about;
	const char *action;
};

/* Never NULL. All lie in one array, the worse ones first, so the pointers sort. */
const struct advice *advice_for(const char *kind);
const char *severity_name(enum severity severity);
