# systemd looks here under both /usr and /usr/local. To differ: make install systemdunitdir=DIR.
systemdunitdir = $(prefix)/lib/systemd/system
nodist_systemdunit_DATA = contrib/systemd/weftd.service contrib/systemd/weftd@.service
EXTRA_DIST += contrib/systemd/weftd@.service.in
CLEANFILES += $(nodist_systemdunit_DATA)

# %i and not %I, which would turn a "-" in a device's name into a "/".
contrib/systemd/weftd@.service: contrib/systemd/weftd@.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		sed -e 's|@sbindir[@]|$(sbindir)|g' -e 's|@bindir[@]|$(bindir)|g' \
			$(srcdir)/contrib/systemd/weftd@.service.in >$@

# The plain unit is the template without its instance.
contrib/systemd/weftd.service: contrib/systemd/weftd@.service
	$(AM_V_GEN)sed -e 's| on %i||' -e 's| --instance %i||' -e 's|@%i||' \
		contrib/systemd/weftd@.service >$@

enginedocdir = $(docdir)/engine
dist_enginedoc_DATA = contrib/engine/updown.c
EXTRA_DIST += contrib/engine/.clang-tidy

prometheusdocdir = $(docdir)/prometheus
dist_prometheusdoc_DATA = contrib/prometheus/weft.grafana.json contrib/prometheus/weft.rules.yml

slurmdir = $(prefix)/lib/weft/slurm
dist_slurm_SCRIPTS = contrib/slurm/epilog contrib/slurm/prolog contrib/slurm/sync

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/completion/weftctl

# The first line is there for shellcheck. Bash sources the file.
install-data-hook:
	sed -i '1{/^#!/d}' "$(DESTDIR)$(completiondir)/weftctl"

presetdir = $(systemdunitdir)-preset
dist_preset_DATA = contrib/systemd/90-weft.preset

generatordir = $(systemdunitdir)-generators
dist_generator_SCRIPTS = contrib/systemd/weft-generator

# weft.yaml may come to hold keys, so only its owner reads it. Once it is there it is the user's:
# it is never replaced, and is removed only if it is unchanged. The example is for all to read.
dist_doc_DATA += contrib/weft.yaml
installed_config = $(DESTDIR)$(sysconfdir)/weft/weft.yaml

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(sysconfdir)/weft"
	test -e "$(installed_config)" || test -L "$(installed_config)" || \
		$(INSTALL) -m 600 $(srcdir)/contrib/weft.yaml "$(installed_config)"

uninstall-local:
	if cmp -s $(srcdir)/contrib/weft.yaml "$(installed_config)"; then rm "$(installed_config)"; fi
