#include "fabric/topology/device_caps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t"

static const struct {
	const char *name;
	uint32_t least, most;
	bool is_mask;
} specs[DEVICE_CAP_COUNT] = {
	[DEVICE_CAP_MASK] = { "capabilities", 0, UINT32_MAX, true },
	[DEVICE_CAP_MASK2] = { "capabilities2", 0, UINT16_MAX, true },
	[DEVICE_CAP_PKEYS] = { "pkeys", 1, UINT16_MAX, false },
	[DEVICE_CAP_GUIDS] = { "guids", 1, UINT8_MAX, false },
	[DEVICE_CAP_MTU] = { "mtu", 256, 4096, false },
	[DEVICE_CAP_VLS] = { "vls", 1, 15, false },
	[DEVICE_CAP_ARBITRATION] = { "arbitration", 1, 64, false },
	[DEVICE_CAP_WIDTHS] = { "widths", 1, 0x1f, true },
	[DEVICE_CAP_SPEED] = { "speed", SPEED_SDR, SPEED_COUNT - 1, false },
	[DEVICE_CAP_LIDS] = { "lids", 0, MAX_UNICAST_LID + 1, false },
	[DEVICE_CAP_MLIDS] = { "mlids", 0, FABRIC_MAX_MLIDS, false },
	[DEVICE_CAP_ENFORCED_PKEYS] = { "enforced_pkeys", 0, UINT16_MAX, false },
	[DEVICE_CAP_OPTIMIZED_SL2VL] = { "optimized_sl2vl", 0, 1, false },
};

static bool is_in_range(enum device_cap cap, uint64_t value)
{
	return value >= specs[cap].least && value <= specs[cap].most;
}

void device_caps_set(struct device_caps *caps, enum device_cap cap, uint32_t value)
{
	if (!is_in_range(cap, value))
		return;
	caps->known |= 1u << cap;
	caps->values[cap] = value;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

/* Returns UINT64_MAX if the text is not a valid value. */
static uint64_t parse_value(enum device_cap cap, const char *text, size_t length)
{
	char *end;
	uint64_t number = strtoull(text, &end, 0);

	if (cap != DEVICE_CAP_SPEED)
		return length && end == text + length ? number : UINT64_MAX;
	for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		if (is_word(text, length, link_speed_name(speed)))
			return speed;
	return UINT64_MAX;
}

int device_caps_parse(const char *text, struct device_caps *caps, struct error *err)
{
	for (text += strspn(text, SPACES); *text; text += strspn(text, SPACES)) {
		size_t length = strcspn(text, SPACES), name = strcspn(text, SPACES "=");

		for (enum device_cap cap = 0; cap < DEVICE_CAP_COUNT; cap++) {
			if (name == length || !is_word(text, name, specs[cap].name))
				continue;

			uint64_t value = parse_value(cap, text + name + 1, length - name - 1);

			if (!is_in_range(cap, value))
				return error_set(err, -EINVAL,
						 "the value of %s= is wrong or cut off",
						 specs[cap].name);
			device_caps_set(caps, cap, value);
		}
		text += length;
	}
	return 0;
}

void device_caps_write(const struct device_caps *caps, FILE *file)
{
	if (!caps->known)
		return;
	fputs("# " DEVICE_CAPS_MARK, file);
	for (enum device_cap cap = 0; cap < DEVICE_CAP_COUNT; cap++) {
		uint32_t value = caps->values[cap];

		if (!(caps->known >> cap & 1))
			continue;
		fprintf(file, " %s=", specs[cap].name);
		if (cap == DEVICE_CAP_SPEED)
			fputs(link_speed_name(value), file);
		else
			fprintf(file, specs[cap].is_mask ? "0x%x" : "%u", value);
	}
	fputc('\n', file);
}
