#include "sa/match.h"

#include <stdio.h>
#include <sys/param.h>

#include "config/options.h"
#include "mad/encoding.h"
#include "sa/pkey_checks.h"
#include "util/alloc.h"
#include "util/bitset.h"

static bool has_selector(const struct sa_layout *layout, unsigned field)
{
	enum sa_field_kind kind = layout->fields[field].kind;

	return kind == SA_FIELD_MTU || kind == SA_FIELD_RATE || kind == SA_FIELD_LIFETIME;
}

static unsigned selector_of(const struct pattern *pattern, unsigned field)
{
	if (!pattern_selects(pattern, field))
		return UMAD_SA_SELECTOR_LARGEST_AVAIL;
	return sa_field_get(pattern->layout, pattern->record, field - 1);
}

/* A field's value in bytes or Mb/s, because the rate codes are not in order of speed. */
static uint32_t quantity(const struct sa_layout *layout, const uint8_t *record, unsigned field)
{
	uint32_t value = sa_field_get(layout, record, field);

	switch (layout->fields[field].kind) {
	case SA_FIELD_MTU:
		return mtu_from_code(value);
	case SA_FIELD_RATE:
		return rate_from_code(value);
	default:
		return value;
	}
}

int pattern_invalid_field(const struct pattern *pattern)
{
	BITSET_FOREACH (field, &pattern->mask, pattern->layout->field_count) {
		enum sa_field_kind kind = pattern->layout->fields[field].kind;

		if ((kind == SA_FIELD_MTU || kind == SA_FIELD_RATE) &&
		    selector_of(pattern, field) != UMAD_SA_SELECTOR_LARGEST_AVAIL &&
		    !quantity(pattern->layout, pattern->record, field))
			return field;
	}
	return NO_FIELD;
}

static bool selector_accepts(unsigned selector, uint32_t wanted, uint32_t value)
{
	switch (selector) {
	case UMAD_SA_SELECTOR_GREATER_THAN:
		return value > wanted;
	case UMAD_SA_SELECTOR_LESS_THAN:
		return value < wanted;
	case UMAD_SA_SELECTOR_EXACTLY:
		return value == wanted;
	default:
		return true;
	}
}

static bool field_matches(const struct pattern *pattern, const uint8_t *record, unsigned field)
{
	const struct sa_layout *layout = pattern->layout;
	const struct sa_field *spec = &layout->fields[field];

	if (spec->kind == SA_FIELD_IGNORED || spec->kind == SA_FIELD_HINT)
		return true;
	if (spec->kind == SA_FIELD_TEXT)
		return !strncmp((const char *)pattern->record + spec->offset / 8,
				(const char *)record + spec->offset / 8, spec->width / 8);
	if (spec->width > 32)
		return !memcmp(pattern->record + spec->offset / 8, record + spec->offset / 8,
			       spec->width / 8);

	uint32_t wanted = quantity(layout, pattern->record, field);
	uint32_t value = quantity(layout, record, field);

	switch (spec->kind) {
	case SA_FIELD_EXACT:
		return value == wanted;
	case SA_FIELD_BITS:
		return (pattern->accepts_more_bits ? value & wanted : value) == wanted;
	case SA_FIELD_FLAG:
		return value || !wanted;
	case SA_FIELD_PKEY:
		return pkeys_are_one_partition(value, wanted);
	default:
		return selector_accepts(selector_of(pattern, field), wanted, value);
	}
}

int pattern_mismatch(const struct pattern *pattern, const uint8_t *record)
{
	BITSET_FOREACH (field, &pattern->mask, pattern->layout->field_count)
		if (!field_matches(pattern, record, field))
			return field;
	return NO_FIELD;
}

uint32_t pattern_limit(const struct pattern *pattern, unsigned field, uint32_t best)
{
	unsigned selector = selector_of(pattern, field);

	if (selector != UMAD_SA_SELECTOR_LESS_THAN && selector != UMAD_SA_SELECTOR_EXACTLY)
		return best;

	uint32_t wanted = quantity(pattern->layout, pattern->record, field);

	return MIN(best, selector == UMAD_SA_SELECTOR_LESS_THAN && wanted ? wanted - 1 : wanted);
}

void pattern_copy_hints(const struct pattern *pattern, uint8_t *record)
{
	BITSET_FOREACH (field, &pattern->mask, pattern->layout->field_count)
		if (pattern->layout->fields[field].kind == SA_FIELD_HINT)
			sa_field_put(pattern->layout, record, field,
				     sa_field_get(pattern->layout, pattern->record, field));
}

struct phrase rate_phrase(uint32_t rate_mbps)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s Gb/s",
		 option_word_of(option_rates, rate_from_code(rate_to_code(rate_mbps))));
	return phrase;
}

static struct phrase describe(const struct sa_layout *layout, const uint8_t *record, unsigned field,
			      const char *relation)
{
	const struct sa_field *spec = &layout->fields[field];
	uint32_t value = quantity(layout, record, field);
	struct phrase phrase;

	if ((spec->kind == SA_FIELD_MTU || spec->kind == SA_FIELD_RATE) && !value)
		snprintf(phrase.text, sizeof(phrase.text), "%s code %u", spec->name,
			 sa_field_get(layout, record, field));
	else if (spec->kind == SA_FIELD_RATE)
		snprintf(phrase.text, sizeof(phrase.text), "%s %s%.16s", spec->name, relation,
			 rate_phrase(value).text);
	else
		snprintf(phrase.text, sizeof(phrase.text),
			 spec->width >= 16 ? "%s %s%#x" : "%s %s%u", spec->name, relation, value);
	return phrase;
}

struct phrase field_phrase(const struct sa_layout *layout, const uint8_t *record, unsigned field)
{
	return describe(layout, record, field, "");
}

struct phrase pattern_phrase(const struct pattern *pattern, unsigned field)
{
	static const char *const relations[] = { "above ", "below ", "", "" };

	return describe(
		pattern->layout, pattern->record, field,
		has_selector(pattern->layout, field) ? relations[selector_of(pattern, field)] : "");
}
