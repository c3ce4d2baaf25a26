/* Which settings make the sweep write to ports again, after a reload and after a restart. */
#include "tests/unit/unit.h"

#include "config/options.h"
#include "sweep/program/port_settings.h"

/* The keys of the numeric options whose change is noticed, each followed by a space. */
static void list_noticed(char *keys, size_t size)
{
	static struct config before, after;
	static struct survey old = { .config = &before }, new = { .config = &after };

	OPTIONS_FOREACH (option) {
		if (option->kind != OPTION_NUMBER && option->kind != OPTION_CHOICE) {
			assert_false(option->reaches_ports);
			continue;
		}
		after = before;
		*(uint32_t *)((char *)&after + option->offset) = 1;

		bool is_equal = port_settings_equal(&before, &after);

		assert_int_equal(is_equal,
				 port_settings_digest(&old) == port_settings_digest(&new));
		if (!is_equal)
			snprintf(keys + strlen(keys), size - strlen(keys), "%s ", option->key);
	}
}

static void only_settings_that_devices_hold_are_noticed(void **state)
{
	char keys[1024] = "";

	list_noticed(keys, sizeof(keys));
	assert_string_equal(keys, "link_speeds link_widths subnet_timeout switch_lifetime "
				  "head_of_queue_lifetime leaf_head_of_queue_lifetime "
				  "m_key_protection m_key_lease_s ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_settings_that_devices_hold_are_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
