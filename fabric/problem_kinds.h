/*
 * For each kind of problem: its severity, what its subject is, and what the administrator should
 * do. doc/problems.md has the same list.
 */
#pragma once

/* Only the first two affect `weftctl health`. */
enum severity { SEVERITY_CRITICAL = 1, SEVERITY_WARNING, SEVERITY_NOTICE };

/* What the number in a problem's `subject` is, and hence where the problem is. */
enum about { ABOUT_OTHER, ABOUT_PORT, ABOUT_PORT_GUID, ABOUT_SWITCH };

struct advice {
	const char *kind;
	enum severity severity;
	enum about about;
	const char *action;
};

/*
 * Never returns NULL. The results point into one array that has the worst problems first, so
 * comparing the pointers sorts by importance.
 */
const struct advice *advice_for(const char *kind);
const char *severity_name(enum severity severity);
