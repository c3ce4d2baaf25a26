#include "daemon/manager/manager.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/autosave.h"
#include "daemon/cabling/cabling_watch.h"
#include "daemon/isolation/isolation.h"
#include "daemon/manager/counter_persist.h"
#include "daemon/manager/host_places.h"
#include "daemon/manager/key_history.h"
#include "daemon/manager/sa_persist.h"
#include "daemon/manager/takeover.h"
#include "daemon/record/disabled_ports.h"
#include "daemon/record/record_drains.h"
#include "daemon/record/record_duplicates.h"
#include "daemon/record/record_jobs.h"
#include "daemon/settings_check.h"
#include "mad/wire.h"
#include "routing/router.h"
#include "sa/sa.h"
#include "store/store.h"
#include "sweep/perfmgr/perfmgr.h"
#include "sweep/sweep.h"
#include "util/alloc.h"
#include "util/bitset.h"
#include "util/log.h"

#define STORE_LOST "store-lost"
#define ROUTING_REFUSED "routing-refused"

struct reload {
	enum { RELOAD_NONE, RELOAD_STORING_KEY, RELOAD_WAITING, RELOAD_STORING_POLICY } stage;
	const struct config *config;
	struct key_history m_keys;
	struct edit_outcome outcome;
	store_done *done;
	void *owner;
};

struct manager {
	struct sm_io *io;
	const struct dialect *dialect;
	struct problems problems;
	struct guid2lid guid2lid;
	struct groups *groups;
	struct last_links last_links;
	struct aliases aliases;
	struct counter_totals counter_totals;
	struct perfmgr *perfmgr;
	struct counter_persist *counter_persist; /* NULL without a state directory. */
	struct store *store; /* NULL without a state directory. */
	struct sa_persist *sa_persist; /* NULL without a state directory. */
	struct autosave lids, places;
	struct record_keeper keeper;
	struct record_sync sync;
	struct partition_mgr *partition_mgr;
	/* Our reference to the policy that the sweep and the SA were last given. */
	struct policy *enforced;
	struct reload reload;
	struct key_history m_keys;
	struct record_drains record_drains;
	struct record_jobs record_jobs;
	struct disabled_ports disabled_ports;
	struct record_duplicates record_duplicates;
	struct sweep *sweep;
	struct sa *sa;
	struct takeover takeover;
	struct cabling_watch *cabling_watch;
	struct isolation *isolation;
	struct observer observer;
	/* The engine that `auto` last chose. The sweep reads it. */
	char choice[ROUTER_CHOICE_SIZE];
	char *routing_logged;
	bool is_unchecked; /* The view or the settings have changed since settings_check_raise(). */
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

/* `plan` is NULL until we have routed the fabric. */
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

	last_links_follow(&manager->last_links, view->fabric, manager->io->now_us(manager->io));
	note_routing(manager, view->plan);
	if (manager->cabling_watch)
		cabling_watch_publish(manager->cabling_watch, view);
	manager->is_unchecked = true;
	/* The SA is created after the sweep, so it is NULL during sweep_create(). */
	if (manager->sa)
		sa_publish(manager->sa, view);
	takeover_publish(&manager->takeover, view);
	if (manager->sa && manager->sa_persist)
		sa_persist_follow(manager->sa_persist, view);
}

static void on_fabric_event(void *listener, const struct fabric_event *event)
{
	struct manager *manager = listener;

	if (event->kind == FABRIC_EVENT_FLAP)
		cabling_watch_note_flap(manager->cabling_watch, event->fabric, event->port);
	observer_notify(&manager->observer, event);
}

static void on_silent_counters(void *listener, uint32_t end_port)
{
	struct manager *manager = listener;

	sweep_suspect_agent(manager->sweep, end_port);
}

static void on_trapped(void *listener, uint32_t port, const struct trap_notice *notice)
{
	struct manager *manager = listener;
	const struct fabric *fabric = sweep_view(manager->sweep)->fabric;

	sa_forward_trap(manager->sa, port, notice->as_read);
	if (notice->is_generic && notice->number >= UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP &&
	    notice->number <= UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP && port < fabric->port_count &&
	    fabric_is_switch_port(fabric, port) &&
	    notice->port <= fabric_node_of(fabric, port)->port_count)
		perfmgr_inspect(manager->perfmgr, port + notice->port);
}

/*
 * Gives the SA the current policy. Returns true if it has changed, and then the caller must tell
 * the sweep.
 */
static bool follow_policy(struct manager *manager)
{
	struct policy *policy = partition_mgr_policy(manager->partition_mgr);

	if (policy == manager->enforced)
		return false;
	policy_put(manager->enforced);
	manager->enforced = policy_get(policy);
	sa_set_policy(manager->sa, policy);
	manager->is_unchecked = true;
	return true;
}

/* Applies changes of the record. Returns whether that gave the sweep work. */
static bool follow_record(struct manager *manager)
{
	uint64_t serial = manager->record_drains.serial;

	takeover_follow(&manager->takeover);

	bool has_duplicates = record_duplicates_follow(&manager->record_duplicates);

	record_drains_follow(&manager->record_drains);
	record_jobs_follow(&manager->record_jobs);
	if (!follow_policy(manager))
		return has_duplicates || serial != manager->record_drains.serial;
	sweep_set_policy(manager->sweep, manager->enforced);
	return true;
}

static struct policy *on_keys_read(void *listener, const struct fabric *fabric,
				   const uint32_t *ports, size_t count)
{
	struct manager *manager = listener;

	takeover_follow(&manager->takeover);
	if (!takeover_pkeys_on_read(&manager->takeover.pkeys, fabric, ports, count))
		return NULL;
	follow_policy(manager);
	return manager->enforced;
}

static int check_ports(void *listener, struct error *err)
{
	struct manager *manager = listener;

	return takeover_pkeys_check_edit(&manager->takeover.pkeys, err);
}

static void hand_over_m_keys(struct manager *manager)
{
	const struct key_history *keys = &manager->m_keys;

	sweep_set_m_keys(manager->sweep, keys->current, keys->earlier, keys->earlier_count);
}

/* Reloads */

static int refuse_key(struct error *err, const struct error *failure)
{
	return error_set(err, -EIO, "keys must be stored before they are used: %s", failure->text);
}

static void on_key_stored(void *owner, const struct error *failure)
{
	struct reload *reload = owner;

	reload->stage = RELOAD_WAITING;
	reload->outcome.is_done = failure;
	if (failure)
		reload->outcome.rc = refuse_key(&reload->outcome.failure, failure);
}

static void configure(struct manager *manager, const struct config *config)
{
	problems_clear(&manager->problems, STORE_LOST, 0);
	manager->sync.config = config;
	sweep_configure(manager->sweep, config);
	hand_over_m_keys(manager);
	sa_configure(manager->sa, config);
	cabling_watch_configure(manager->cabling_watch, config);
	manager->is_unchecked = true;
	perfmgr_set_interval(manager->perfmgr, config->counters_interval_s);
	follow_policy(manager);
	sweep_set_policy(manager->sweep, manager->enforced);
}

static void run_reload(struct manager *manager)
{
	struct reload *reload = &manager->reload;

	if (reload->stage == RELOAD_WAITING && !reload->outcome.is_done &&
	    partition_mgr_reload(manager->partition_mgr, reload->config, &reload->outcome))
		reload->stage = RELOAD_STORING_POLICY;
	if (reload->stage == RELOAD_NONE || !reload->outcome.is_done)
		return;

	struct reload ended = *reload;

	*reload = (struct reload){ 0 };
	if (ended.outcome.rc == 0) {
		manager->m_keys = ended.m_keys;
		configure(manager, ended.config);
	}
	ended.done(ended.owner, ended.outcome.rc < 0 ? &ended.outcome.failure : NULL);
}

/*
 * The M_Key is stored before the partitions. If the reload then fails, an unused stored key is
 * harmless, whereas stored partitions would be enforced at the next start.
 */
void manager_reload(struct manager *manager, const struct config *config, store_done *done,
		    void *owner)
{
	struct reload *reload = &manager->reload;
	struct error clash;
	struct policy *policy = partition_mgr_preview(manager->partition_mgr, config, NULL, &clash);

	if (!policy) {
		done(owner, &clash);
		return;
	}
	policy_put(policy);
	*reload = (struct reload){ RELOAD_WAITING, config, manager->m_keys, .done = done,
				   .owner = owner };
	if (key_history_advance(&reload->m_keys, config) && manager->store) {
		reload->stage = RELOAD_STORING_KEY;
		store_put(manager->store, key_history_write(&reload->m_keys), on_key_stored,
			  reload);
	}
	run_reload(manager);
}

/* Start-up and shutdown */

static struct store_write *collect_lids(struct autosave *autosave)
{
	struct manager *manager = CONTAINER_OF(autosave, struct manager, lids);

	return store_lids(&manager->guid2lid, manager->choice);
}

static struct store_write *collect_places(struct autosave *autosave)
{
	return host_places_collect(&CONTAINER_OF(autosave, struct manager, places)->guid2lid);
}

static int open_state(struct manager *manager, const struct config *config, struct error *err)
{
	if (*config->state_dir) {
		manager->store =
			store_open(config->state_dir, manager->io, &manager->guid2lid, err);
		if (!manager->store)
			return -EIO;
		snprintf(manager->choice, sizeof(manager->choice), "%s",
			 store_choice(manager->store));
		host_places_load(&manager->guid2lid, manager->store);
		if (*store_loss(manager->store))
			problems_raise(&manager->problems, STORE_LOST, 0, "%s",
				       store_loss(manager->store));
	}
	/* The LIDs are written at once, which creates the tables and deletes any invalid rows. */
	manager->lids =
		(struct autosave){ manager->io, manager->store, &manager->problems, UNSAVED_LIDS,
				   "LIDs",	collect_lids,	.is_due = true };
	manager->places = (struct autosave){ manager->io,	    manager->store,
					     &manager->problems,    UNSAVED_PLACES,
					     "the places of hosts", .collect = collect_places };
	if (record_keeper_load(&manager->keeper, manager->io, manager->store, &manager->problems,
			       err) < 0)
		return -EIO;
	manager->record_drains.keeper = &manager->keeper;
	record_drains_follow(&manager->record_drains);
	manager->partition_mgr = partition_mgr_create(
		&(struct partition_mgr_context){ &manager->keeper, &manager->problems, check_ports,
						 manager },
		config, err);
	if (!manager->partition_mgr || key_history_load(&manager->m_keys, manager->store, err) < 0)
		return -EIO;
	manager->enforced = policy_get(partition_mgr_policy(manager->partition_mgr));
	if (key_history_advance(&manager->m_keys, config) && manager->store &&
	    store_put_now(manager->store, key_history_write(&manager->m_keys), err) < 0)
		return refuse_key(err, err);
	return 0;
}

/* Frees the manager too. */
static void close_state(struct manager *manager)
{
	partition_mgr_destroy(manager->partition_mgr);
	policy_put(manager->enforced);
	record_drains_release(&manager->record_drains);
	record_jobs_release(&manager->record_jobs);
	record_duplicates_release(&manager->record_duplicates);
	record_keeper_release(&manager->keeper);
	store_close(manager->store);
	guid2lid_release(&manager->guid2lid);
	problems_release(&manager->problems);
	free(manager);
}

static void start_counting(struct manager *manager, const struct config *config)
{
	manager->perfmgr =
		perfmgr_create(manager->io, manager->dialect->codec, &manager->counter_totals,
			       sweep_attr_cache(manager->sweep), &manager->problems);
	perfmgr_set_interval(manager->perfmgr, config->counters_interval_s);
	if (manager->store)
		manager->counter_persist = counter_persist_create(
			manager->store, &manager->counter_totals, manager->io, &manager->problems);
}

static int64_t time_of_day_us(void *clock)
{
	struct sm_io *io = clock;

	return io->time_of_day_us(io);
}

struct manager *manager_create(struct sm_io *io, const struct config *config, struct error *err)
{
	struct manager *manager = xcalloc(1, sizeof(*manager));

	manager->io = io;
	manager->dialect = &infiniband_dialect;
	manager->problems = (struct problems){ .time_of_day_us = time_of_day_us, .clock = io };
	if (open_state(manager, config, err) < 0) {
		close_state(manager);
		return NULL;
	}

	uint64_t digest = manager->store ? store_clean_stop(manager->store) : 0;

	if (manager->store)
		manager->sa_persist = sa_persist_create(manager->store, &manager->guid2lid, io,
							&manager->problems);
	manager->groups = groups_create();
	manager->sweep = sweep_create(&(struct sweep_context){
		.io = io,
		.dialect = manager->dialect,
		.config = config,
		.groups = manager->groups,
		.aliases = &manager->aliases,
		.policy = manager->enforced,
		.guid2lid = &manager->guid2lid,
		.drains = &manager->record_drains.avoided,
		.problems = &manager->problems,
		.hosts_are_known = digest != 0,
		.settings_digest = digest,
		.chosen_engine = manager->choice,
		.published = on_published,
		.trapped = on_trapped,
		.keys_read = on_keys_read,
		.listener = manager,
	});
	manager->sa = sa_create(&(struct sa_context){
		.io = manager->sa_persist ? sa_persist_io(manager->sa_persist) : io,
		.config = config,
		.policy = manager->enforced,
		.groups = manager->groups,
		.aliases = &manager->aliases,
		.attr_cache = sweep_attr_cache(manager->sweep),
		.problems = &manager->problems,
	});
	manager->sync =
		(struct record_sync){ io, &manager->keeper, manager->sweep, .config = config };
	manager->takeover = (struct takeover){
		manager->sweep,	  manager->sa,	  manager->partition_mgr,
		&manager->keeper, &manager->sync, .standby_copy = { io, &manager->problems }
	};
	manager->takeover.pkeys = (struct takeover_pkeys){ io,
							   &manager->problems,
							   manager->sweep,
							   manager->partition_mgr,
							   &manager->keeper,
							   .sync = &manager->sync };
	manager->record_drains.sweep = manager->sweep;
	manager->record_jobs =
		(struct record_jobs){ &manager->keeper, &manager->sync, .sweep = manager->sweep };
	record_jobs_follow(&manager->record_jobs);
	manager->disabled_ports =
		(struct disabled_ports){ &manager->keeper, .sweep = manager->sweep };
	manager->record_duplicates =
		(struct record_duplicates){ &manager->keeper, .sweep = manager->sweep };
	if (manager->sa_persist)
		sa_persist_attach(manager->sa_persist, manager->sweep, manager->sa);
	start_counting(manager, config);
	manager->cabling_watch = cabling_watch_create(&manager->sync, manager->store,
						      manager->perfmgr, &manager->problems);
	cabling_watch_configure(manager->cabling_watch, config);
	sweep_set_observer(manager->sweep, (struct observer){ on_fabric_event, manager });
	manager->isolation = isolation_create(&manager->record_drains, manager->cabling_watch,
					      &manager->problems);
	isolation_set_observer(manager->isolation, (struct observer){ on_fabric_event, manager });
	perfmgr_set_silence_listener(manager->perfmgr, on_silent_counters, manager);
	perfmgr_set_listener(manager->perfmgr, isolation_hear_errors, manager->isolation);
	hand_over_m_keys(manager);
	return manager;
}

void manager_destroy(struct manager *manager)
{
	if (!manager)
		return;
	isolation_destroy(manager->isolation);
	cabling_watch_destroy(manager->cabling_watch);
	takeover_release(&manager->takeover);
	record_sync_release(&manager->sync);
	sa_persist_destroy(manager->sa_persist);
	counter_persist_destroy(manager->counter_persist);
	perfmgr_destroy(manager->perfmgr);
	counter_totals_release(&manager->counter_totals);
	sweep_destroy(manager->sweep);
	sa_destroy(manager->sa);
	groups_destroy(manager->groups);
	aliases_release(&manager->aliases);
	free(manager->last_links.ports);
	free(manager->routing_logged);
	close_state(manager);
}

void manager_set_observer(struct manager *manager, struct observer observer)
{
	manager->observer = observer;
}

static void on_port_marked(void *owner, const struct error *failure)
{
	if (failure)
		log_warning("%s", failure->text);
}

void manager_mark_port(struct manager *manager, const struct port_mark *mark)
{
	if (manager->store)
		store_put(manager->store, store_document(PORT_MARK_FILE, port_mark_encode(mark)),
			  on_port_marked, manager);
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
	enum mad_kind kind = manager->dialect->codec->classify(packet);

	if (kind == MAD_SMP_REQUEST || kind == MAD_SMP_REPLY)
		sweep_receive(manager->sweep, packet);
	else if (kind == MAD_PERFORMANCE)
		perfmgr_receive(manager->perfmgr, sweep_view(manager->sweep), packet);
	else if (packet->bytes[MAD_CLASS] == UMAD_CLASS_SUBN_ADM &&
		 !record_sync_receive(&manager->sync, packet) &&
		 !cabling_watch_receive(manager->cabling_watch, packet) &&
		 !standby_copy_receive(&manager->takeover.standby_copy, packet))
		sa_receive(manager->sa, packet);
}

static void note_new_lids(struct manager *manager)
{
	manager->lids.is_due |= manager->guid2lid.changed;
	manager->places.is_due |= manager->guid2lid.places_changed;
	manager->guid2lid.changed = manager->guid2lid.places_changed = false;
}

static uint64_t run_saving(struct manager *manager)
{
	note_new_lids(manager);

	uint64_t sa_deadline = sa_persist_run(manager->sa_persist, manager->groups);
	uint64_t lids_deadline = autosave_run(&manager->lids);
	uint64_t places_deadline = autosave_run(&manager->places);

	return MIN(sa_deadline, MIN(lids_deadline, places_deadline));
}

static uint64_t run_counting(struct manager *manager)
{
	const struct view *view = sweep_view(manager->sweep);
	uint64_t persist_deadline = NO_DEADLINE;

	if (manager->counter_persist)
		persist_deadline = counter_persist_run(manager->counter_persist, view->fabric,
						       manager->io->now_us(manager->io));
	perfmgr_follow_drains(manager->perfmgr, &manager->record_drains.drains,
			      manager->record_drains.serial);

	uint64_t deadline = perfmgr_run(manager->perfmgr, view, sweep_status(manager->sweep));

	return MIN(deadline, persist_deadline);
}

static uint64_t run_record(struct manager *manager)
{
	/* It goes first, since it may edit the record. */
	uint64_t watch_deadline = cabling_watch_run(manager->cabling_watch);
	bool has_work = follow_record(manager);
	uint64_t save_deadline = autosave_run(&manager->keeper.autosave);
	uint64_t sync_deadline = record_sync_run(&manager->sync);
	uint64_t takeover_deadline = takeover_run(&manager->takeover);
	uint64_t ports_deadline =
		disabled_ports_run(&manager->disabled_ports, manager->io->now_us(manager->io));
	uint64_t jobs_deadline = record_jobs_run(&manager->record_jobs);

	if (has_work || manager->record_drains.serial != manager->keeper.serial)
		return manager->io->now_us(manager->io);
	return MIN(MIN(MIN(MIN(save_deadline, sync_deadline), jobs_deadline), watch_deadline),
		   MIN(takeover_deadline, ports_deadline));
}

/* The check walks all ports, so it waits until the sweep has nothing to do. */
static void check_settings(struct manager *manager)
{
	if (!manager->is_unchecked || !manager_status(manager)->is_idle)
		return;
	manager->is_unchecked = false;
	settings_check_raise(&(struct checked_settings){ manager_view(manager), manager->enforced,
							 .config = manager_config(manager) },
			     &manager->problems);
}

uint64_t manager_run(struct manager *manager)
{
	follow_record(manager);
	run_reload(manager);

	/*
	 * The SA runs first, so that the sweep sees the groups and alias GUIDs that the SA has
	 * changed.
	 */
	uint64_t sa_deadline = sa_run(manager->sa);
	uint64_t sweep_deadline = sweep_run(manager->sweep);
	uint64_t record_deadline = run_record(manager);
	uint64_t counting_deadline = run_counting(manager);
	uint64_t isolation_deadline = isolation_run(manager->isolation, manager_config(manager));
	uint64_t saving_deadline = manager->store ? run_saving(manager) : NO_DEADLINE;

	check_settings(manager);
	/* The sweep may have published changes that the SA must report to subscribers. */
	sa_deadline = MIN(sa_deadline, sa_reports_due(manager->sa));
	return MIN(MIN(MIN(sa_deadline, sweep_deadline), MIN(record_deadline, counting_deadline)),
		   MIN(isolation_deadline, saving_deadline));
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
	autosave_flush(&manager->places);
	cabling_watch_flush(manager->cabling_watch);
	record_jobs_flush(&manager->record_jobs);
	autosave_flush(&manager->keeper.autosave);
	sa_persist_flush(manager->sa_persist);
	counter_persist_flush(manager->counter_persist, sweep_view(manager->sweep)->fabric);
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

struct view *manager_readback(struct manager *manager, struct error *err)
{
	return sweep_readback(manager->sweep, err);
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
	const struct standby_copy *standby_copy = &manager->takeover.standby_copy;

	return (struct evidence){
		.view = manager_view(manager),
		.status = manager_status(manager),
		.problems = &manager->problems,
		.now_us = manager->io->now_us(manager->io),
		.counters = manager_counters(manager),
		.last_links = &manager->last_links,
		.attr_cache = sweep_attr_cache(manager->sweep),
		.sa = manager->sa,
		.guid2lid = &manager->guid2lid,
		.aliases = &manager->aliases,
		.duplicates = sweep_duplicates(manager->sweep),
		.known_cabling = cabling_watch_known(manager->cabling_watch),
		.expected_cabling = cabling_watch_expected(manager->cabling_watch),
		.master_tables = standby_copy->is_current ? &standby_copy->copy : NULL,
	};
}

struct sa_load manager_sa_load(const struct manager *manager)
{
	return sa_load(manager->sa);
}

const struct config *manager_config(const struct manager *manager)
{
	return manager->sync.config;
}

const struct groups *manager_groups(const struct manager *manager)
{
	return manager->groups;
}

const struct counters *manager_counters(const struct manager *manager)
{
	return &manager->counter_totals.counters;
}

void manager_clear_counters(struct manager *manager, const uint64_t *ports)
{
	for (uint32_t port = 0; port < manager->counter_totals.counters.count; port++)
		if (!ports || bitset_has(ports, port))
			counter_totals_clear(&manager->counter_totals, port);
	if (manager->counter_persist)
		counter_persist_note_clearing(manager->counter_persist, !ports);
}

struct problems *manager_problems(struct manager *manager)
{
	return &manager->problems;
}

struct sweep *manager_sweep(struct manager *manager)
{
	return manager->sweep;
}

struct record_drains *manager_record_drains(struct manager *manager)
{
	return &manager->record_drains;
}

struct record_jobs *manager_record_jobs(struct manager *manager)
{
	return &manager->record_jobs;
}

struct record_keeper *manager_record_keeper(struct manager *manager)
{
	return &manager->keeper;
}

struct cabling_watch *manager_cabling_watch(struct manager *manager)
{
	return manager->cabling_watch;
}

void manager_forget(struct manager *manager, uint64_t guid)
{
	takeover_pkeys_forget(&manager->takeover.pkeys, guid);
}

bool manager_standby_lags(const struct manager *manager)
{
	return autosave_state(&manager->keeper.autosave) == AUTOSAVE_PENDING ||
	       record_sync_lags(&manager->sync);
}

char *manager_standbys_lacking(const struct manager *manager)
{
	return record_sync_lacking(&manager->sync);
}

struct partition_mgr *manager_partition_mgr(struct manager *manager)
{
	return manager->partition_mgr;
}
