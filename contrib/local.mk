# systemd looks here under both /usr and /usr/local. To differ: make install systemdunitdir=DIR.
systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = contrib/systemd/weftd.service
EXTRA_DIST += contrib/systemd/weftd.service.in
CLEANFILES += contrib/systemd/weftd.service

contrib/systemd/weftd.service: contrib/systemd/weftd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		sed -e 's|@sbindir[@]|$(sbindir)|g' -e 's|@bindir[@]|$(bindir)|g' \
			$(srcdir)/contrib/systemd/weftd.service.in >$@

enginedocdir = $(docdir)/engine
dist_enginedoc_DATA = contrib/engine/updown.c
EXTRA_DIST += contrib/engine/.clang-tidy

prometheusdocdir = $(docdir)/prometheus
dist_prometheusdoc_DATA = contrib/prometheus/weft.rules.yml

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/completion/weftctl
