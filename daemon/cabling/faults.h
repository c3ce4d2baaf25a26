/*
 * The faults behind the lasting problems. A fault is one switch, cable or manager that is not as it
 * should be, and a problem stands for the faults that have one cause. Each inspection works the
 * problems out anew. This table adds what an inspection cannot see: since when each fault has
 * lasted, and whether it has been reported.
 */
#pragma once

#include "fabric/cabling/lasting_kinds.h"
#include "fabric/problems.h"
#include "store/record.h"
#include "util/error.h"

/* The values are stored. */
enum fault_kind {
	FAULT_LOST, /* A switch or cable of the known cabling is down. */
	FAULT_MISSING, /* One of the expected cabling is not in the known cabling. */
	FAULT_UNEXPECTED, /* A cable of the known cabling is not in the expected cabling. */
	FAULT_FLAPPING,
	FAULT_MANAGER,
	FAULT_SLOW, /* Only in acknowledgements; see daemon/cabling/accepted_rates.h. */
	FAULT_ERRORS, /* See daemon/cabling/erroring_links.h. */
	FAULT_KINDS
};

/* A switch, the first end of a cable, or a manager's port GUID. */
struct fault_key {
	uint64_t guid;
	uint8_t number;
	uint8_t kind; /* enum fault_kind */
};

struct fault {
	struct fault_key key;
	int64_t since_us; /* The time of day. */
	uint64_t due_us; /* The sm_io time from which it is reported. */
	bool is_reported; /* Only such faults are stored. */
	bool is_seen; /* By the current inspection. */
	bool was_stopped; /* For a manager: its process was seen to have ended. */
	/* The problem that stands for it, if the last inspection raised one; otherwise NULL. */
	const char *problem;
	uint64_t subject;
	uint64_t former_problem; /* A hash of those two before the current inspection, or 0. */

	/* For a link or switch that flaps. The times are times of day. */
	union {
		uint64_t flaps;
		uint64_t loses_packets; /* For a link with errors. */
	};
	int64_t last_flap_us, until_us;
	uint64_t far_end; /* A hash of the other end, to notice that the port was recabled. */
};

/* The owner sets `problems` and `record`, and zeroes the rest. */
struct faults {
	struct problems *problems;
	const struct record *record;
	struct fault *list;
	size_t count, capacity;
	struct guid_map by_key;
	struct guid_map hosts_off; /* The hosts that had no link at the last inspection. */
	bool knows_hosts_off; /* False until the first inspection has ended. */
	bool has_changed; /* Something that is stored has changed. The owner clears this. */
	bool has_new_report; /* That includes a newly reported fault. The owner clears this too. */

	/* The current inspection. */
	uint64_t now_us;
	int64_t time_of_day_us;
	uint64_t next_us; /* When the next inspection is due at the latest. */
	struct guid_map raised, raised_before; /* From each problem to a hash of its content. */
};

bool problem_is_lasting(const struct problem *problem);
/*
 * Clears the problem. The log says "resolved" of every problem that ends, so one that is not mended
 * says why it ends. `reason` is NULL for one that is.
 */
void problem_end_with(struct problems *problems, struct problem *problem, const char *reason);

void faults_release(struct faults *faults);
struct fault_key fault_key_at(enum fault_kind kind, const struct fabric *fabric, uint32_t port);
/* The value of `far_end` for the cable at that port, which must have one. */
uint64_t fault_far_end(const struct fabric *fabric, uint32_t port);
uint64_t fault_key_hash(struct fault_key key);
/* Adding a fault, or ending an inspection, invalidates the pointers that these return. */
struct fault *faults_find(const struct faults *faults, struct fault_key key);
struct fault *faults_find_or_add(struct faults *faults, struct fault_key key);

void faults_set_reported(struct faults *faults, struct fault *fault, bool is_reported);

/* Acknowledgements are items of the record. */
struct record_item acknowledgement_of(const struct fault *fault);
struct fault_key acknowledged_key(const struct record_item *item);
const struct record_item *faults_acknowledgement(const struct faults *faults, struct fault_key key);

/* An inspection */

void faults_begin(struct faults *faults, uint64_t now_us, int64_t time_of_day_us);
/*
 * Notes that the fault exists. Returns it if it is to be reported: if it has lasted for the grace
 * that was given when it was first seen, and is not acknowledged. Otherwise returns NULL.
 */
struct fault *faults_see(struct faults *faults, struct fault_key key, uint64_t grace_us);
void faults_look_again_in(struct faults *faults, uint64_t delay_us);

/* A problem while its faults are being collected. Set `kind` and `subject`, and zero the rest. */
struct finding {
	const char *kind;
	uint64_t subject;
	uint64_t content; /* A hash of all that the problem's words and places depend on. */
	int64_t since_us;
	size_t fault_count;
};

void finding_add(struct finding *finding, struct fault *fault);
/*
 * Keeps the finding's problem in the list, if it has any fault. Returns whether the caller must
 * raise the problem, because it is new or its content has changed.
 */
bool faults_must_raise(struct faults *faults, const struct finding *finding);
/*
 * Clears the problems that were not found again. Drops the faults that were not seen, except
 * reported ones for which `lasts` is true: they keep their start time while a greater loss hides
 * them.
 */
void faults_end(struct faults *faults, bool (*lasts)(void *context, struct fault_key key),
		void *context);
/* Clears every lasting problem, saying that it ends for that reason. The faults stay. */
void faults_withdraw(struct faults *faults, const char *reason);

/* The caller frees the text. */
char *faults_encode(const struct faults *faults);
/* Accepts untrusted text. Returns false, with a clause in `err`, if it has replaced nothing. */
bool faults_decode(struct faults *faults, const char *text, struct error *err);
