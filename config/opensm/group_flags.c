#include "config/opensm/group_flags.h"

#include <errno.h>
#include <string.h>

#include "config/number.h"
#include "config/options.h"
#include "config/partition.h"
#include "config/qos.h"
#include "config/quote.h"

enum flag { RATE, MTU, SL, SCOPE, QKEY, TRAFFIC_CLASS, FLOW_LABEL, FLAGS };

static const struct {
	const char *name;
	uint32_t min, max;
} specs[FLAGS] = {
	[RATE] = { "rate", RATE_CODE_MIN, RATE_CODE_MAX },
	[MTU] = { "mtu", 1, 5 },
	[SL] = { "sl", 0, QOS_SLS - 1 },
	[SCOPE] = { "scope", 1, GROUP_SCOPE_MAX },
	[QKEY] = { "Q_Key", 0, UINT32_MAX },
	[TRAFFIC_CLASS] = { "TClass", 0, UINT8_MAX },
	[FLOW_LABEL] = { "FlowLabel", 0, GROUP_FLOW_LABEL_MAX },
};

static void set_flag(struct group_flags *flags, enum flag flag, uint32_t number)
{
	switch (flag) {
	case RATE:
		flags->group.rate_mbps = option_value_of_code(option_rates, number);
		break;
	case MTU:
		flags->group.mtu = option_value_of_code(option_mtus, number);
		break;
	case SL:
		flags->group.sl = number;
		flags->has_sl = true;
		break;
	case SCOPE:
		flags->scopes |= 1U << number;
		break;
	case QKEY:
		flags->group.qkey = number;
		break;
	case TRAFFIC_CLASS:
		flags->group.traffic_class = number;
		break;
	default:
		flags->group.flow_label = number;
	}
}

int group_flags_parse(struct group_flags *flags, const char *name, const char *value,
		      struct error *err)
{
	enum flag flag = RATE;
	uint32_t number;

	while (flag < FLAGS && strcasecmp(specs[flag].name, name) != 0)
		flag++;
	if (flag == FLAGS)
		return error_set(err, -ENOENT,
				 "unknown flag %s; expected rate, mtu, sl, scope, Q_Key, TClass, "
				 "FlowLabel",
				 quote(name).text);
	if (number_read_within(value ?: "", specs[flag].min, specs[flag].max, &number, err) < 0)
		return error_set(err, -EINVAL, "%s cannot be %s; expected %s%s", specs[flag].name,
				 quote(value ?: "").text,
				 flag == RATE || flag == MTU ? "an InfiniBand code: " : "",
				 err->text);
	set_flag(flags, flag, number);
	return 0;
}
