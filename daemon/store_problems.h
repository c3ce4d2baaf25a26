/*
 * Every failure to save something raises the same kind of problem, `store`. The problem's subject
 * says what is not being saved.
 */
#pragma once

#define STORE_PROBLEM "store"

enum store_subject {
	UNSAVED_LIDS,
	UNSAVED_ROWS,
	UNSAVED_COUNTERS,
	UNSAVED_RECORD,
	UNSAVED_EVENTS,
	UNSAVED_PLACES,
	UNSAVED_CABLING,
	UNSAVED_FAULTS
};
