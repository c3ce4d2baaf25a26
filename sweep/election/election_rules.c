#include "sweep/election/election_rules.h"

#include "mad/io.h"

/*
 * When the master has gone, a standby that outranks us may take over first. The wait is short,
 * because OpenSM takes a minute to notice that its master has gone.
 */
#define STANDBY_PRECEDENCE_US MILLISECONDS(1200)
#define YIELDING_PRECEDENCE_US MILLISECONDS(1600)
#define YIELDING_LIMIT_US MILLISECONDS(2200)
/* If a master that we outrank has not yielded after this long, we yield, to end the conflict. */
#define CONTEST_LIMIT_US SECONDS(15)
/*
 * A master that lacks the M_Key is ignored after this long. A new key takes a moment to reach both
 * SMs' ports. If each of two masters finds the other without its key, the better one acts first.
 */
#define KEYLESS_LIMIT_US SECONDS(3)

bool manager_outranks(const struct manager_info *a, const struct manager_info *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->guid < b->guid;
}

/*
 * Whether we, as an SM that yields, let this rival become master first. Two SMs that both yield
 * cannot wait for each other for ever, so after YIELDING_PRECEDENCE_US their ranks decide. A rival
 * that has begun to discover may still finish. If we are discovering too, it may do so only until
 * YIELDING_LIMIT_US, since it may be waiting for us.
 */
static bool lets_go_first(const struct standing *standing, const struct manager_info *rival)
{
	return standing->yielding &&
	       (standing->vacant_us < YIELDING_PRECEDENCE_US ||
		(rival->state == SM_DISCOVERING &&
		 (standing->self.state == SM_STANDBY || standing->vacant_us < YIELDING_LIMIT_US)));
}

static bool is_candidate(const struct standing *standing, const struct manager_info *rival)
{
	uint64_t limit_us = KEYLESS_LIMIT_US * (manager_outranks(&standing->self, rival) ? 1 : 2);

	return rival->state == SM_MASTER ? rival->keyless_us < limit_us : !rival->keyless_us;
}

/* The best rival in that state, if it is a master or one that we would give way to. */
static const struct manager_info *best_in(const struct standing *standing, enum sm_state state,
					  const struct manager_info *rivals, size_t count)
{
	const struct manager_info *best = NULL;

	for (const struct manager_info *rival = rivals; rival < rivals + count; rival++)
		if (rival->state == state && is_candidate(standing, rival) &&
		    (!best || manager_outranks(rival, best)))
			best = rival;
	if (best && state != SM_MASTER && !lets_go_first(standing, best) &&
	    !manager_outranks(best, &standing->self))
		return NULL;
	return best;
}

struct verdict verdict_of(const struct standing *standing, const struct manager_info *rivals,
			  size_t count)
{
	const struct manager_info *master = best_in(standing, SM_MASTER, rivals, count);
	const struct manager_info *standby = best_in(standing, SM_STANDBY, rivals, count);
	const struct manager_info *newcomer = best_in(standing, SM_DISCOVERING, rivals, count);

	if (standing->self.state == SM_MASTER && master) {
		bool prevail = master->keyless_us || (manager_outranks(&standing->self, master) &&
						      standing->contested_us < CONTEST_LIMIT_US);

		return (struct verdict){ prevail ? VERDICT_WAIT : VERDICT_YIELD, *master };
	}
	if (standing->self.state == SM_MASTER)
		return standby ? (struct verdict){ VERDICT_HAND_OVER, *standby }
			       : (struct verdict){ .kind = VERDICT_LEAD };
	if (master || newcomer)
		return (struct verdict){ VERDICT_FOLLOW, master ? *master : *newcomer };
	if (standby &&
	    standing->vacant_us < (standing->yielding ? YIELDING_LIMIT_US : STANDBY_PRECEDENCE_US))
		return (struct verdict){ VERDICT_FOLLOW, *standby };
	return (struct verdict){ .kind = VERDICT_LEAD };
}
