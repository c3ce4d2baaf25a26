#include "daemon/cabling/cabling_watch.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/cabling/accepted_rates.h"
#include "daemon/cabling/acknowledged.h"
#include "daemon/cabling/erroring_links.h"
#include "daemon/cabling/expected_cabling.h"
#include "daemon/cabling/flapping_links.h"
#include "daemon/cabling/lost_standbys.h"
#include "daemon/cabling/shared_document.h"
#include "fabric/cabling/losses.h"
#include "store/cabling_file.h"
#include "util/alloc.h"
#include "util/rng.h"

/* The pause after an inspection, which also is at least REST_FACTOR times as long as it took. */
#define PAUSE_US MILLISECONDS(200)
enum { REST_FACTOR = 20 };
/* An inspection waits this long at most for the sweep to finish what it is doing. */
#define PATIENCE_US SECONDS(2)

struct cabling_watch {
	struct sm_io *io;
	struct sweep *sweep;
	struct record_keeper *keeper;
	struct perfmgr *perfmgr;
	struct problems *problems;

	struct known_cabling known;
	struct expected_cabling expected;
	struct faults faults;
	struct new_flaps new_flaps;
	struct shared_document known_document, faults_document;
	uint64_t encoded_changes; /* The changes of `known` that its document has been told of. */

	uint64_t rates_serial; /* The record's serial when the sweep got its accepted rates. */

	bool has_inspected; /* Since we last became master. */
	bool has_new_view;
	uint64_t inputs; /* inputs_of() after the last inspection. */
	uint64_t wanted_us; /* Since when an inspection is wanted, or NO_DEADLINE. */
	uint64_t rested_us;
};

static uint64_t now(const struct cabling_watch *watch)
{
	return watch->io->now_us(watch->io);
}

static const struct fabric *live_of(const struct cabling_watch *watch)
{
	return sweep_view(watch->sweep)->fabric;
}

/* The two documents */

static char *encode_known(struct shared_document *document)
{
	return cabling_encode(
		CONTAINER_OF(document, struct cabling_watch, known_document)->known.fabric,
		LINE_END_NEWLINE);
}

static bool decode_known(struct shared_document *document, const char *text, struct error *err)
{
	struct cabling_watch *watch = CONTAINER_OF(document, struct cabling_watch, known_document);
	struct fabric *fabric = cabling_decode(text, err);

	if (!fabric)
		return false;
	known_cabling_replace(&watch->known, fabric);
	watch->encoded_changes = watch->known.changes;
	return true;
}

static char *encode_faults(struct shared_document *document)
{
	return faults_encode(
		&CONTAINER_OF(document, struct cabling_watch, faults_document)->faults);
}

static bool decode_faults(struct shared_document *document, const char *text, struct error *err)
{
	return faults_decode(&CONTAINER_OF(document, struct cabling_watch, faults_document)->faults,
			     text, err);
}

static void note_changes(struct cabling_watch *watch)
{
	watch->known_document.is_outdated |= watch->encoded_changes != watch->known.changes;
	watch->encoded_changes = watch->known.changes;
	watch->faults_document.is_outdated |= watch->faults.has_changed;
	if (watch->faults.has_new_report)
		shared_document_hasten(&watch->faults_document);
	watch->faults.has_changed = watch->faults.has_new_report = false;
}

/* What is up, and what is down on purpose */

/* Returns whether the link is there, and another problem says why we cannot use it. */
static bool is_left_out(const struct problems *problems, uint32_t live_port)
{
	static const char *const kinds[] = { "mute-node",  "bad-reply", "duplicate-guid",
					     "stuck-port", "lid-space", "too-far" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (problems_find(problems, kinds[i], live_port))
			return true;
	return false;
}

/* A drained switch's port 0 stands for all its ports. */
static void mark_items(const struct cabling_watch *watch, enum item_kind kind, bool *is_excused)
{
	const struct record *record = &watch->keeper->record;
	const struct fabric *fabric = watch->known.fabric;

	RECORD_FOREACH (at, record, kind, ANY_SCOPE) {
		const struct record_item *item = &record->items[at];
		uint32_t port = cabling_port(fabric, item->guid, item->scope);

		for (unsigned i = 0;
		     port != NO_INDEX &&
		     i <= (item->scope ? 0 : fabric_node_of(fabric, port)->port_count);
		     i++)
			is_excused[port + i] = true;
	}
}

static enum cable_state state_of(const struct cabling_watch *watch, const struct fabric *live,
				 uint32_t port)
{
	const struct fabric *fabric = watch->known.fabric;
	bool exists = fabric->ports[port].number ? fabric->ports[port].peer != NO_INDEX
						 : fabric_is_switch_port(fabric, port) &&
							   fabric_node_of(fabric, port)->present;

	return !exists || known_cabling_is_up(&watch->known, live, port) ? CABLE_UP : CABLE_DOWN;
}

/* Sets `is_excused` for the ports that are drained or disabled. The caller frees `states`. */
static struct cabling_state known_state(const struct cabling_watch *watch, bool *is_excused)
{
	const struct fabric *fabric = watch->known.fabric, *live = live_of(watch);
	struct cabling_state state = { FAULT_LOST, fabric, watch->known.hosts,
				       xcalloc(fabric->port_count, 1), watch->known.changes };

	mark_items(watch, ITEM_DRAIN, is_excused);
	mark_items(watch, ITEM_DISABLED_PORT, is_excused);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		state.states[port] = state_of(watch, live, port);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (state.states[port] != CABLE_DOWN)
			continue;

		uint32_t live_port = known_cabling_live_port(&watch->known, live, port);

		if (is_excused[port] ||
		    (live_port != NO_INDEX &&
		     (live->ports[live_port].disabled ||
		      (is_left_out(watch->problems, live_port) &&
		       !cabling_state_lacks_switch(&state, fabric->ports[port].peer)))))
			cabling_state_excuse(&state, port);
	}
	return state;
}

/* An inspection */

struct inspection {
	struct cabling_watch *watch;
	struct cabling_state known, expected;
};

static bool lasts(void *context, struct fault_key key)
{
	const struct inspection *inspection = context;
	const struct cabling_watch *watch = inspection->watch;

	switch (key.kind) {
	case FAULT_LOST:
		return cabling_state_lacks(&inspection->known, key);
	case FAULT_MISSING:
		return cabling_state_lacks(&inspection->expected, key);
	case FAULT_UNEXPECTED:
		return guid_map_get(&watch->expected.unexpected, fault_key_hash(key)) != NO_INDEX;
	case FAULT_MANAGER:
		return lost_standbys_has(&watch->keeper->record, sweep_status(watch->sweep),
					 key.guid);
	default:
		return false;
	}
}

static bool is_spent(struct inspection *inspection, const struct record_item *item)
{
	if (item->variant == FAULT_SLOW)
		return accepted_rate_is_spent(item, live_of(inspection->watch));
	if (item->variant == FAULT_FLAPPING)
		return !flapping_links_is_acknowledged(&inspection->watch->faults, item);
	return !lasts(inspection, acknowledged_key(item));
}

/* An acknowledgement ends with its fault, so that the next such fault is a problem again. */
static void drop_spent_acknowledgements(struct inspection *inspection)
{
	struct record_keeper *keeper = inspection->watch->keeper;
	struct record draft = { 0 };

	RECORD_FOREACH (at, &keeper->record, ITEM_ACKNOWLEDGED, ANY_SCOPE) {
		const struct record_item *item = &keeper->record.items[at];

		if (!is_spent(inspection, item))
			continue;
		if (!draft.count)
			draft = record_keeper_begin(keeper);
		record_remove(&draft, item);
	}
	if (draft.count)
		record_keeper_apply(keeper, &draft);
}

/* Returns a hash of all but the view that an inspection depends on. */
static uint64_t inputs_of(const struct cabling_watch *watch, const struct sweep_status *status)
{
	uint64_t inputs = rng_mix(watch->keeper->serial + rng_mix(watch->expected.changes));

	inputs = rng_mix(rng_mix(inputs + watch->problems->serial) + watch->problems->count);
	for (size_t i = 0; i < status->manager_count; i++)
		inputs += rng_mix(status->managers[i].guid);
	return inputs;
}

static void inspect(struct cabling_watch *watch)
{
	const struct fabric *live = live_of(watch);
	struct faults *faults = &watch->faults;
	uint64_t began_us = now(watch);
	bool has_new_switch = known_cabling_learn(&watch->known, live) && watch->has_inspected;

	expected_cabling_compare(&watch->expected, &watch->keeper->record, &watch->known, live);

	bool *is_excused = xcalloc(watch->known.fabric->port_count, sizeof(*is_excused));
	struct inspection inspection = { watch, .known = known_state(watch, is_excused) };

	faults_begin(faults, began_us, watch->io->time_of_day_us(watch->io));
	if (!watch->has_inspected)
		erroring_links_resume(faults, watch->perfmgr, live);
	erroring_links_note(faults, watch->known.fabric);
	flapping_links_raise(faults, &watch->new_flaps, &inspection.known, live);
	if (watch->expected.fabric) {
		inspection.expected = expected_cabling_raise(&watch->expected, faults,
							     &inspection.known, is_excused);
		loss_problems_raise(faults, &inspection.expected, has_new_switch);
	}
	loss_problems_raise(faults, &inspection.known, has_new_switch);
	lost_standbys_raise(faults, watch->sweep, watch->known.fabric);
	faults_end(faults, lasts, &inspection);
	drop_spent_acknowledgements(&inspection);
	acknowledged_list(watch->problems, &watch->keeper->record, watch->known.fabric,
			  watch->expected.fabric);
	free(inspection.known.states);
	free(inspection.expected.states);
	free(is_excused);

	/* A standby must get the list even if it is empty, or it would keep its own. */
	faults->has_changed |= !watch->has_inspected;
	watch->has_inspected = true;
	watch->has_new_view = false;
	watch->inputs = inputs_of(watch, sweep_status(watch->sweep));
	watch->wanted_us = NO_DEADLINE;
	watch->rested_us = now(watch) + MAX(PAUSE_US, REST_FACTOR * (now(watch) - began_us));
}

static bool may_inspect(const struct cabling_watch *watch, const struct sweep_status *status)
{
	return status->state == SM_MASTER && status->was_brought_up &&
	       sweep_view(watch->sweep)->plan;
}

static uint64_t run_as_master(struct cabling_watch *watch, const struct sweep_status *status)
{
	if (watch->has_new_view || now(watch) >= watch->faults.next_us ||
	    watch->inputs != inputs_of(watch, status))
		watch->wanted_us = MIN(watch->wanted_us, now(watch));
	if (watch->wanted_us == NO_DEADLINE)
		return watch->faults.next_us;

	/* The first views of a new master may lack switches that are slow to answer. */
	bool is_busy = status->is_repairing || (!watch->has_inspected && !status->is_idle);
	uint64_t due_us = MAX(watch->rested_us, is_busy ? watch->wanted_us + PATIENCE_US : 0);

	if (now(watch) < due_us)
		return due_us;
	inspect(watch);
	return watch->faults.next_us;
}

/*
 * A standby's view is as old as its last discovery, so it learns from that only if the master
 * shares nothing, as OpenSM does not.
 */
static void run_as_other(struct cabling_watch *watch, const struct sweep_status *status)
{
	if (status->state == SM_MASTER)
		return;
	watch->new_flaps.count = 0;
	watch->wanted_us = NO_DEADLINE;
	watch->has_inspected = false;
	if (status->state == SM_DISCOVERING)
		return;
	faults_withdraw(&watch->faults, "left to the master");
	acknowledged_withdraw(watch->problems);
	if (watch->has_new_view && !watch->known_document.is_copy)
		known_cabling_learn(&watch->known, live_of(watch));
	watch->has_new_view = false;
}

static void follow_rates(struct cabling_watch *watch)
{
	if (watch->rates_serial != watch->keeper->serial)
		accepted_rates_hand_over(&watch->keeper->record, watch->sweep);
	watch->rates_serial = watch->keeper->serial;
}

uint64_t cabling_watch_run(struct cabling_watch *watch)
{
	const struct sweep_status *status = sweep_status(watch->sweep);
	uint64_t deadline = NO_DEADLINE;

	if (may_inspect(watch, status))
		deadline = run_as_master(watch, status);
	else
		run_as_other(watch, status);
	note_changes(watch);
	follow_rates(watch);

	uint64_t known_deadline = shared_document_run(&watch->known_document);
	uint64_t faults_deadline = shared_document_run(&watch->faults_document);

	return MIN(deadline, MIN(known_deadline, faults_deadline));
}

/* The manager's calls */

struct cabling_watch *cabling_watch_create(struct record_sync *sync, struct store *store,
					   struct perfmgr *perfmgr, struct problems *problems)
{
	struct cabling_watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct cabling_watch){
		sync->io,
		sync->sweep,
		sync->keeper,
		perfmgr,
		problems,
		.faults = { .problems = problems, .record = &sync->keeper->record },
		.known_document = { { sync->io, store, problems, UNSAVED_CABLING,
				      .what = "the known cables" },
				    sync,
				    "cabling",
				    CABLING_ATTRIBUTE,
				    encode_known,
				    .decode = decode_known },
		.faults_document = { { sync->io, store, problems, UNSAVED_FAULTS,
				       .what = "the start times of problems" },
				     sync,
				     "faults",
				     FAULTS_ATTRIBUTE,
				     encode_faults,
				     .decode = decode_faults },
		.wanted_us = NO_DEADLINE,
	};
	known_cabling_replace(&watch->known, fabric_create());
	watch->encoded_changes = watch->known.changes;
	shared_document_load(&watch->known_document);
	shared_document_load(&watch->faults_document);
	return watch;
}

void cabling_watch_destroy(struct cabling_watch *watch)
{
	shared_document_release(&watch->known_document);
	shared_document_release(&watch->faults_document);
	known_cabling_release(&watch->known);
	expected_cabling_release(&watch->expected);
	faults_release(&watch->faults);
	free(watch->new_flaps.list);
	free(watch);
}

void cabling_watch_configure(struct cabling_watch *watch, const struct config *config)
{
	expected_cabling_configure(&watch->expected, config->expected_cabling);
}

void cabling_watch_publish(struct cabling_watch *watch, const struct view *view)
{
	watch->has_new_view = true;
	new_flaps_explain(&watch->new_flaps, view->fabric, watch->known.fabric);
}

void cabling_watch_note_flap(struct cabling_watch *watch, const struct fabric *fabric,
			     uint32_t port)
{
	if (!watch->has_inspected)
		return;
	new_flaps_add(&watch->new_flaps, fabric, port, now(watch));
	watch->faults.next_us = MIN(watch->faults.next_us, now(watch) + PAUSE_US);
}

/* The next inspection drops a fault whose last flap is that long ago. */
void cabling_watch_forget_flaps(struct cabling_watch *watch, const struct fabric *fabric,
				uint32_t port)
{
	const uint32_t ends[] = { port, fabric->ports[port].last_peer };

	sweep_forget_flaps(watch->sweep, port);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		struct fault *fault = faults_find(
			&watch->faults,
			(struct fault_key){ fabric_node_of(fabric, ends[i])->guid,
					    fabric->ports[ends[i]].number, FAULT_FLAPPING });

		if (!fault)
			continue;
		fault->flaps = 0;
		fault->last_flap_us = fault->until_us = 0;
		watch->faults.next_us = now(watch);
	}
}

void cabling_watch_note_losses(struct cabling_watch *watch, const struct fabric *fabric,
			       uint32_t port, bool loses_packets)
{
	erroring_links_note_losses(&watch->faults, fabric, port, loses_packets);
}

const struct faults *cabling_watch_faults(const struct cabling_watch *watch)
{
	return &watch->faults;
}

bool cabling_watch_receive(struct cabling_watch *watch, const struct mad_packet *packet)
{
	return shared_document_receive(&watch->known_document, packet) ||
	       shared_document_receive(&watch->faults_document, packet);
}

void cabling_watch_flush(struct cabling_watch *watch)
{
	if (watch->has_new_view)
		cabling_watch_inspect(watch);
	note_changes(watch);
	shared_document_flush(&watch->known_document);
	shared_document_flush(&watch->faults_document);
}

const struct fabric *cabling_watch_known(const struct cabling_watch *watch)
{
	return watch->known.fabric;
}

const struct fabric *cabling_watch_expected(const struct cabling_watch *watch)
{
	return watch->expected.fabric;
}

/* The administrator's decisions */

bool cabling_watch_inspect(struct cabling_watch *watch)
{
	if (!may_inspect(watch, sweep_status(watch->sweep)))
		return false;
	inspect(watch);
	return true;
}

void cabling_watch_acknowledge(struct cabling_watch *watch, const char *note,
			       bool (*is_chosen)(void *context, const struct problem *problem),
			       void *context)
{
	const struct problems *problems = watch->problems;
	struct record draft = record_keeper_begin(watch->keeper);
	bool *chosen = xcalloc(problems->count, sizeof(*chosen));

	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		chosen[i] = (problem_is_lasting(problem) || problem_is_of_rate(problem)) &&
			    is_chosen(context, problem);
		if (chosen[i] && problem_is_of_rate(problem))
			accepted_rates_put(&draft, problem, live_of(watch));
	}
	for (size_t i = 0; i < watch->faults.count; i++) {
		const struct fault *fault = &watch->faults.list[i];
		struct record_item item = acknowledgement_of(fault);
		uint32_t port = cabling_port(live_of(watch), fault->key.guid, fault->key.number);

		if (!fault->problem ||
		    !chosen[problems_find(problems, fault->problem, fault->subject) -
			    problems->list])
			continue;
		item.text = (char *)note;
		record_put(&draft, &item);
		/* No link may stay sidelined without a problem that says why. */
		if (fault->key.kind == FAULT_FLAPPING && port != NO_INDEX)
			sweep_forget_flaps(watch->sweep, port);
	}
	free(chosen);
	record_keeper_apply(watch->keeper, &draft);
	follow_rates(watch);
	inspect(watch);
}

static bool is_acknowledged(const struct cabling_watch *watch, uint32_t port)
{
	const struct fabric *fabric = watch->known.fabric;

	return faults_acknowledgement(&watch->faults, fault_key_at(FAULT_LOST, fabric, port)) ||
	       (fabric_is_switch_port(fabric, port) &&
		faults_acknowledgement(
			&watch->faults,
			fault_key_at(FAULT_LOST, fabric, fabric_end_port_of(fabric, port))));
}

/* A host that is not expected and is switched off has not been seen by whoever accepts. */
static bool is_gone_for_good(const struct cabling_watch *watch, uint32_t port)
{
	uint64_t key = fault_key_hash(fault_key_at(FAULT_UNEXPECTED, watch->known.fabric, port));

	return !known_cabling_is_up(&watch->known, live_of(watch), port) &&
	       (is_acknowledged(watch, port) ||
		guid_map_get(&watch->expected.unexpected, key) != NO_INDEX);
}

static void forget_acknowledged(struct cabling_watch *watch)
{
	const struct fabric *fabric = watch->known.fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer != NO_INDEX && is_gone_for_good(watch, port) &&
		    is_acknowledged(watch, port))
			known_cabling_forget(&watch->known, port);
}

/* `text` is NULL to drop the accepted cabling. */
static void set_accepted(struct cabling_watch *watch, const char *text)
{
	struct record draft = record_keeper_begin(watch->keeper);
	struct record_item item = { ITEM_CABLING, .text = (char *)text };

	if (text)
		record_put(&draft, &item);
	else
		record_remove(&draft, &item);
	record_keeper_apply(watch->keeper, &draft);
	inspect(watch);
}

struct accepted_cabling cabling_watch_accept(struct cabling_watch *watch)
{
	struct fabric *fabric = fabric_copy(watch->known.fabric);
	struct accepted_cabling accepted = { 0 };

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer != NO_INDEX && is_gone_for_good(watch, port))
			fabric_disconnect(fabric, port);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (fabric->ports[port].peer >= port)
			continue;
		accepted.cables++;
		accepted.cables_down += !known_cabling_is_up(&watch->known, live_of(watch), port);
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		accepted.switches += cabling_has_cable(fabric, fabric->switches[sw].node);

	char *text = cabling_encode(fabric, LINE_END_BAR);

	forget_acknowledged(watch);
	set_accepted(watch, text);
	free(text);
	fabric_destroy(fabric);
	return accepted;
}

bool cabling_watch_drop_accepted(struct cabling_watch *watch)
{
	if (!record_get(&watch->keeper->record, &(struct record_item){ .kind = ITEM_CABLING }))
		return false;
	set_accepted(watch, NULL);
	return true;
}
