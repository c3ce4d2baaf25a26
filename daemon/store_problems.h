/* One kind of problem serves all that cannot be saved. The subject tells its causes apart. */
#pragma once

#define STORE_PROBLEM "store"

enum store_subject {
	UNSAVED_LIDS,
	UNSAVED_ROWS,
	UNSAVED_COUNTERS,
	UNSAVED_RECORD,
	UNSAVED_EVENTS,
	UNSAVED_PLACES
};
