#!/bin/bash
# fetch.sh DIRECTORY unpacks Debian's current kernel into DIRECTORY/kernel, and the guest's root
# file system into DIRECTORY/root. No package is installed and no maintainer script runs, so no
# privileges are needed, and OpenSM does not start.
set -euo pipefail
script=$(realpath "$0")
# shellcheck source=tests/private-apt.sh
. "${script%/*}/../private-apt.sh"
mkdir -p "$1"
cd "$1"

root_packages=(base-files base-passwd bash coreutils dash diffutils dpkg findutils grep
	infiniband-diags init-system-helpers iproute2 iputils-ping kmod libc-bin mount opensm
	perl-base rdma-core sed systemd systemd-sysv tar udev util-linux
	libevent-2.1-7 libevent-core-2.1-7 libevent-extra-2.1-7 libgomp1 libjansson4 libsqlite3-0
	libyaml-0-2)
# The initramfs loads boot_modules to mount the root file system, which holds the other modules.
boot_modules=(virtio_pci virtio_blk virtio_console virtio_rng crc32c_generic ext4)
modules=(autofs4 configfs ib_ipoib ib_srp ib_srpt ib_umad rdma_ucm sd_mod)

# Does what the guest needs of the maintainer scripts' work: merged /usr, users and dpkg's database.
configure_root() {
	local directory package name

	for directory in bin sbin lib lib64; do
		mkdir -p "root/usr/$directory"
		cp -al "root/$directory/." "root/usr/$directory"
		rm -r "root/${directory:?}"
		ln -s "usr/$directory" "root/$directory"
	done
	cp root/usr/share/base-passwd/passwd.master root/etc/passwd
	cp root/usr/share/base-passwd/group.master root/etc/group
	ln -s ../run root/var/run.new && rm -rf root/var/run && mv root/var/run.new root/var/run
	mkdir -p root/var/lib/dpkg/info
	echo 1 >root/var/lib/dpkg/info/format
	for package in root.debs/*.deb; do
		# shellcheck disable=SC2016
		name=$(dpkg-deb --show --showformat '${binary:Package}' "$package")
		: >"root/var/lib/dpkg/info/$name.list"
		dpkg-deb --field "$package"
		printf 'Status: install ok installed\n\n'
	done >root/var/lib/dpkg/status
	rm -r root/usr/share/{doc,locale,man}
}

# kmod TOOL ARGUMENT... runs the guest's modprobe or depmod, as the host may not have kmod.
kmod() {
	local libraries=root/usr/lib/x86_64-linux-gnu

	"$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" --argv0 "$1" \
		root/usr/bin/kmod "${@:2}"
}

# Prints the files of the named modules and of their dependencies, in the order of loading.
module_files() {
	kmod modprobe -C /dev/null -d "$PWD/kernel" -S "$release" --show-depends -a "$@" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
}

pick_modules() {
	local release file number=10

	release=$(ls kernel/lib/modules)
	kmod depmod -b kernel "$release"
	for file in $(module_files "${modules[@]}" | sed "s|^$PWD/kernel/||") \
		"lib/modules/$release"/modules.{order,builtin,builtin.modinfo}; do
		install -D -m 644 "kernel/$file" "root/$file"
	done
	kmod depmod -b root "$release"
	mkdir boot-modules
	# crc32c-intel needs SSE 4.2, which QEMU's default processor lacks.
	for file in $(module_files "${boot_modules[@]}" | grep -v crc32c-intel); do
		cp "$file" "boot-modules/$((number++))-${file##*/}"
	done
	rm -r "kernel/lib/modules/$release/kernel"
	# The headers expect to be in /usr/src.
	sed -i "s|/usr/src|$PWD/kernel&|" "kernel/usr/src/linux-headers-$release/Makefile"
}

# Under emulation, the kernel would be slow to decompress itself. QEMU boots a vmlinux through PVH.
decompress_kernel() {
	local image=(kernel/boot/vmlinuz-*) offset

	offset=$(LC_ALL=C grep -aobPm 1 '\xfd7zXZ(?=\0\0)' "${image[0]}" | cut -d : -f 1)
	xz --decompress --single-stream <(tail -c "+$((offset + 1))" "${image[0]}") --stdout >vmlinux
}

if [[ $(dpkg --print-architecture 2>/dev/null) != amd64 ]]; then
	echo "$0: the guest is made of the host's packages, so that must be Debian on amd64" >&2
	exit 1
fi
: >no-packages
update_lists "$PWD/no-packages"
resolve "${root_packages[@]}" >root.list
resolve linux-image-amd64 linux-headers-amd64 busybox-static |
	grep -E '^(linux-(image|headers|kbuild)-[0-9]|busybox-static=)' >kernel.list
if ! cat "$script" root.list kernel.list | cmp -s - unpacked; then
	rm -rf unpacked boot-modules {root,kernel}{,.debs}
	unpack root
	unpack kernel
	configure_root
	pick_modules
	decompress_kernel
	rm -r {root,kernel}.debs
	cat "$script" root.list kernel.list >unpacked
fi
