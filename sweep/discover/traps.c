#include "sweep/discover/traps.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "sweep/discover/discover.h"

enum { STORM_TRAPS = 500, STORM_SECONDS = 10 };

static void repress(struct survey *survey, const struct mad_packet *trap, uint32_t lid,
		    uint32_t sender)
{
	/*
	 * TrapRepress needs the sender's M_Key. Anybody can send a trap, so only a key that the
	 * port itself has shown is sent back.
	 */
	uint64_t m_key = sender == NO_INDEX ? 0 : survey_shown_m_key(survey, sender);
	uint8_t mad[MAX_MAD_SIZE];
	struct mad_packet packet = { trap->address, mad,
				     .length =
					     survey->codec->build_trap_repress(mad, trap, m_key) };

	packet.address.lid = lid;
	survey->io->send(survey->io, &packet);
}

/* The sender's port of that number, or the sender if it has none. */
static uint32_t port_named(const struct fabric *fabric, uint32_t sender, unsigned number)
{
	bool exists = fabric_is_switch_port(fabric, sender) &&
		      number <= fabric_node_of(fabric, sender)->port_count;

	return exists ? sender + number : sender;
}

static struct label lid_label(const struct view *view, uint32_t lid)
{
	uint32_t port = view_port_by_lid(view, lid);
	struct label label;

	if (port != NO_INDEX)
		return port_label(view->fabric, port);
	snprintf(label.text, sizeof(label.text), "LID %u", lid);
	return label;
}

static void on_threshold(struct traps *traps, uint32_t sender, const struct trap_notice *notice)
{
	static const char *const causes[] = { "too many link errors", "too many buffer overruns",
					      "no flow-control updates from its peer" };
	struct survey *survey = traps->survey;
	uint32_t port = port_named(survey->fabric, sender, notice->port);

	log_repeats_warn(&traps->log, survey_now(survey), "%s reports %s",
			 port_label(survey->fabric, port).text,
			 causes[notice->number - UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP]);
	/* Traps 129 to 131 each make the link retrain. */
	survey_mark_link(survey, port);
}

/*
 * Trap 128. A switch that is not admitted yet is read later, because repeated traps would otherwise
 * prevent its admission.
 */
static void on_link_change(struct survey *survey, uint32_t port0)
{
	if (survey_switch_of(survey, port0)->stage == SWITCH_ADMITTED)
		survey_mark(survey, port0, STALE_SWITCH);
	else
		survey_switch_of(survey, port0)->touched = true;
}

static void on_local_change(struct survey *survey, uint32_t sender,
			    const struct trap_notice *notice)
{
	survey_mark(survey, sender, STALE_INFO | STALE_DESCRIPTION);
	if (notice->link_modes_changed && fabric_is_switch_port(survey->fabric, sender))
		survey_mark(survey, sender, STALE_PORTS);
	if (survey->fabric->ports[sender].capabilities & CAP_IS_SM &&
	    sender != survey->fabric->own_port)
		survey_request(survey, REASON_MANAGERS);
}

/*
 * Whether trap 259 is harmless. A limited member's broadcast, such as ARP, is meant to be dropped
 * on its way out to every other limited member. Only a drop where it entered the fabric shows a
 * fault of the sender.
 */
static bool is_filtered_copy(const struct view *view, const struct fabric *fabric, uint32_t sender,
			     const struct trap_notice *notice)
{
	uint32_t port = port_named(fabric, sender, notice->port);
	uint32_t source = view_port_by_lid(view, notice->source_lid);

	return notice->destination_lid >= FIRST_MLID && source != NO_INDEX &&
	       source != fabric->ports[port].peer;
}

/* The keys themselves stay out of the log. */
static void on_bad_key(struct traps *traps, const struct view *view, uint32_t sender,
		       const struct trap_notice *notice)
{
	const struct fabric *fabric = traps->survey->fabric;
	unsigned number = notice->number;
	uint64_t now_us = survey_now(traps->survey);

	if (number == UMAD_SM_BAD_SWITCH_PKEY_TRAP &&
	    is_filtered_copy(view, fabric, sender, notice))
		return;
	if (number == UMAD_SM_BAD_MKEY_TRAP)
		log_repeats_warn(&traps->log, now_us, "%s got a wrong M_Key from %s",
				 port_label(fabric, sender).text,
				 lid_label(view, notice->source_lid).text);
	else if (number == UMAD_SM_BAD_SWITCH_PKEY_TRAP)
		log_repeats_warn(&traps->log, now_us, "%s dropped a packet with a wrong P_Key",
				 port_label(fabric, port_named(fabric, sender, notice->port)).text);
	else
		log_repeats_warn(
			&traps->log, now_us, "%s dropped a packet from %s to %s with a wrong %s",
			port_label(fabric, sender).text, lid_label(view, notice->source_lid).text,
			lid_label(view, notice->destination_lid).text,
			number == UMAD_SM_BAD_PKEY_TRAP ? "P_Key" : "Q_Key");
}

static void act_on(struct traps *traps, const struct view *view, uint32_t sender,
		   const struct trap_notice *notice)
{
	struct survey *survey = traps->survey;
	unsigned number = notice->number;

	switch (number) {
	case UMAD_SM_LINK_STATE_CHANGED_TRAP:
		if (fabric_is_switch_port(survey->fabric, sender))
			on_link_change(survey, sender);
		survey->first_sign_us = survey->first_sign_us ?: survey_now(survey);
		break;
	case UMAD_SM_LINK_INTEGRITY_THRESHOLD_TRAP ... UMAD_SM_WATCHDOG_TIMER_EXPIRED_TRAP:
		on_threshold(traps, sender, notice);
		break;
	case UMAD_SM_LOCAL_CHANGES_TRAP:
		on_local_change(survey, sender, notice);
		break;
	case UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP:
		survey_mark(survey, sender, STALE_NODE);
		break;
	case UMAD_SM_BAD_MKEY_TRAP ... UMAD_SM_BAD_SWITCH_PKEY_TRAP:
		on_bad_key(traps, view, sender, notice);
		return;
	default:
		log_debug("trap %u from %s", number, port_label(survey->fabric, sender).text);
		return;
	}
	if (survey->ports[sender].health.mute && !survey->ports[sender].health.mute_count)
		discover_revive(survey, sender);
}

/* Returns whether the sender is in a storm. */
static bool count_trap(struct traps *traps, uint32_t sender)
{
	uint32_t count = guid_map_count(&traps->counts, sender, 1);

	if (count == STORM_TRAPS) {
		problems_raise(traps->survey->problems, "trap-storm", sender,
			       "%s sends over %d traps in %d s; only trap 128, a change of link "
			       "state, is acted on",
			       port_label(traps->survey->fabric, sender).text, STORM_TRAPS,
			       STORM_SECONDS);
		index_list_add(&traps->stormy, sender);
	}
	return count >= STORM_TRAPS;
}

void traps_expire(struct traps *traps)
{
	struct survey *survey = traps->survey;

	log_repeats_flush(&traps->log, survey_now(survey));
	if (survey_now(survey) < traps->counted_since_us + SECONDS(STORM_SECONDS))
		return;
	traps->counted_since_us = survey_now(survey);
	for (size_t i = 0; i < traps->was_stormy.count; i++) {
		uint32_t port = traps->was_stormy.at[i], count = guid_map_get(&traps->counts, port);

		if (count != NO_INDEX && count >= STORM_TRAPS)
			continue;
		problems_clear(survey->problems, "trap-storm", port);
		/* Its ignored traps may have told of changes. */
		survey_mark(survey, port, STALE_INFO | STALE_DESCRIPTION);
	}
	free(traps->was_stormy.at);
	traps->was_stormy = traps->stormy;
	traps->stormy = (struct index_list){ 0 };
	guid_map_clear(&traps->counts);
}

void traps_release(struct traps *traps)
{
	guid_map_clear(&traps->counts);
	log_repeats_release(&traps->log);
	free(traps->stormy.at);
	free(traps->was_stormy.at);
}

uint32_t traps_receive(struct traps *traps, const struct view *view,
		       const struct mad_packet *packet, const struct trap_notice *notice)
{
	struct survey *survey = traps->survey;
	const struct fabric *fabric = survey->fabric;
	/* A trap from our own adapter has source LID 0 (OpenSM, osm_trap_rcv.c). */
	bool is_own = !packet->address.lid && fabric->own_port != NO_INDEX;
	uint32_t lid = is_own ? fabric_endpoint_of(fabric, fabric->own_port)->found_lid
			      : packet->address.lid;
	uint32_t sender = is_own ? fabric->own_port : view_port_by_lid(view, lid);

	if (lid)
		repress(survey, packet, lid, sender);
	if (!survey->is_master)
		return NO_INDEX;
	if (sender == NO_INDEX || !fabric_is_live_end_port(fabric, sender)) {
		traps->unexplained = true;
		return NO_INDEX;
	}
	if (count_trap(traps, sender) && notice->number != UMAD_SM_LINK_STATE_CHANGED_TRAP)
		return NO_INDEX;
	if (notice->is_generic)
		act_on(traps, view, sender, notice);
	return sender;
}
