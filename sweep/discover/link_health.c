#include "sweep/discover/link_health.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/cabling/lasting_kinds.h"
#include "fabric/names.h"
#include "sweep/discover/link_speeds.h"
#include "util/alloc.h"
#include "util/rng.h"

#define AWAITS_RESTART "link-awaits-restart"

/* Up to this many problems are worded anew at every check, so that they follow renamed nodes. */
enum { FEW_PROBLEMS = 256 };

struct link_rate {
	uint8_t width, speed;
};

/* Links are alike if all of this is equal. */
struct link_kind {
	struct link_rate now, best;
	bool is_trunk, was_faster;
};

enum verdict { LINK_FINE, LINK_DEGRADED, LINK_ONE_OF_MANY, LINK_AWAITS_RESTART };

struct seen_link {
	uint32_t peer; /* 0 if no link has been seen, since a peer has the higher index. */
	struct link_kind kind;
	struct link_rate fastest; /* The best that it has run at between these two ports. */
	bool is_up, awaits_restart;
	uint8_t reported; /* enum verdict */
};

/* The links of one kind. */
struct link_class {
	struct link_kind kind;
	uint32_t count, reported_count;
	uint32_t faster; /* The comparable links that are faster. */
	enum verdict verdict;
};

struct census {
	struct link_class *classes;
	size_t count, capacity;
	struct guid_map by_kind;
	uint32_t latest; /* Neighbouring links are mostly alike, which saves a search. */
};

static uint32_t mbps_of(struct link_rate rate)
{
	return port_rate_mbps(&(struct port){ .width = rate.width, .speed = rate.speed });
}

static bool rates_equal(struct link_rate a, struct link_rate b)
{
	return a.width == b.width && a.speed == b.speed;
}

static uint64_t key_of(struct link_kind kind)
{
	uint64_t key = 0;

	memcpy(&key, &kind, sizeof(kind));
	return key;
}

/* One link */

/* Whether the port runs at a speed or width that has been disabled since its link trained. */
static bool is_above(const struct port *port, struct port_modes modes)
{
	struct link_modes supported = modes.supported, enabled = modes.enabled;

	return (enabled.speeds && (supported.speeds & ~enabled.speeds) >> port->speed & 1) ||
	       (enabled.widths && (supported.widths & ~enabled.widths) >> (port->width ?: 1) & 1);
}

/* What an administrator has disabled is no fault, so only what is enabled counts. */
static void read_link(const struct survey *survey, uint32_t near, struct seen_link *link)
{
	const struct port *ports = survey->fabric->ports;
	uint32_t far = ports[near].peer;
	struct port_modes near_modes = link_speeds_of(survey, near),
			  far_modes = link_speeds_of(survey, far);
	struct link_rate now = { ports[near].width, ports[near].speed };
	struct link_rate best = { highest_of(near_modes.enabled.widths & far_modes.enabled.widths),
				  highest_of(near_modes.enabled.speeds &
					     far_modes.enabled.speeds) };
	bool is_below = best.width > now.width || best.speed > now.speed;

	link->awaits_restart = is_above(&ports[near], near_modes) ||
			       is_above(&ports[far], far_modes) ||
			       (is_below && (survey->ports[near].health.modes_changed ||
					     survey->ports[far].health.modes_changed));
	if (!link->awaits_restart)
		best = (struct link_rate){ MAX(best.width, now.width), MAX(best.speed, now.speed) };
	if (link->peer != far || mbps_of(now) > mbps_of(link->fastest))
		link->fastest = now;
	link->kind = (struct link_kind){ now, best, fabric_is_trunk(survey->fabric, near),
					 is_below && mbps_of(now) < mbps_of(link->fastest) };
	link->peer = far;
	link->is_up = true;
}

/* Brings the entry of the port's link up to date. Returns whether it has changed. */
static bool follow_link(struct survey *survey, uint32_t port)
{
	uint32_t peer = survey->fabric->ports[port].peer, near = MIN(port, peer);
	struct seen_link *link = &survey->link_health.links[near], before = *link;

	if (peer != NO_INDEX &&
	    !(link_speeds_is_known(survey, port) && link_speeds_is_known(survey, peer)))
		return false;
	survey->ports[port].health.rate_is_stale = false;
	if (peer == NO_INDEX)
		return false;
	survey->ports[peer].health.rate_is_stale = false;
	read_link(survey, near, link);
	return link->peer != before.peer || !before.is_up ||
	       link->awaits_restart != before.awaits_restart ||
	       key_of(link->kind) != key_of(before.kind);
}

/* Links among their like */

static struct link_class *class_of(struct census *census, struct link_kind kind)
{
	if (census->count && key_of(census->classes[census->latest].kind) == key_of(kind))
		return &census->classes[census->latest];

	uint32_t at = guid_map_get(&census->by_kind, key_of(kind));

	if (at == NO_INDEX) {
		at = census->count++;
		GROW(census->classes, census->capacity, census->count);
		census->classes[at].kind = kind;
		guid_map_set(&census->by_kind, key_of(kind), at);
	}
	census->latest = at;
	return &census->classes[at];
}

/*
 * A link falls back to SDR, or to fewer than four lanes, when it cannot train properly. The only
 * narrow links that are built are split ports, which came with HDR, and XDR's planes.
 */
static bool is_fallback(struct link_kind kind)
{
	bool is_split = kind.now.speed >= (kind.now.width == 2 ? SPEED_HDR : SPEED_XDR);

	return (kind.now.width < MIN(kind.best.width, 4) && !is_split) ||
	       (kind.now.speed == SPEED_SDR && kind.best.speed > SPEED_SDR);
}

/* Whether chance cannot explain so many among `total` links, so that they have one cause. */
static bool are_many(uint32_t count, uint32_t total)
{
	return count >= 32 || (count >= 4 && count * 10 >= total) ||
	       (count >= 2 && count * 2 >= total);
}

/*
 * A class is compared with the links that could run as fast, and that also lead to a host or also
 * to a switch, because those two often have different cables.
 */
static void judge_class(const struct census *census, struct link_class *class)
{
	struct link_kind kind = class->kind;
	uint32_t comparable = 0, at_best = 0, all = 0, all_at_best = 0;

	if (rates_equal(kind.now, kind.best))
		return;
	for (const struct link_class *other = census->classes;
	     other < census->classes + census->count; other++) {
		uint32_t sound = rates_equal(other->kind.now, other->kind.best) ? other->count : 0;

		all += other->count;
		all_at_best += sound;
		if (other->kind.is_trunk != kind.is_trunk ||
		    !rates_equal(other->kind.best, kind.best))
			continue;
		comparable += other->count;
		at_best += sound;
		class->faster += mbps_of(other->kind.now) > mbps_of(kind.now) ? other->count : 0;
	}

	bool is_odd = comparable == 1 ? all_at_best * 2 >= all
				      : class->faster > class->count || at_best >= class->count;

	/* FDR10 is a grade of cable for FDR ports, so only a rare one is suspect. */
	if (kind.now.speed == SPEED_FDR10 && kind.now.width == kind.best.width)
		is_odd &= class->count * 10 < comparable;
	if (is_odd || kind.was_faster || is_fallback(kind))
		class->verdict =
			are_many(class->count, comparable) ? LINK_ONE_OF_MANY : LINK_DEGRADED;
}

/* Accepted rates */

static uint64_t hash_of(uint64_t node_guid, unsigned number, struct link_rate rate)
{
	return rng_mix(rng_mix(node_guid) + (number << 16 | rate.width << 8 | rate.speed));
}

void accepted_rates_add(struct accepted_rates *rates, uint64_t node_guid, unsigned number,
			unsigned width, unsigned speed)
{
	uint64_t hash = hash_of(node_guid, number, (struct link_rate){ width, speed });

	guid_map_set(&rates->hashes, hash, 0);
	rates->digest += hash;
}

static bool is_accepted_at(const struct survey *survey, uint32_t port, struct link_rate rate)
{
	uint64_t hash = hash_of(fabric_node_of(survey->fabric, port)->guid,
				survey->fabric->ports[port].number, rate);

	return guid_map_get(&survey->link_health.accepted.hashes, hash) != NO_INDEX;
}

static bool is_accepted(const struct survey *survey, uint32_t port, const struct seen_link *link)
{
	return is_accepted_at(survey, port, link->kind.now) ||
	       is_accepted_at(survey, link->peer, link->kind.now);
}

/* Problems */

static void raise_for_link(struct survey *survey, uint32_t port, const struct link_class *class)
{
	const struct fabric *fabric = survey->fabric;
	const struct seen_link *link = &survey->link_health.links[port];
	struct link_kind kind = link->kind;
	char evidence[64] = "";

	if (class && is_accepted(survey, port, link))
		snprintf(evidence, sizeof(evidence), " (acknowledged)");
	else if (class && kind.was_faster)
		snprintf(evidence, sizeof(evidence), ", and it ran at %ux%s before",
			 link->fastest.width, link_speed_name(link->fastest.speed));
	else if (class && class->faster)
		snprintf(evidence, sizeof(evidence), ", and %u %s faster", class->faster,
			 class->faster == 1 ? "such link is" : "such links are");
	problems_raise(survey->problems, class ? DEGRADED_LINK : AWAITS_RESTART, port,
		       "the link from %s to %s runs at %ux%s, but %s %ux%s%s",
		       port_label(fabric, port).text, port_label(fabric, link->peer).text,
		       kind.now.width, link_speed_name(kind.now.speed),
		       class ? "both ends can do" : "its ends are set to", kind.best.width,
		       link_speed_name(kind.best.speed), evidence);
}

/* Links that were always slow alike are a notice. If they have slowed down, that is a warning. */
static void raise_for_many(struct survey *survey, const struct census *census, bool was_faster,
			   struct problem_places places)
{
	struct error text = { "" };

	if (!places.count) {
		problems_clear(survey->problems, SLOW_LINKS, was_faster);
		return;
	}
	for (const struct link_class *class = census->classes;
	     class < census->classes + census->count; class ++) {
		struct link_kind kind = class->kind;

		if (class->reported_count && kind.was_faster == was_faster)
			error_format(&text,
				     "%s%s%u of the links %s %s %ux%s, but both ends can do %ux%s",
				     text.text, *text.text ? "; " : "", class->reported_count,
				     kind.is_trunk ? "between switches" : "to hosts",
				     was_faster ? "slowed down to" : "run at", kind.now.width,
				     link_speed_name(kind.now.speed), kind.best.width,
				     link_speed_name(kind.best.speed));
	}
	problems_raise_at(survey->problems, SLOW_LINKS, was_faster,
			  (struct problem_details){ places, .severity = was_faster
										? SEVERITY_WARNING
										: SEVERITY_NOTICE },
			  "%s", text.text);
}

static void report_links(struct survey *survey, struct census *census)
{
	struct link_health *health = &survey->link_health;
	struct problem_places many[2] = { 0 };

	health->reported_count = 0;
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		struct seen_link *link = &health->links[port];
		struct link_class *class = NULL;
		enum verdict verdict = LINK_FINE;

		if (link->is_up && link->awaits_restart) {
			verdict = LINK_AWAITS_RESTART;
		} else if (link->is_up && !rates_equal(link->kind.now, link->kind.best)) {
			class = class_of(census, link->kind);
			verdict = class->verdict && !is_accepted(survey, port, link)
					  ? class->verdict
					  : LINK_FINE;
		}
		/* The log says "resolved" of every problem that ends, so this one says why it does.
		 */
		if (link->reported == LINK_DEGRADED && class && is_accepted(survey, port, link))
			raise_for_link(survey, port, class);
		if (link->reported == LINK_DEGRADED && verdict != LINK_DEGRADED)
			problems_clear(survey->problems, DEGRADED_LINK, port);
		if (link->reported == LINK_AWAITS_RESTART && verdict != LINK_AWAITS_RESTART)
			problems_clear(survey->problems, AWAITS_RESTART, port);
		link->reported = verdict;
		health->reported_count += verdict != LINK_FINE;
		if (verdict == LINK_ONE_OF_MANY) {
			class->reported_count++;
			problem_places_add_port(&many[link->kind.was_faster], survey->fabric, port);
		} else if (verdict != LINK_FINE) {
			raise_for_link(survey, port, class);
		}
	}
	raise_for_many(survey, census, false, many[false]);
	raise_for_many(survey, census, true, many[true]);
}

/* Links that are down count too, so that no verdict changes when hosts are switched off. */
static void judge_links(struct survey *survey)
{
	struct census census = { 0 };

	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		const struct seen_link *link = &survey->link_health.links[port];

		if (link->peer && !link->awaits_restart)
			class_of(&census, link->kind)->count++;
	}
	for (size_t i = 0; i < census.count; i++)
		judge_class(&census, &census.classes[i]);
	report_links(survey, &census);
	free(census.classes);
	guid_map_clear(&census.by_kind);
}

void link_health_check(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	struct link_health *health = &survey->link_health;
	bool is_due = health->reported_count && health->reported_count <= FEW_PROBLEMS;

	health->is_postponed = survey->fdr10_requests;
	if (health->is_postponed)
		return;
	GROW(health->links, health->capacity, fabric->port_count);
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		struct seen_link *link = &health->links[port];

		if (link->is_up && link->peer != fabric->ports[port].peer) {
			link->is_up = false;
			is_due |= link->reported != LINK_FINE;
		}
		if (survey->ports[port].health.rate_is_stale)
			is_due |= follow_link(survey, port);
	}
	if (is_due)
		judge_links(survey);
}

void link_health_resume(struct survey *survey)
{
	if (survey->link_health.is_postponed)
		link_health_check(survey);
}

void link_health_accept(struct survey *survey, struct accepted_rates *rates)
{
	struct link_health *health = &survey->link_health;
	bool has_changed = rates->digest != health->accepted.digest;

	guid_map_clear(&health->accepted.hashes);
	health->accepted = *rates;
	if (!has_changed)
		return;
	GROW(health->links, health->capacity, survey->fabric->port_count);
	judge_links(survey);
}
