# weft's package on a real kernel and a real systemd, in QEMU; see doc/kernel-check.md.

EXTRA_DIST += tests/kernel/fetch.sh tests/kernel/guest tests/kernel/image.sh tests/kernel/module \
	tests/kernel/test_kernel.py tests/kernel/testbed.py tests/kernel/vm.py

.PHONY: kernel-check kernel-fetch clean-kernel

kernel-fetch:
	$(srcdir)/tests/kernel/fetch.sh kernel/debian

# The package of debug symbols is slow to build, and no test uses it.
kernel-check: export DEB_BUILD_OPTIONS += noautodbgsym
kernel-check: deb kernel-fetch
	$(srcdir)/tests/kernel/image.sh kernel/debian deb/weft_*.deb kernel/guest
	WEFT_BUILD_DIR=kernel/guest/weft/usr/bin PYTHONPATH=$(srcdir)/tests/e2e \
		python3 -B $(srcdir)/tests/kernel/test_kernel.py $(KERNEL_TEST_FLAGS)

clean-local: clean-kernel
clean-kernel:
	rm -rf kernel
