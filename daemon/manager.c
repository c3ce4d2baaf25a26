#include "daemon/manager.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/archive.h"
#include "daemon/autosave.h"
#include "daemon/counter_keeper.h"
#include "daemon/drain_book.h"
#include "daemon/key_history.h"
#include "daemon/policy_json.h"
#include "daemon/succession.h"
#include "mad/wire.h"
#include "routing/router.h"
#include "sa/sa.h"
#include "store/store.h"
#include "sweep/performance.h"
#include "sweep/sweep.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/log.h"

#define STORE_LOST "store-lost"
#define ROUTING_REFUSED "routing-refused"

struct manager {
	struct sm_io *io;
	struct problems problems;
	struct lid_book book;
	struct groups *groups;
	struct sightings sightings;
	struct aliases aliases;
	struct counter_book counter_book;
	struct performance *performance;
	struct counter_keeper *counter_keeper; /* NULL if nothing is kept. */
	struct store *store; /* NULL if nothing is kept. */
	struct archive *archive; /* Likewise. */
	struct autosave lids;
	struct tenancy *tenancy;
	struct key_history m_keys;
	struct drain_book drain_book;
	struct sweep *sweep;
	struct sa *sa;
	struct succession succession;
	char choice[ROUTER_CHOICE_SIZE]; /* The latest of `auto`, which the sweep reads. */
	char *routing_logged;
};

static void log_routing(struct manager *manager, const struct plan *plan)
{
	char *line = xasprintf("routing with %s%s%s", plan->engine, plan->reason ? ", " : "",
			       plan->reason ?: "");

	if (!manager->routing_logged || strcmp(line, manager->routing_logged) != 0)
		log_info("%s", line);
	free(manager->routing_logged);
	manager->routing_logged = line;
}

/* `plan` is NULL while we have none. */
static void note_routing(struct manager *manager, const struct plan *plan)
{
	if (plan && plan->refusal)
		problems_raise(&manager->problems, ROUTING_REFUSED, 0, "%s stands in, since %s",
			       plan->engine, plan->refusal);
	else
		problems_clear(&manager->problems, ROUTING_REFUSED, 0);
	if (plan)
		log_routing(manager, plan);

	char choice[ROUTER_CHOICE_SIZE];

	memcpy(choice, manager->choice, sizeof(choice));
	router_choice(plan, manager->choice);
	manager->lids.is_due |= strcmp(choice, manager->choice) != 0;
}

static void on_published(void *listener, struct view *view)
{
	struct manager *manager = listener;

	sightings_follow(&manager->sightings, view->fabric, manager->io->now_us(manager->io));
	note_routing(manager, view->plan);
	/* The sweep, which is made first, starts with an empty view. */
	if (manager->sa)
		sa_publish(manager->sa, view);
	succession_publish(&manager->succession, view);
	if (manager->sa && manager->archive)
		archive_follow(manager->archive, view);
}

static void on_trapped(void *listener, uint32_t port, const uint8_t *notice)
{
	struct manager *manager = listener;

	sa_forward_trap(manager->sa, port, notice);
}

static void enforce(void *listener, struct policy *policy)
{
	struct manager *manager = listener;

	sweep_set_policy(manager->sweep, tenancy_for_ports(manager->tenancy));
	sa_set_policy(manager->sa, policy);
}

static int check_ports(void *listener, struct error *err)
{
	struct manager *manager = listener;

	return succession_check_ports(&manager->succession, err);
}

static void hand_over_m_keys(struct manager *manager)
{
	const struct key_history *keys = &manager->m_keys;

	sweep_set_m_keys(manager->sweep, keys->current, keys->earlier, keys->earlier_count);
}

/* The key goes first: one that is stored and never set does no harm, as such a policy would. */
int manager_prepare(struct manager *manager, const struct config *config, struct error *err)
{
	struct policy *policy = tenancy_preview(manager->tenancy, config, err);
	struct key_history keys = manager->m_keys;

	if (!policy)
		return -EINVAL;
	policy_put(policy);
	if (key_history_advance(&keys, config, manager->store, err) < 0)
		return -EIO;
	if (tenancy_configure(manager->tenancy, config, err) < 0)
		return -EIO;
	manager->m_keys = keys;
	return 0;
}

static struct store_write *collect_lids(struct autosave *autosave)
{
	struct manager *manager = CONTAINER_OF(autosave, struct manager, lids);

	return store_lids(&manager->book, manager->choice);
}

static int open_state(struct manager *manager, const struct config *config, struct error *err)
{
	if (*config->state_dir) {
		manager->store = store_open(config->state_dir, manager->io, &manager->book, err);
		if (!manager->store)
			return -EIO;
		snprintf(manager->choice, sizeof(manager->choice), "%s",
			 store_choice(manager->store));
		if (*store_loss(manager->store))
			problems_raise(&manager->problems, STORE_LOST, 0, "%s",
				       store_loss(manager->store));
	}
	/* The first write makes the tables, or drops the rows that were distrusted. */
	manager->lids =
		(struct autosave){ manager->io, manager->store, &manager->problems, UNSAVED_LIDS,
				   "LIDs",	collect_lids,	.is_due = true };
	manager->drain_book =
		(struct drain_book){ manager->io, manager->store, .problems = &manager->problems };
	if (drain_book_load(&manager->drain_book, err) < 0)
		return -EIO;
	manager->tenancy =
		tenancy_create(&(struct tenancy_context){ manager->store, &manager->problems,
							  enforce, manager, check_ports },
			       err);
	if (!manager->tenancy || key_history_load(&manager->m_keys, manager->store, err) < 0)
		return -EIO;
	return manager_prepare(manager, config, err);
}

/* Frees the manager too. */
static void close_state(struct manager *manager)
{
	tenancy_destroy(manager->tenancy);
	drain_book_release(&manager->drain_book);
	store_close(manager->store);
	lid_book_release(&manager->book);
	problems_release(&manager->problems);
	free(manager);
}

static void start_counting(struct manager *manager, const struct config *config)
{
	manager->performance = performance_create(manager->io, &manager->counter_book,
						  sweep_recall(manager->sweep), &manager->problems);
	performance_set_interval(manager->performance, config->counters_interval_s);
	if (manager->store)
		manager->counter_keeper = counter_keeper_create(
			manager->store, &manager->counter_book, manager->io, &manager->problems);
}

struct manager *manager_create(struct sm_io *io, const struct config *config, struct error *err)
{
	struct manager *manager = xcalloc(1, sizeof(*manager));

	manager->io = io;
	if (open_state(manager, config, err) < 0) {
		close_state(manager);
		return NULL;
	}

	uint64_t digest = manager->store ? store_clean_stop(manager->store) : 0;

	if (manager->store)
		manager->archive =
			archive_create(manager->store, &manager->book, io, &manager->problems);
	manager->groups = groups_create();
	manager->sweep = sweep_create(&(struct sweep_context){
		.io = io,
		.config = config,
		.groups = manager->groups,
		.aliases = &manager->aliases,
		.policy = tenancy_for_ports(manager->tenancy),
		.book = &manager->book,
		.drains = &manager->drain_book.drains,
		.problems = &manager->problems,
		.hosts_are_known = digest != 0,
		.settings_digest = digest,
		.chosen_engine = manager->choice,
		.published = on_published,
		.trapped = on_trapped,
		.listener = manager,
	});
	manager->sa = sa_create(&(struct sa_context){
		.io = manager->archive ? archive_io(manager->archive) : io,
		.config = config,
		.policy = tenancy_policy(manager->tenancy),
		.groups = manager->groups,
		.aliases = &manager->aliases,
		.recall = sweep_recall(manager->sweep),
		.encode_policy = policy_encode,
		.problems = &manager->problems,
	});
	manager->succession =
		(struct succession){ manager->sweep, manager->sa, manager->tenancy,
				     &manager->drain_book, .mirror = { io, &manager->problems } };
	manager->drain_book.sweep = manager->sweep;
	manager->drain_book.sa = manager->sa;
	drain_book_announce(&manager->drain_book);
	if (manager->archive)
		archive_attach(manager->archive, manager->sweep, manager->sa);
	start_counting(manager, config);
	hand_over_m_keys(manager);
	return manager;
}

void manager_destroy(struct manager *manager)
{
	if (!manager)
		return;
	succession_release(&manager->succession);
	archive_destroy(manager->archive);
	counter_keeper_destroy(manager->counter_keeper);
	performance_destroy(manager->performance);
	counter_book_release(&manager->counter_book);
	sweep_destroy(manager->sweep);
	sa_destroy(manager->sa);
	groups_destroy(manager->groups);
	aliases_release(&manager->aliases);
	free(manager->sightings.ports);
	free(manager->routing_logged);
	close_state(manager);
}

void manager_configure(struct manager *manager, const struct config *config)
{
	assert(config == tenancy_config(manager->tenancy));
	problems_clear(&manager->problems, STORE_LOST, 0);
	sweep_configure(manager->sweep, config);
	hand_over_m_keys(manager);
	sa_configure(manager->sa, config);
	performance_set_interval(manager->performance, config->counters_interval_s);
	enforce(manager, tenancy_policy(manager->tenancy));
}

void manager_set_witness(struct manager *manager, struct witness witness)
{
	sweep_set_witness(manager->sweep, witness);
}

void manager_port_opened(struct manager *manager)
{
	sweep_port_opened(manager->sweep);
}

void manager_port_closed(struct manager *manager, const char *reason)
{
	sweep_port_closed(manager->sweep, reason);
}

void manager_receive(struct manager *manager, const struct mad_packet *packet)
{
	if (mad_is_smp(packet->bytes))
		sweep_receive(manager->sweep, packet);
	else if (packet->bytes[MAD_CLASS] == UMAD_CLASS_PERF_MGMT)
		performance_receive(manager->performance, sweep_view(manager->sweep), packet);
	else if (packet->bytes[MAD_CLASS] == UMAD_CLASS_SUBN_ADM &&
		 !mirror_receive(&manager->succession.mirror, packet))
		sa_receive(manager->sa, packet);
}

static void note_new_lids(struct manager *manager)
{
	manager->lids.is_due |= manager->book.changed;
	manager->book.changed = false;
}

static uint64_t run_saving(struct manager *manager)
{
	note_new_lids(manager);

	uint64_t archive_deadline = archive_run(manager->archive, manager->groups);
	uint64_t lids_deadline = autosave_run(&manager->lids);

	return MIN(archive_deadline, lids_deadline);
}

static uint64_t run_counting(struct manager *manager)
{
	const struct view *view = sweep_view(manager->sweep);
	uint64_t keeper_deadline = NO_DEADLINE;

	if (manager->counter_keeper)
		keeper_deadline = counter_keeper_run(manager->counter_keeper, view->fabric,
						     manager->io->now_us(manager->io));

	uint64_t deadline =
		performance_run(manager->performance, view, sweep_status(manager->sweep));

	return MIN(deadline, keeper_deadline);
}

uint64_t manager_run(struct manager *manager)
{
	/* The SA goes first, so that the sweep sees what it has edited. */
	uint64_t sa_deadline = sa_run(manager->sa);
	uint64_t sweep_deadline = sweep_run(manager->sweep);
	uint64_t succession_deadline = succession_run(&manager->succession);
	uint64_t counting_deadline = run_counting(manager);
	uint64_t drains_deadline = drain_book_run(&manager->drain_book);
	uint64_t commit_deadline = manager->store ? run_saving(manager) : NO_DEADLINE;

	commit_deadline = MIN(commit_deadline, drains_deadline);
	sweep_deadline = MIN(sweep_deadline, succession_deadline);
	sweep_deadline = MIN(sweep_deadline, counting_deadline);
	/* The sweep may have published news for the subscribers. */
	sa_deadline = MIN(sa_deadline, sa_reports_due(manager->sa));
	return MIN(commit_deadline, MIN(sa_deadline, sweep_deadline));
}

void manager_note_turn(struct manager *manager, uint64_t took_us)
{
	sweep_note_turn(manager->sweep, took_us);
}

void manager_flush(struct manager *manager)
{
	if (!manager->store)
		return;
	note_new_lids(manager);
	autosave_flush(&manager->lids);
	autosave_flush(&manager->drain_book.autosave);
	archive_flush(manager->archive);
	counter_keeper_flush(manager->counter_keeper, sweep_view(manager->sweep)->fabric);
}

uint64_t manager_request_sweep(struct manager *manager)
{
	return sweep_request_full(manager->sweep);
}

void manager_set_yielding(struct manager *manager, bool yielding)
{
	sweep_set_yielding(manager->sweep, yielding);
}

uint64_t manager_request_rebalance(struct manager *manager)
{
	return sweep_request_rebalance(manager->sweep);
}

struct view *manager_take_readback(struct manager *manager)
{
	return sweep_take_readback(manager->sweep);
}

const struct sweep_status *manager_status(struct manager *manager)
{
	return sweep_status(manager->sweep);
}

struct view *manager_view(struct manager *manager)
{
	return sweep_view(manager->sweep);
}

struct evidence manager_evidence(struct manager *manager)
{
	return (struct evidence){
		.view = manager_view(manager),
		.status = manager_status(manager),
		.problems = &manager->problems,
		.now_us = manager->io->now_us(manager->io),
		.counters = manager_counters(manager),
		.sightings = &manager->sightings,
		.recall = sweep_recall(manager->sweep),
		.sa = manager->sa,
		.book = &manager->book,
		.aliases = &manager->aliases,
	};
}

struct sa_load manager_sa_load(const struct manager *manager)
{
	return sa_load(manager->sa);
}

const struct groups *manager_groups(const struct manager *manager)
{
	return manager->groups;
}

const struct counters *manager_counters(const struct manager *manager)
{
	return &manager->counter_book.counters;
}

void manager_clear_counters(struct manager *manager, const uint64_t *ports)
{
	for (uint32_t port = 0; port < manager->counter_book.counters.count; port++)
		if (!ports || bitset_has(ports, port))
			counter_book_clear(&manager->counter_book, port);
	if (manager->counter_keeper)
		counter_keeper_note_clearing(manager->counter_keeper, !ports);
}

struct problems *manager_problems(struct manager *manager)
{
	return &manager->problems;
}

struct sweep *manager_sweep(struct manager *manager)
{
	return manager->sweep;
}

struct drain_book *manager_drain_book(struct manager *manager)
{
	return &manager->drain_book;
}

bool manager_standby_lags(const struct manager *manager)
{
	return sa_standby_lags(manager->sa);
}

struct tenancy *manager_tenancy(struct manager *manager)
{
	return manager->tenancy;
}
