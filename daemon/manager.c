#include "daemon/manager.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "mad/wire.h"
#include "routing/router.h"
#include "sa/sa.h"
#include "store/store.h"
#include "sweep/sweep.h"
#include "util/alloc.h"
#include "util/log.h"

#define ROUTING_REFUSED "routing-refused"

struct manager {
	struct sm_io *io;
	struct problems problems;
	struct lid_book book;
	struct groups *groups;
	struct aliases aliases;
	struct store *store; /* NULL if nothing is kept. */
	uint64_t store_checked_us;
	struct sweep *sweep;
	struct sa *sa;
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
	if (router_choice(plan, manager->choice) && manager->store &&
	    strcmp(manager->choice, store_choice(manager->store)) != 0) {
		store_set_choice(manager->store, manager->choice);
		store_save_lids(manager->store, &manager->book);
	}
}

static void on_published(void *listener, struct view *view)
{
	struct manager *manager = listener;

	note_routing(manager, view->plan);
	/* The sweep, which is made first, starts with an empty view. */
	if (manager->sa)
		sa_publish(manager->sa, view);
}

static void on_trapped(void *listener, uint32_t port, const uint8_t *notice)
{
	log_debug("a trap came from port %u", port);
}

struct manager *manager_create(struct sm_io *io, const struct config *config, struct error *err)
{
	struct manager *manager = xcalloc(1, sizeof(*manager));

	manager->io = io;
	if (*config->state_dir) {
		manager->store = store_open(config->state_dir, &manager->book, err);
		if (!manager->store) {
			lid_book_release(&manager->book);
			free(manager);
			return NULL;
		}
		snprintf(manager->choice, sizeof(manager->choice), "%s",
			 store_choice(manager->store));
	}
	manager->groups = groups_create();
	manager->sweep = sweep_create(&(struct sweep_context){
		.io = io,
		.config = config,
		.groups = manager->groups,
		.aliases = &manager->aliases,
		.policy = config->policy,
		.book = &manager->book,
		.problems = &manager->problems,
		.chosen_engine = manager->choice,
		.published = on_published,
		.trapped = on_trapped,
		.listener = manager,
	});
	manager->sa = sa_create(&(struct sa_context){
		.io = io,
		.config = config,
		.policy = config->policy,
		.groups = manager->groups,
		.aliases = &manager->aliases,
		.recall = sweep_recall(manager->sweep),
		.problems = &manager->problems,
	});
	sweep_set_m_keys(manager->sweep, config->m_key, NULL, 0);
	return manager;
}

void manager_destroy(struct manager *manager)
{
	if (!manager)
		return;
	sweep_destroy(manager->sweep);
	sa_destroy(manager->sa);
	store_close(manager->store);
	groups_destroy(manager->groups);
	aliases_release(&manager->aliases);
	lid_book_release(&manager->book);
	problems_release(&manager->problems);
	free(manager->routing_logged);
	free(manager);
}

void manager_configure(struct manager *manager, const struct config *config)
{
	sweep_configure(manager->sweep, config);
	sweep_set_policy(manager->sweep, config->policy);
	sa_configure(manager->sa, config);
	sa_set_policy(manager->sa, config->policy);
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
	else if (packet->bytes[MAD_CLASS] == UMAD_CLASS_SUBN_ADM)
		sa_receive(manager->sa, packet);
}

static void tend_store(struct manager *manager)
{
	uint64_t now_us = manager->io->now_us(manager->io);
	struct error err;

	if (manager->book.changed)
		store_save_lids(manager->store, &manager->book);
	manager->book.changed = false;
	if (now_us < manager->store_checked_us + SECONDS(1))
		return;
	manager->store_checked_us = now_us;
	if (store_is_failing(manager->store, &err))
		problems_raise(&manager->problems, "store", 0, "LIDs are not being saved: %s",
			       err.text);
	else
		problems_clear(&manager->problems, "store", 0);
}

uint64_t manager_run(struct manager *manager)
{
	/* The SA goes first, so that the sweep sees what it has edited. */
	uint64_t sa_deadline = sa_run(manager->sa);
	uint64_t sweep_deadline = sweep_run(manager->sweep);

	if (manager->store)
		tend_store(manager);
	return MIN(sa_deadline, sweep_deadline);
}

uint64_t manager_request_sweep(struct manager *manager)
{
	return sweep_request_full(manager->sweep);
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

const struct groups *manager_groups(const struct manager *manager)
{
	return manager->groups;
}

struct problems *manager_problems(struct manager *manager)
{
	return &manager->problems;
}
