AC_INIT([weft], [0.1.0])
AC_CONFIG_SRCDIR([fabric/fabric.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_OPENMP
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([UMAD], [libibumad])
PKG_CHECK_MODULES([IBMAD], [libibmad])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1.9 libevent_extra])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([SQLITE], [sqlite3])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([SMARTCOLS], [smartcols])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])
AC_CHECK_FUNC([dlopen], [], [AC_MSG_ERROR([weft needs glibc 2.34 or later])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is missing])])

dnl Adapters with separate SMI and GSI devices need rdma-core 56.
saved_LIBS=$LIBS
LIBS="$LIBS $UMAD_LIBS"
AC_CHECK_FUNCS([umad_get_smi_gsi_pair_by_ca_name])
LIBS=$saved_LIBS

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
	[build with ASan and UBSan, or with ThreadSanitizer])])
AS_CASE([${enable_sanitizers-no}],
	[no], [],
	[yes], [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"],
	[thread], [SANITIZER_FLAGS=-fsanitize=thread
		   # tests/tsan/openmp.c replaces libgomp, so the linker must not get -fopenmp.
		   CPPFLAGS="$CPPFLAGS $OPENMP_CFLAGS"
		   OPENMP_CFLAGS=],
	[AC_MSG_ERROR([--enable-sanitizers takes "thread" or no value, not "$enable_sanitizers"])])
AM_CONDITIONAL([THREAD_SANITIZER], [test "$enable_sanitizers" = thread])
AC_SUBST([SANITIZER_FLAGS])

dnl SYSCONFDIR is compiled in. Every object depends on config.h, so this has them all rebuilt
dnl when configure is given another prefix.
AC_DEFINE_UNQUOTED([CONFIGURED_FOR], ["$prefix $sysconfdir"], [Changes when SYSCONFDIR does.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
