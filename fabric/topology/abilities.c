#include "fabric/topology/abilities.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t"

static const struct {
	const char *name;
	uint32_t least, most;
	bool is_mask;
} specs[ABILITY_COUNT] = {
	[ABILITY_CAPABILITIES] = { "capabilities", 0, UINT32_MAX, true },
	[ABILITY_CAPABILITIES2] = { "capabilities2", 0, UINT16_MAX, true },
	[ABILITY_PKEYS] = { "pkeys", 1, UINT16_MAX, false },
	[ABILITY_GUIDS] = { "guids", 1, UINT8_MAX, false },
	[ABILITY_MTU] = { "mtu", 256, 4096, false },
	[ABILITY_VLS] = { "vls", 1, 15, false },
	[ABILITY_ARBITRATION] = { "arbitration", 1, 64, false },
	[ABILITY_WIDTHS] = { "widths", 1, 0x1f, true },
	[ABILITY_SPEED] = { "speed", SPEED_SDR, SPEED_COUNT - 1, false },
	[ABILITY_LIDS] = { "lids", 0, MAX_UNICAST_LID + 1, false },
	[ABILITY_MLIDS] = { "mlids", 0, FABRIC_MAX_MLIDS, false },
	[ABILITY_ENFORCED_PKEYS] = { "enforced_pkeys", 0, UINT16_MAX, false },
	[ABILITY_OPTIMIZED_SL2VL] = { "optimized_sl2vl", 0, 1, false },
};

static bool is_in_range(enum ability ability, uint64_t value)
{
	return value >= specs[ability].least && value <= specs[ability].most;
}

void abilities_set(struct abilities *abilities, enum ability ability, uint32_t value)
{
	if (!is_in_range(ability, value))
		return;
	abilities->known |= 1u << ability;
	abilities->values[ability] = value;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

/* Returns UINT64_MAX if the text is not a valid value. */
static uint64_t parse_value(enum ability ability, const char *text, size_t length)
{
	char *end;
	uint64_t number = strtoull(text, &end, 0);

	if (ability != ABILITY_SPEED)
		return length && end == text + length ? number : UINT64_MAX;
	for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		if (is_word(text, length, link_speed_name(speed)))
			return speed;
	return UINT64_MAX;
}

int abilities_parse(const char *text, struct abilities *abilities, struct error *err)
{
	for (text += strspn(text, SPACES); *text; text += strspn(text, SPACES)) {
		size_t length = strcspn(text, SPACES), name = strcspn(text, SPACES "=");

		for (enum ability ability = 0; ability < ABILITY_COUNT; ability++) {
			if (name == length || !is_word(text, name, specs[ability].name))
				continue;

			uint64_t value = parse_value(ability, text + name + 1, length - name - 1);

			if (!is_in_range(ability, value))
				return error_set(err, -EINVAL,
						 "the value of %s= is wrong or cut off",
						 specs[ability].name);
			abilities_set(abilities, ability, value);
		}
		text += length;
	}
	return 0;
}

void abilities_write(const struct abilities *abilities, FILE *file)
{
	if (!abilities->known)
		return;
	fputs("# " ABILITIES_MARK, file);
	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++) {
		uint32_t value = abilities->values[ability];

		if (!(abilities->known >> ability & 1))
			continue;
		fprintf(file, " %s=", specs[ability].name);
		if (ability == ABILITY_SPEED)
			fputs(link_speed_name(value), file);
		else
			fprintf(file, specs[ability].is_mask ? "0x%x" : "%u", value);
	}
	fputc('\n', file);
}
