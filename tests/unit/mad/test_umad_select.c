#include "tests/unit/unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "mad/umad/umad_select.h"
#include "tests/unit/mad/fake_umad.h"

#define HOST_HAS(...) (fake_umad = (struct fake_umad){ .ports = { __VA_ARGS__ } })

/* "SMI GSI", or why there is no port. */
static const char *choose(const char *name, uint64_t guid)
{
	static struct error result;
	struct port_choice choice;
	int rc = port_select(&(struct port_wish){ name, guid }, &choice, &result);

	if (rc == 0)
		error_format(&result, "%s:%d %s:%d", choice.smi.device, choice.smi.number,
			     choice.gsi.device, choice.gsi.number);
	else
		assert_int_equal(rc, -ENODEV);
	return result.text;
}

static void takes_the_first_infiniband_link_in_natural_order(void **state)
{
	HOST_HAS({ "mlx5_0", 1, 0xa, .link = true, .ethernet = true },
		 { "mlx5_1", 1, 0xb, .link = true, .sm_disabled = true },
		 { "mlx5_2", 1, 0xc, .link = false }, { "mlx5_2", 2, 0xd, .link = true },
		 { "mlx5_10", 1, 0xe, .link = true });
	assert_string_equal(choose("", 0), "mlx5_2:2 mlx5_2:2");
	assert_string_equal(choose("mlx5_2", 0), "mlx5_2:2 mlx5_2:2");
	assert_string_equal(choose("mlx5_10", 0), "mlx5_10:1 mlx5_10:1");
	assert_string_equal(choose("mlx5_0", 0),
			    "no usable port mlx5_0: mlx5_0:1 is not InfiniBand");
	assert_contains(choose("mlx5_1:1", 0), "mlx5_1:1 does not allow a subnet manager");
}

static void an_exact_port_needs_no_link(void **state)
{
	HOST_HAS({ "mlx4_0", 1, 0xa, .link = false }, { "mlx4_0", 2, 0xb, .link = false });
	assert_string_equal(choose("", 0),
			    "no usable port: mlx4_0:1 has no link, mlx4_0:2 has no link");
	assert_string_equal(choose("mlx4_0:2", 0), "mlx4_0:2 mlx4_0:2");
	assert_string_equal(choose("", 0xb), "mlx4_0:2 mlx4_0:2");
	assert_contains(choose("mlx4_0:1", 0xb), "no port mlx4_0:1 with GUID 0x000000000000000b");
	assert_contains(choose("mlx4_0:3", 0), "mlx4_0:2 is 0x000000000000000b");
}

static void a_switch_offers_port_zero(void **state)
{
	HOST_HAS({ "switch0", 0, 0xa, .link = false });
	assert_string_equal(choose("", 0), "switch0:0 switch0:0");
	assert_string_equal(choose("switch0:0", 0), "switch0:0 switch0:0");
}

static void either_half_of_a_multi_plane_adapter_selects_both(void **state)
{
	HOST_HAS({ "mlx5_0", 1, 0xa, .link = true, .sm_disabled = true },
		 { "smi0", 1, 0xa, .link = true }, { "smi0", 2, 0xa, .link = true });
	assert_string_equal(choose("", 0), "smi0:1 mlx5_0:1");
	assert_string_equal(choose("", 0xa), "smi0:1 mlx5_0:1");
	assert_string_equal(choose("mlx5_0:1", 0), "smi0:1 mlx5_0:1");
	assert_string_equal(choose("smi0:2", 0), "smi0:2 mlx5_0:1");
}

static void several_planes_are_not_supported(void **state)
{
	struct port_choice choice;
	struct error err;

	HOST_HAS({ "mlx5_0", 1, 0xa, .link = true, .sm_disabled = true });
	assert_contains(choose("", 0), "type SMI");
	fake_umad.ports[1] = (struct fake_port){ "smi0", 1, 0xa, .link = true };
	assert_int_equal(port_select(&(struct port_wish){ "", 0 }, &choice, &err), 0);
	assert_int_equal(port_check_planes(&choice, &err), 0);
	fake_umad.ports[2] = (struct fake_port){ "smi0", 2, 0xa, .link = true };
	assert_int_equal(port_select(&(struct port_wish){ "", 0 }, &choice, &err), 0);
	assert_int_equal(port_check_planes(&choice, &err), -ENODEV);
	assert_contains(err.text, "mlx5_0:1 is a multi-plane adapter with 2 planes");
}

static void the_search_for_orphans_reads_few_files(void **state)
{
	size_t count;

	HOST_HAS({ "mlx5_0", 1, 0xa, .link = true, .ethernet = true },
		 { "mlx5_1", 1, 0xb, .link = true }, { "mlx5_2", 1, 0xc, .link = false });

	struct unmanaged_port *unmanaged = port_list_unmanaged(&count);

	assert_int_equal(count, 1);
	assert_int_equal(unmanaged[0].guid, 0xb);
	assert_int_equal(fake_umad.sysfs_reads, 2 + 5 + 4);
	free(unmanaged);
}

static void says_when_there_is_nothing(void **state)
{
	HOST_HAS({ 0 });
	assert_string_equal(choose("", 0), "this host has no InfiniBand device");
	HOST_HAS({ "mlx5_0", 1, 0, .link = true });
	assert_contains(choose("", 0), "mlx5_0:1 has no GUID");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(takes_the_first_infiniband_link_in_natural_order),
		cmocka_unit_test(an_exact_port_needs_no_link),
		cmocka_unit_test(a_switch_offers_port_zero),
		cmocka_unit_test(either_half_of_a_multi_plane_adapter_selects_both),
		cmocka_unit_test(several_planes_are_not_supported),
		cmocka_unit_test(the_search_for_orphans_reads_few_files),
		cmocka_unit_test(says_when_there_is_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
