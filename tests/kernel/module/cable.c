// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Loads and unloads the module, and provides /dev/simhca, through which the relay passes frames. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "control.h"
#include "simhca.h"

/* rdma-core's udev rules load ib_umad and IPoIB only if they know the parent device's driver. */
#define PARENT_NAME "mlx5_core"

static struct platform_driver parent_driver = { .driver.name = PARENT_NAME };

struct cable {
	struct hca *hca;
	struct mutex parent_lock;
	struct platform_device *parent; /* NULL unless the adapter is registered. */
	struct mutex write_lock;
	struct {
		struct raw_header header;
		u8 body[RAW_MAX_BODY];
	} frame;
};

static int plug(struct cable *cable)
{
	if (cable->parent)
		return -EBUSY;

	struct platform_device *parent =
		platform_device_register_simple(PARENT_NAME, PLATFORM_DEVID_AUTO, NULL, 0);

	if (IS_ERR(parent))
		return PTR_ERR(parent);

	int rc = hca_register(cable->hca, &parent->dev);

	if (rc)
		platform_device_unregister(parent);
	else
		cable->parent = parent;
	return rc;
}

static int unplug(struct cable *cable)
{
	if (!cable->parent)
		return -ENODEV;
	hca_unregister(cable->hca);
	platform_device_unregister(cable->parent);
	cable->parent = NULL;
	return 0;
}

static long cable_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct cable *cable = file->private_data;

	if (command != SIMHCA_REGISTER && command != SIMHCA_UNREGISTER)
		return -ENOTTY;
	mutex_lock(&cable->parent_lock);

	int rc = command == SIMHCA_REGISTER ? plug(cable) : unplug(cable);

	mutex_unlock(&cable->parent_lock);
	return rc;
}

static ssize_t cable_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct cable *cable = file->private_data;
	const struct raw_header *header = &cable->frame.header;
	int rc;

	if (size < sizeof(*header) || size > sizeof(cable->frame))
		return -EINVAL;
	mutex_lock(&cable->write_lock);
	if (copy_from_user(&cable->frame, from, size))
		rc = -EFAULT;
	else if (size != sizeof(*header) + header->size)
		rc = -EINVAL;
	else
		rc = hca_take(cable->hca, header, cable->frame.body);
	mutex_unlock(&cable->write_lock);
	return rc ? rc : (ssize_t)size;
}

static ssize_t cable_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	struct hca *hca = ((struct cable *)file->private_data)->hca;
	struct sk_buff *frame;
	size_t used = 0;

	if (wait_event_interruptible(hca->readable, !skb_queue_empty_lockless(&hca->outbox)))
		return -ERESTARTSYS;
	while ((frame = skb_dequeue(&hca->outbox))) {
		if (used + frame->len > size || copy_to_user(to + used, frame->data, frame->len)) {
			skb_queue_head(&hca->outbox, frame);
			break;
		}
		used += frame->len;
		consume_skb(frame);
	}
	return used ? (ssize_t)used : -EINVAL;
}

static int cable_open(struct inode *inode, struct file *file)
{
	struct cable *cable = kvzalloc(sizeof(*cable), GFP_KERNEL);

	if (!cable)
		return -ENOMEM;
	cable->hca = hca_create();
	if (!cable->hca) {
		kvfree(cable);
		return -ENOMEM;
	}
	mutex_init(&cable->parent_lock);
	mutex_init(&cable->write_lock);
	file->private_data = cable;
	return stream_open(inode, file);
}

static int cable_release(struct inode *inode, struct file *file)
{
	struct cable *cable = file->private_data;

	hca_close(cable->hca);
	unplug(cable);
	hca_destroy(cable->hca);
	kvfree(cable);
	return 0;
}

static const struct file_operations cable_operations = {
	.owner = THIS_MODULE,
	.open = cable_open,
	.release = cable_release,
	.read = cable_read,
	.write = cable_write,
	.unlocked_ioctl = cable_ioctl,
};

static struct miscdevice cable_device = { MISC_DYNAMIC_MINOR, SIMHCA_NAME, &cable_operations };

static int __init load(void)
{
	int rc = platform_driver_register(&parent_driver);

	if (rc)
		return rc;
	rc = misc_register(&cable_device);
	if (rc)
		platform_driver_unregister(&parent_driver);
	return rc;
}

static void __exit unload(void)
{
	misc_deregister(&cable_device);
	platform_driver_unregister(&parent_driver);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("An InfiniBand adapter that is cabled to weftsim");
MODULE_LICENSE("Dual BSD/GPL");
