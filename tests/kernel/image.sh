#!/bin/bash
# image.sh DEBIAN PACKAGE DIRECTORY makes the guest's kernel, initramfs and disk in DIRECTORY, from
# what fetch.sh has unpacked in DEBIAN. weft's PACKAGE is copied to the disk, and is also unpacked
# in DIRECTORY/weft, so that the host can run weftsim.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(realpath "$(dirname "$0")") debian=$(realpath "$1") package=$(realpath "$2")
top=$(realpath "$here/../..")
release=$(ls "$debian/kernel/lib/modules")
rm -rf "$3"
mkdir -p "$3"
cd "$3"

# The simhca module is loaded only in the guest, where the test runs depmod after the first boot.
cp -r "$here/module" .
chmod -R u+w module
env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS \
	make -s -C "$debian/kernel/usr/src/linux-headers-$release" M="$PWD/module" \
	WEFT_SOURCE="$top" CONFIG_DEBUG_INFO_BTF_MODULES= modules

cp -al "$debian/root" .
install -D -m 644 -t "root/lib/modules/$release/extra" module/simhca.ko
install -D -t root/usr/local/bin "$here"/guest/{commands,writable}
cc -O2 -Wall -Werror -pthread -I"$top" -o root/usr/local/bin/relay "$here/guest/relay.c" -lsystemd
install -D -m 644 "$package" root/root/weft.deb
echo guest >root/etc/hostname
# Without a machine ID, systemd would assume a first boot, and enable every unit.
echo 00000000000000000000000000000001 >root/etc/machine-id

units=root/etc/systemd/system
install -D -m 644 -t $units "$here"/guest/*.service
mkdir -p $units/multi-user.target.wants
ln -s ../commands.service $units/multi-user.target.wants
# These units are masked, because they are slow under emulation and no test needs them.
for unit in getty.target ldconfig.service systemd-{hwdb,journal-catalog}-update.service; do
	ln -s /dev/null "$units/$unit"
done
# fakeroot makes the files on the disk belong to root, whoever runs this script.
fakeroot mke2fs -q -t ext4 -d root disk 500M >/dev/null

mkdir -p initramfs/{bin,dev,root}
cp "$debian/kernel/bin/busybox" initramfs/bin
cp "$here/guest/init" initramfs
cp -r "$debian/boot-modules" initramfs/modules
(cd initramfs && find . | bin/busybox cpio -o -H newc 2>/dev/null) >initrd
ln "$debian/vmlinux" .

dpkg -x "$package" weft
rm -rf initramfs module root
