# shellcheck shell=bash
# Sourced by the scripts that unpack Debian packages without installing them. apt uses the host's
# package sources, but keeps its lists and its cache in the current directory. So no privileges are
# needed, and it does not matter whether the host's own lists are missing or stale.

apt_get() {
	apt-get -q -c apt.conf "$@"
}

# update_lists STATUS, where STATUS is the file in which dpkg lists what counts as installed.
update_lists() {
	mkdir -p apt/lists/partial apt/archives/partial
	cat >apt.conf <<-EOF
		Dir::State "$PWD/apt";
		Dir::State::status "$1";
		Dir::Cache "$PWD/apt";
		Dir::Cache::pkgcache "pkgcache.bin";
		Dir::Log "$PWD/apt";
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Retries "5";
		Acquire::Languages "none";
		#clear APT::Update;
	EOF
	# The update also fails if a source that has none of our packages is out of reach, so go on.
	apt_get update >apt/update.log 2>&1 || cat apt/update.log
}

# Prints NAME=VERSION for each package that installing the named packages would bring in.
resolve() {
	apt_get --simulate install "$@" |
		sed -n 's/^Inst \([^ ]*\) \(\[[^]]*\] \)\?(\([^ ]*\) .*/\1=\3/p' | sort
}

# unpack DIRECTORY unpacks the packages named in DIRECTORY.list, and keeps them in DIRECTORY.debs.
# dpkg -x runs none of a package's scripts, so no service is started.
unpack() {
	local packages

	mapfile -t packages <"$1.list"
	mkdir "$1" "$1.debs"
	(cd "$1.debs" && apt-get -qq -c ../apt.conf download "${packages[@]}")
	find "$1.debs" -name '*.deb' -print0 | xargs -0 -I{} dpkg -x {} "$1"
}
