# The tarball and the packages; see doc/install.md.

EXTRA_DIST += contrib/debian contrib/rpm/weft.spec
TESTS += tests/e2e/test_install.py
EXTRA_DIST += tests/e2e/test_install.py

.PHONY: deb clean-deb lint-dist

# Built from the tarball in a tree of its own, so this tree's options do not reach the package.
deb: dist-gzip
	rm -rf deb && mkdir deb && tar -xzf $(distdir).tar.gz -C deb --no-same-owner
	mv deb/$(distdir)/contrib/debian deb/$(distdir)/debian
	cd deb/$(distdir) && unset MAKEFLAGS MAKELEVEL MFLAGS && \
		DEB_BUILD_OPTIONS="nocheck $$DEB_BUILD_OPTIONS" \
		dpkg-buildpackage --no-sign --build-profiles=nocheck
	rm -rf deb/$(distdir)
	@ls deb/*.deb

clean-local: clean-deb
clean-deb:
	rm -rf deb

# A file that no list names is found in a checkout, and missed only by those who have the tarball.
distributed = $(patsubst $(srcdir)/%,%,$(DISTFILES))
lint: lint-dist
lint-dist:
	$(AM_V_GEN)cd $(srcdir) && if test -e .git; then \
		missing=$$(git ls-files -- $(addprefix :!,.gitignore $(distributed))) && \
		for file in $$missing; do echo "$$file: in no _SOURCES or EXTRA_DIST list"; done && \
		test -z "$$missing"; \
	fi
