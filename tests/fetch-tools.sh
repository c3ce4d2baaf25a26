#!/bin/bash
# fetch-tools.sh DIRECTORY puts Debian's opensm, ibdmchk, promtool, and slurmctld with its clients
# into DIRECTORY/bin, and the libraries that they need and this machine lacks into DIRECTORY/lib.
#
# The packages are unpacked and never installed: installing opensm starts a subnet manager on every
# port of the host, and installing prometheus or slurmctld starts a server.
set -euo pipefail
script=$(realpath "$0")
# shellcheck source=tests/private-apt.sh
. "${script%/*}/private-apt.sh"

packages=(ibutils opensm prometheus slurm-client slurm-wlm-basic-plugins slurmctld)
programs=(usr/bin/ibdmchk usr/sbin/opensm usr/bin/promtool usr/sbin/slurmctld
	usr/bin/{salloc,scancel,scontrol,squeue})

die() {
	echo "fetch-tools.sh: $*" >&2
	exit 1
}

# Prints what keeps any of the programs from starting.
missing() {
	local program

	for program in "${programs[@]##*/}"; do
		if [[ -x bin/$program ]]; then
			LD_LIBRARY_PATH=$PWD/lib:$PWD/lib/slurm-wlm ldd "bin/$program" 2>&1 |
				grep 'not found' || true
		else
			echo "bin/$program"
		fi
	done
}

# Of the dependencies, only shared libraries matter. libjs-* is for the pages of Prometheus.
list_packages() {
	printf '%s\n' "${packages[@]}"
	resolve "${packages[@]}" | awk '/^lib/ && !/^libjs-/'
}

fetch() (
	cd work
	update_lists /var/lib/dpkg/status
	list_packages >root.list
	unpack root
	# Installing the package would make this name.
	mv root/usr/sbin/slurmctld{-wlm,}
	mv root/usr/lib/*/slurm-wlm ../lib
	mv "${programs[@]/#/root/}" ../bin
	find root -name 'lib*.so.*' -exec cp -P -t ../lib {} +
)

(($# == 1)) || die "usage: fetch-tools.sh DIRECTORY"
command -v apt-get >/dev/null || die "this takes Debian's apt-get"
mkdir -p "$1"
cd "$1"
if cmp -s "$script" fetched-by && [[ -z $(missing) ]]; then
	exit 0
fi
# The directory is emptied below, so it must not be one that holds anything else.
[[ -e fetched-by || -z $(ls -A) ]] || die "$1 is not empty, and was not made by this script"
: >fetched-by
rm -rf bin lib work
mkdir bin lib work
echo "Unpacking ${packages[*]} into $1"
fetch
rm -r work
[[ -z $(missing) ]] || die "the unpacked programs cannot start: $(missing)"
cp "$script" fetched-by
