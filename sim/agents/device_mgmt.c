#include "sim/agents/device_mgmt.h"

#include <inttypes.h>
#include <stdio.h>

enum { IO_UNIT_INFO = 0x10, CONTROLLER_PROFILE = 0x11, SERVICE_ENTRIES = 0x12 };
enum { DM_DATA_SIZE = 192, SERVICE_NAME_SIZE = 40, RESPONSE_TIME = 20, THE_SLOT = 1 };
enum { SRP_IO_CLASS = 0x0100, SRP_IO_SUBCLASS = 0x609e, SRP_PROTOCOL = 0x0108 };

static void write_unit(uint8_t *info)
{
	put16(info, 1); /* ChangeID */
	info[2] = THE_SLOT; /* MaxControllers */
	memset(info + 4, 0xff, 128); /* ControllerList: 15 for no slot, 1 for a controller. */
	info[4] = 0x1f;
}

/* IOControllerProfile, as laid out in ib_ioc_profile_t of OpenSM's ib_types.h. */
static void write_profile(const struct node *node, uint8_t *profile)
{
	static const char name[] = "weftsim SRP target";

	put64(profile, node->guid);
	put32(profile + 8, node->vendor_id << 8);
	put32(profile + 12, node->device_id);
	put32(profile + 20, node->vendor_id << 8);
	put16(profile + 28, SRP_IO_CLASS);
	put16(profile + 30, SRP_IO_SUBCLASS);
	put16(profile + 32, SRP_PROTOCOL);
	put16(profile + 34, 1); /* Protocol version */
	put16(profile + 40, 128); /* Send queue depth */
	profile[43] = 4; /* RDMA read depth */
	put32(profile + 44, 4096); /* Send size */
	put32(profile + 48, 1 << 16); /* RDMA size */
	/* ControllerOperationsMask: Sends both ways, and RDMA by the controller. */
	profile[52] = 0x2b;
	profile[54] = 1; /* Service entries */
	memcpy(profile + 64, name, sizeof(name));
}

void sim_device_mgmt_serve(struct sim_request *request)
{
	const struct node *node = fabric_node_of(request->sim->fabric, request->port);
	uint8_t *data = memset(request->data, 0, DM_DATA_SIZE);

	switch (request->is_set ? 0 : request->attribute) {
	case UMAD_ATTR_CLASS_PORT_INFO:
		data[0] = data[1] = 1; /* Base and class version. */
		put32(data + 4, RESPONSE_TIME);
		break;
	case IO_UNIT_INFO:
		write_unit(data);
		break;
	case CONTROLLER_PROFILE:
		if (request->modifier == THE_SLOT)
			write_profile(node, data);
		else
			sim_refuse_value(request, "no such controller");
		break;
	case SERVICE_ENTRIES: /* The modifier holds the slot, the last entry and the first. */
		if (request->modifier != THE_SLOT << 16) {
			sim_refuse_value(request, "no such service entry");
			break;
		}
		snprintf((char *)data, SERVICE_NAME_SIZE, "SRP.T10:%016" PRIx64, node->guid);
		put64(data + SERVICE_NAME_SIZE, node->guid);
		break;
	default:
		sim_refuse(request, UMAD_STATUS_ATTR_NOT_SUPPORTED,
			   "the device management agent has no such attribute");
	}
}
