#include "tests/soak/faults/admin_edits.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/partition.h"
#include "daemon/record/record_drains.h"
#include "daemon/record/record_policy.h"
#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "mad/smp.h"
#include "sim/faults.h"
#include "store/document.h"
#include "store/record_file.h"
#include "tests/soak/checks/edit_audit.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

#define POLL_NS SIM_MS(5)

enum { PATIENCE_S = 120, QUIET_S = 4, FOREIGN_SA_KEY = 0x5712a4 };

/* One of the SMs, with its configuration and the administrator's request to it. */
struct site {
	struct run *run;
	struct sm_instance *sm;
	unsigned priority;
	unsigned file_hosts; /* A bit for each of edit_audit.hosts that this SM's file lists. */
	bool is_asked;
	struct edit_outcome outcome;
	struct sim_timer poll;
};

struct run {
	struct testbed *testbed;
	struct multi_sm *multi_sm;
	struct edit_audit edit_audit;
	struct site sites[MAX_SMS];
	char *directory;
	bool has_files; /* The SMs' files define the default partition and one tenant. */
	bool is_stray_foreign; /* The stray SM exchanges no record with the others, like OpenSM. */
	bool has_strayed;
};

static struct rng *rng_of(struct run *run)
{
	return &run->testbed->rng;
}

static struct label label_of(const struct run *run, uint32_t port)
{
	return port_label(testbed_truth(run->testbed), port);
}

struct fabric *admin_edits_fabric(struct rng *rng)
{
	static const char *const shapes[] = { "tree:2,3,2", "tree:2,4,2", "tree:3,3,2",
					      "torus:1,3,3" };
	const char *shape = shapes[rng_below(rng, ARRAY_SIZE(shapes))];
	struct error err;

	log_info("fabric: %s", shape);
	return shape_build(shape, &err);
}

/* Managers */

static struct partition_member member_of(const struct run *run, size_t host)
{
	return (struct partition_member){ fabric_guid_of(testbed_truth(run->testbed),
							 run->edit_audit.hosts[host]),
					  MEMBER_GUID, MEMBER_FULL };
}

static struct policy *file_policy(const struct site *site)
{
	struct partition_member members[EDIT_AUDIT_HOSTS];
	char name[] = "filed";
	struct partition tenant = { name, FIRST_EDIT_AUDIT_PKEY + FILE_TENANT, ORIGIN_FILE,
				    .members = members };
	struct error err;

	for (size_t host = 0; host < site->run->edit_audit.host_count; host++)
		if (site->file_hosts & 1U << host)
			members[tenant.member_count++] = member_of(site->run, host);
	return policy_create(&tenant, 1, &err);
}

static struct config *quick_config(unsigned priority)
{
	struct config *config = testbed_config(
		(const char *[]){ "master_timeout_s", "3", "counters_interval_s", "0", NULL });

	config->priority = priority;
	return config;
}

static struct config *config_of(const struct site *site)
{
	struct config *config = quick_config(site->priority);

	free(config->state_dir);
	config->state_dir = xasprintf("%s/%td", site->run->directory, site - site->run->sites);
	if (site->run->has_files) {
		policy_put(config->policy);
		config->policy = file_policy(site);
	}
	return config;
}

static void note_problem(void *observer, const struct problem *problem, bool raised)
{
	struct run *run = observer;

	run->edit_audit.has_seen_conflict |= !strcmp(problem->kind, RECORD_CONFLICT);
}

static void start_sm_harness(struct run *run, struct sm_harness *harness)
{
	log_info("FAULT: start %s", label_of(run, harness->port).text);
	sm_harness_start(harness);
	manager_problems(harness->manager)->observe = note_problem;
	manager_problems(harness->manager)->observer = run;
}

static void crash(struct site *site)
{
	struct sm_harness *harness = site->sm->harness;

	if (!harness->manager)
		return;
	log_info("FAULT: crash %s", label_of(site->run, harness->port).text);
	sm_harness_crash(harness);
	sim_timer_stop(sim_clock(harness->sim), &site->poll);
	site->is_asked = false;
	edit_audit_end(&site->run->edit_audit, site->sm, 0);
}

/* Answers */

static bool disk_has_record(const struct site *site, const struct record *record)
{
	char *path = xasprintf("%s/" RECORD_FILE, site->sm->harness->config->state_dir), *text;
	struct record stored = { 0 };
	struct error err;

	if (document_read(path, &text, &err) == 0 && text)
		record_decode(text, strlen(text), &stored, NULL, &err);

	enum record_order order = record_order(&stored, record);

	record_release(&stored);
	free(text);
	free(path);
	return order == RECORD_SAME || order == RECORD_NEWER;
}

/* The answer names the standbys that lack the edit. Every other SM must have it on disk. */
static void acknowledge(struct site *site)
{
	struct run *run = site->run;
	struct manager *manager = site->sm->harness->manager;
	char *lacking = manager_standbys_lacking(manager);
	unsigned stored_by = 0;

	log_info("ANSWER from %s; lacking: %s", label_of(run, site->sm->harness->port).text,
		 lacking ?: "none");
	for (const struct site *other = run->sites; other < run->sites + run->multi_sm->count;
	     other++) {
		struct label label = label_of(run, other->sm->harness->port);

		if (lacking && strstr(lacking, label.text))
			continue;
		stored_by |= instance_bit(other->sm);
		if (!disk_has_record(other, &manager_record_keeper(manager)->record))
			edit_audit_fault(&run->edit_audit,
					 "an answer did not say that %s lacks the edit",
					 label.text);
	}
	edit_audit_end(&run->edit_audit, site->sm, stored_by);
	free(lacking);
}

static void poll_answer(struct sim_timer *timer)
{
	struct site *site = CONTAINER_OF(timer, struct site, poll);
	struct sm_harness *harness = site->sm->harness;

	if (harness->frozen || !site->outcome.is_done || harness->next_config ||
	    manager_standby_lags(harness->manager)) {
		sim_timer_set(sim_clock(harness->sim), timer,
			      testbed_now(site->run->testbed) +
				      POLL_NS * (harness->frozen ? 20 : 1));
		return;
	}
	site->is_asked = false;
	if (site->outcome.rc < 0)
		edit_audit_fault(&site->run->edit_audit, "an edit was refused: %s",
				 site->outcome.failure.text);
	else
		acknowledge(site);
}

static void await_answer(struct site *site)
{
	site->is_asked = true;
	edit_audit_begin(&site->run->edit_audit, site->sm);
	sm_harness_wake(site->sm->harness);
	sim_timer_set(sim_clock(site->run->testbed->sim), &site->poll,
		      testbed_now(site->run->testbed) + POLL_NS);
}

/* Requests */

static struct policy *policy_of(const struct site *site)
{
	return partition_mgr_policy(manager_partition_mgr(site->sm->harness->manager));
}

static bool submit(struct site *site, const struct policy_edit *edit)
{
	site->outcome = (struct edit_outcome){ 0 };
	if (!partition_mgr_edit(manager_partition_mgr(site->sm->harness->manager), edit,
				&site->outcome) ||
	    site->outcome.rc < 0)
		return false;
	await_answer(site);
	return true;
}

static bool lists(const struct run *run, const struct partition *partition, size_t host)
{
	for (size_t i = 0; partition && i < partition->member_count; i++)
		if (partition->members[i].guid == member_of(run, host).guid &&
		    partition->members[i].membership)
			return true;
	return false;
}

/* For a removal, prefers a host that is a member. */
static size_t pick_host(struct run *run, const struct partition *partition, bool removes)
{
	size_t host = rng_below(rng_of(run), run->edit_audit.host_count);

	for (int tries = 0; removes && tries < 4 && !lists(run, partition, host); tries++)
		host = rng_below(rng_of(run), run->edit_audit.host_count);
	return host;
}

static void edit_tenant(struct site *site)
{
	static const char *const verbs[] = { "create", "delete", "add", "remove" };
	struct run *run = site->run;
	unsigned tenant = rng_below(rng_of(run), FILE_TENANT);
	struct policy *policy = policy_get(policy_of(site));
	const struct partition *now = policy_find(policy, FIRST_EDIT_AUDIT_PKEY + tenant);
	enum edit_verb verb = !now			      ? EDIT_CREATE
			      : rng_chance(rng_of(run), 0.08) ? EDIT_DELETE
			      : rng_chance(rng_of(run), 0.5)  ? EDIT_ADD
							      : EDIT_REMOVE;
	size_t host = pick_host(run, now, verb == EDIT_REMOVE);
	struct partition_member member = member_of(run, host);
	char *name = now ? xstrdup(now->name) : xasprintf("tenant%u", rng_below(rng_of(run), 3));
	struct policy_edit edit = { verb,
				    { name, FIRST_EDIT_AUDIT_PKEY + tenant, .members = &member,
				      .member_count = verb != EDIT_DELETE } };

	if (submit(site, &edit)) {
		/* Editing a partition that was only inherited from the ports defines it. */
		bool defines =
			verb <= EDIT_DELETE || !strncmp(name, "inherited", strlen("inherited"));

		log_info("EDIT on %s: %s %s 0x%x %s", label_of(run, site->sm->harness->port).text,
			 verbs[verb], name, edit.partition.pkey,
			 label_of(run, run->edit_audit.hosts[host]).text);
		run->edit_audit.redefined_by[tenant] |= defines ? instance_bit(site->sm) : 0;
		for (size_t i = 0; i < run->edit_audit.host_count; i++)
			if (verb == EDIT_DELETE || i == host)
				edit_audit_ask(&run->edit_audit, site->sm, tenant, i,
					       verb == EDIT_CREATE || verb == EDIT_ADD);
	}
	free(name);
	policy_put(policy);
}

/* Rewrites the SM's file to list the members now in force, with one host added or removed. */
static void edit_file(struct site *site)
{
	struct run *run = site->run;
	const struct partition *now =
		policy_find(policy_of(site), FIRST_EDIT_AUDIT_PKEY + FILE_TENANT);
	size_t host = pick_host(run, now, rng_chance(rng_of(run), 0.5));

	site->file_hosts = 1U << host;
	for (size_t i = 0; i < run->edit_audit.host_count; i++)
		site->file_hosts ^= lists(run, now, i) << i;
	log_info("EDIT on %s: reload, %s %s", label_of(run, site->sm->harness->port).text,
		 site->file_hosts & 1U << host ? "with" : "without",
		 label_of(run, run->edit_audit.hosts[host]).text);
	site->outcome = (struct edit_outcome){ .is_done = true };
	await_answer(site);
	for (size_t i = 0; i < run->edit_audit.host_count; i++)
		(i == host ? edit_audit_ask : edit_audit_ask_maybe)(
			&run->edit_audit, site->sm, FILE_TENANT, i, site->file_hosts & 1U << i);
	sm_harness_configure(site->sm->harness, config_of(site));
}

static void edit_drains(struct site *site)
{
	struct run *run = site->run;
	struct record_drains *drain_items = manager_record_drains(site->sm->harness->manager);
	size_t column = run->edit_audit.switch_count - 1 - rng_below(rng_of(run), 2), at = 0;
	struct drain drain = {
		fabric_node_of(testbed_truth(run->testbed), run->edit_audit.switches[column])->guid,
		.name = { "switch" }
	};

	while (at < drain_items->drains.count && drain_items->drains.list[at].guid != drain.guid)
		at++;
	log_info("EDIT on %s: %sdrain %s", label_of(run, site->sm->harness->port).text,
		 at < drain_items->drains.count ? "un" : "",
		 label_of(run, run->edit_audit.switches[column]).text);
	site->outcome = (struct edit_outcome){ .is_done = true };
	await_answer(site);
	edit_audit_ask(&run->edit_audit, site->sm, DRAIN_ROW, column,
		       at == drain_items->drains.count);
	if (at < drain_items->drains.count)
		record_drains_remove(drain_items, &drain_items->drains.list[at], 1);
	else
		record_drains_add(drain_items, &drain, NULL, 1);
}

static void edit(struct site *site)
{
	unsigned pick = rng_below(rng_of(site->run), 8);

	if (site->is_asked || site->sm->harness->frozen || !instance_is_master(site->sm))
		return;
	if (pick == 0)
		edit_drains(site);
	else if (pick <= 2 && site->run->has_files)
		edit_file(site);
	else
		edit_tenant(site);
}

static void edit_a_while(struct run *run)
{
	for (unsigned count = rng_below(rng_of(run), 4); count--;) {
		for (size_t i = 0; i < run->multi_sm->count; i++)
			edit(&run->sites[i]);
		testbed_run(run->testbed, SIM_US(500) << rng_below(rng_of(run), 11));
	}
}

/* Faults */

static void crash_or_start(struct site *site)
{
	if (site->sm->harness->manager)
		crash(site);
	else
		start_sm_harness(site->run, site->sm->harness);
}

static void freeze_or_thaw(struct site *site)
{
	struct sm_harness *harness = site->sm->harness;

	if (!harness->manager)
		return;
	log_info("FAULT: %s %s", harness->frozen ? "thaw" : "freeze",
		 label_of(site->run, harness->port).text);
	sm_harness_freeze(harness, !harness->frozen);
}

static void split_or_heal(struct site *site)
{
	multi_sm_split_or_heal(site->run->multi_sm);
}

static void reboot(struct run *run, uint32_t node)
{
	sim_reboot(run->testbed->sim, node, SIM_MS(50) << rng_below(rng_of(run), 4));
	edit_audit_reset(&run->edit_audit, node);
}

static void reboot_or_flap_host(struct site *site)
{
	struct run *run = site->run;
	uint32_t port = run->edit_audit.hosts[rng_below(rng_of(run), run->edit_audit.host_count)];
	bool reboots = rng_chance(rng_of(run), 0.5);

	log_info("FAULT: %s %s", reboots ? "reboot" : "flap", label_of(run, port).text);
	if (reboots)
		reboot(run, testbed_truth(run->testbed)->ports[port].node);
	else
		sim_flap(run->testbed->sim, port, SIM_MS(200), 1);
}

/* Starts or stops the stray SM. Like a switch's embedded SM, it has no configuration or disk. */
static void toggle_stray(struct site *site)
{
	struct run *run = site->run;
	struct sm_harness *stray = run->edit_audit.stray;

	run->has_strayed = true;
	if (stray->manager) {
		log_info("FAULT: the stray manager goes");
		sm_harness_crash(stray);
	} else {
		start_sm_harness(run, stray);
	}
}

static void cut_power(struct site *site)
{
	struct run *run = site->run;

	log_info("FAULT: power cut");
	for (size_t i = 0; i < run->multi_sm->count; i++)
		crash(&run->sites[i]);
	sm_harness_crash(run->edit_audit.stray);
	for (uint32_t node = 0; node < testbed_truth(run->testbed)->node_count; node++)
		reboot(run, node);
	if (rng_chance(rng_of(run), 0.5)) {
		toggle_stray(site);
		multi_sm_pause(run->multi_sm, 16);
	}
	start_sm_harness(run, site->sm->harness);
}

static void inject_faults(struct run *run)
{
	static void (*const faults[])(struct site *) = { crash_or_start, freeze_or_thaw,
							 split_or_heal,	 reboot_or_flap_host,
							 cut_power,	 toggle_stray };
	unsigned kinds = 1 + rng_below(rng_of(run), (1 << ARRAY_SIZE(faults)) - 1);

	for (unsigned count = 1 + rng_below(rng_of(run), 10); count;) {
		unsigned pick = rng_below(rng_of(run), ARRAY_SIZE(faults));

		if (!(kinds & 1U << pick))
			continue;
		edit_a_while(run);
		faults[pick](&run->sites[rng_below(rng_of(run), run->multi_sm->count)]);
		multi_sm_pause(run->multi_sm, 16);
		if (rng_chance(rng_of(run), 0.4))
			testbed_run(run->testbed, SIM_S(8)); /* Time for a takeover. */
		count--;
	}
	edit_a_while(run);
}

/* Settling and final checks */

static bool has_settled(struct run *run)
{
	for (struct site *site = run->sites; site < run->sites + run->multi_sm->count; site++) {
		if (!instance_is_live(site->sm))
			continue;

		const struct sweep_status *status = instance_status(site->sm);
		bool leads = multi_sm_expected_master(run->multi_sm, site->sm->harness->port,
						      NULL) == site->sm;

		if (site->is_asked || status->state != (leads ? SM_MASTER : SM_STANDBY) ||
		    (leads && !status->subnet_up))
			return false;
	}
	return true;
}

static void settle(struct run *run)
{
	unsigned quiet_s = 0;

	for (unsigned waited_s = 0; quiet_s < QUIET_S && waited_s < PATIENCE_S; waited_s++) {
		uint64_t sets = sim_stats(run->testbed->sim)->sets[UMAD_SM_ATTR_PKEY_TABLE];

		testbed_run(run->testbed, SIM_S(1));
		quiet_s = has_settled(run) && sets == sim_stats(run->testbed->sim)
							      ->sets[UMAD_SM_ATTR_PKEY_TABLE]
				  ? quiet_s + 1
				  : 0;
	}
	if (quiet_s < QUIET_S)
		edit_audit_fault(&run->edit_audit, "the managers have not come to rest");
}

static void check_part(struct run *run, const struct sm_instance *master, bool is_whole)
{
	uint64_t digest = manager_record_keeper(master->harness->manager)->digest;
	unsigned present = 0;

	for (const struct sm_instance *at = run->multi_sm->sms;
	     at < run->multi_sm->sms + run->multi_sm->count; at++) {
		if (!instance_is_live(at) ||
		    !multi_sm_connects(run->multi_sm, master->harness->port, at->harness->port))
			continue;
		present |= instance_bit(at);
		if (manager_record_keeper(at->harness->manager)->digest != digest)
			edit_audit_fault(&run->edit_audit, "%s has another record than its master",
					 label_of(run, at->harness->port).text);
	}
	edit_audit_check(&run->edit_audit, master, present, is_whole);
}

static void check_parts(struct run *run, bool is_whole)
{
	settle(run);
	for (const struct sm_instance *at = run->multi_sm->sms;
	     at < run->multi_sm->sms + run->multi_sm->count; at++)
		if (instance_is_live(at) && instance_is_master(at))
			check_part(run, at, is_whole);
}

/*
 * After a foreign master, weftd keeps the P_Keys that it found until a reload. Do that reload, with
 * a file that lists the members now in force.
 */
static void reload_after_stray(struct run *run)
{
	for (struct site *site = run->sites; site < run->sites + run->multi_sm->count; site++) {
		if (!instance_is_master(site->sm) ||
		    record_doubt(&manager_record_keeper(site->sm->harness->manager)->record) !=
			    DOUBT_FOREIGN_MASTER)
			continue;
		if (!run->has_strayed)
			edit_audit_fault(&run->edit_audit,
					 "keys are withheld, though every manager is back");
		if (run->has_files)
			edit_file(site);
		else
			sm_harness_configure(site->sm->harness, config_of(site));
		settle(run);
	}
}

static void recover(struct run *run)
{
	struct sm_harness *stray = run->edit_audit.stray;

	for (size_t i = 0; i < run->multi_sm->count; i++)
		if (run->sites[i].sm->harness->frozen)
			freeze_or_thaw(&run->sites[i]);
	sm_harness_crash(stray);
	check_parts(run, false);
	multi_sm_mend_cables(run->multi_sm);
	for (size_t i = 0; i < run->multi_sm->count; i++) {
		if (!run->sites[i].sm->harness->manager)
			crash_or_start(&run->sites[i]);
		multi_sm_pause(run->multi_sm, 14);
	}
	/* A stray weftd has had a copy of the record, so the others wait for it to return. */
	if (run->has_strayed && !run->is_stray_foreign)
		start_sm_harness(run, stray);
	settle(run);
	reload_after_stray(run);
	check_parts(run, true);
}

/* The run */

static void start_sms(struct run *run)
{
	struct testbed *testbed = run->testbed;
	size_t count = 2 + rng_below(rng_of(run), MAX_SMS - 1), hosts = run->edit_audit.host_count;
	unsigned file_hosts = rng_next(rng_of(run)) & ((1U << hosts) - 1);

	/* The first SM is on the first host, and the others are spread over the switches. */
	assert(testbed->harness->port == run->edit_audit.hosts[0]);
	for (size_t i = 0; i < count; i++) {
		struct site *site = &run->sites[i];

		*site = (struct site){ run, run->multi_sm->sms, 1 + 6 * rng_below(rng_of(run), 3),
				       file_hosts, .poll = { poll_answer } };
		if (i)
			site->sm = multi_sm_add(run->multi_sm,
						run->edit_audit.hosts[i * hosts / count], NULL);
		sm_harness_configure(site->sm->harness, config_of(site));
		if (rng_chance(rng_of(run), 0.2))
			site->sm->harness->disk.max_job_ns = SIM_S(2);
		start_sm_harness(run, site->sm->harness);
	}
	run->edit_audit.stray =
		sm_harness_create(testbed->sim, testbed->kernel, run->edit_audit.hosts[hosts - 1],
				  quick_config(0), rng_next(rng_of(run)));
	run->edit_audit.stray->config->sa_key = run->is_stray_foreign ? FOREIGN_SA_KEY : 0;
}

static void limit_default_partition(struct run *run)
{
	struct partition_member all = { .kind = MEMBER_ALL, .membership = MEMBER_LIMITED };
	char name[] = POLICY_DEFAULT_NAME;
	struct policy_edit edit = { EDIT_ADD, { name, .members = &all, .member_count = 1 } };
	struct sm_instance *master =
		multi_sm_expected_master(run->multi_sm, run->testbed->harness->port, NULL);

	/* The edit is refused while a slow disk is still storing the list of SMs. */
	for (int tries = 0;
	     !run->has_files && !submit(&run->sites[master - run->multi_sm->sms], &edit); tries++) {
		assert(tries < PATIENCE_S);
		testbed_run(run->testbed, SIM_S(1));
	}
	settle(run);
}

int admin_edits_run(struct testbed *testbed, struct error *err)
{
	struct run run = { testbed, .multi_sm = multi_sm_create(testbed) };

	/* Prefer tmpfs, because a run calls fsync() very often. */
	run.directory =
		xasprintf("%s/weft-test-XXXXXX", access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
	if (!mkdtemp(run.directory))
		abort();
	run.has_files = rng_chance(&testbed->rng, 0.4);
	run.is_stray_foreign = rng_chance(&testbed->rng, 0.6);
	edit_audit_init(&run.edit_audit, run.multi_sm);
	start_sms(&run);
	settle(&run);
	limit_default_partition(&run);
	edit_a_while(&run);
	edit_a_while(&run);
	inject_faults(&run);
	recover(&run);
	for (size_t i = 0; i < run.multi_sm->count; i++)
		crash(&run.sites[i]);
	sm_harness_destroy(run.edit_audit.stray);
	multi_sm_destroy(run.multi_sm);
	scratch_remove(run.directory);
	free(run.directory);
	return run.edit_audit.has_fault ? error_set(err, -EINVAL, "%s", run.edit_audit.fault.text)
					: 0;
}
