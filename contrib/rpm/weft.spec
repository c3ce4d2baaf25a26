# For Fedora and RHEL 9 or later: rpmbuild -tb weft-VERSION.tar.gz

# weftsim's preload library is private, so the package must not advertise it.
%global __provides_exclude_from ^%{_prefix}/lib/weft/

Name:           weft
Version:        0.1.0
Release:        1%{?dist}
Summary:        InfiniBand subnet manager and subnet administrator
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  glibc-devel >= 2.34
BuildRequires:  jansson-devel >= 2.14
BuildRequires:  libevent-devel >= 2.1.9
BuildRequires:  libsmartcols-devel
BuildRequires:  libyaml-devel
BuildRequires:  make
BuildRequires:  pkgconfig
BuildRequires:  rdma-core-devel
BuildRequires:  sqlite-devel
BuildRequires:  systemd-devel
BuildRequires:  systemd-rpm-macros
BuildRequires:  uthash-devel
%{?systemd_ordering}

%description
weftd discovers an InfiniBand subnet, assigns LIDs, programs routes that it has
proven to be complete and free of credit loops, and repairs the routes as the
subnet changes. weftctl queries and controls weftd. weftsim emulates a fabric,
for trying changes without hardware.

Installing this package starts no manager, and it can be installed beside
OpenSM.

%prep
%autosetup

%build
%configure --disable-silent-rules --docdir=%{_defaultdocdir}/%{name}
%make_build

%install
%make_install

%post
# The package's preset leaves the unit disabled.
%systemd_post weftd.service

%preun
%systemd_preun weftd.service
# The macro cannot stop the weftd@ instances: it takes no pattern, and a template is not a unit.
if [ $1 -eq 0 ]; then
    systemctl --no-reload disable weftd@.service || :
    if [ -d /run/systemd/system ]; then
        systemctl stop 'weftd@*.service' || :
    fi
fi

%postun
# An upgrade does not restart the daemons. If the new version failed to start, the subnet would be
# left with no manager.
%systemd_postun weftd.service

%files
%license LICENSE
%doc %{_defaultdocdir}/%{name}/
%dir %{_sysconfdir}/weft
%config(noreplace) %attr(0600,root,root) %{_sysconfdir}/weft/weft.yaml
%{_bindir}/weftctl
%{_bindir}/weftsim
%{_sbindir}/weftd
%{_prefix}/lib/weft/
%{_prefix}/lib/systemd/system/weftd*.service
%{_prefix}/lib/systemd/system-generators/weft-generator
%{_prefix}/lib/systemd/system-preset/90-weft.preset
%{_includedir}/weft/
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/weftctl
%{_mandir}/man[158]/weft*

%changelog
* Thu Dec 31 2026 The weft project <weft@example.org> - 0.1.0-1
- First release. CHANGELOG.md says what it holds.
