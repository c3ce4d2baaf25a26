"""summarize.py decides whether CI passes, so it is tried on the logs of real test programs."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import summarize

SUMMARIZE = Path(__file__).resolve().with_name("summarize.py")
PYTHON_TESTS = '''
import unittest
class Sample(unittest.TestCase):
    def test_noisy(self):
        """A docstring moves the verdict to another line."""
        print("--- a daemon's log", flush=True)
    def test_skipped(self):
        print("--- a daemon's log", flush=True)
        self.skipTest("no OpenSM")
    def test_wrong(self):
        try:
            self.assertEqual(6 * 7, 41)
        except AssertionError as error:
            raise AssertionError("gave up waiting") from error
unittest.main(verbosity=2)
'''
C_TESTS = '''
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>
#include <cmocka.h>
static void good(void **state) {}
static void wrong(void **state) { assert_int_equal(6 * 7, 41); }
static void memory_stays_flat_over_10000_events(void **state) { skip(); }
static void dies(void **state) { fputs("SUMMARY: AddressSanitizer: x.c:9\\n", stderr); _exit(1); }
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(good), cmocka_unit_test(wrong),
        cmocka_unit_test(memory_stays_flat_over_10000_events), cmocka_unit_test(dies) };
    cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
'''


class Summarize(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft")))
        (self.dir / "tests").mkdir()
        (self.dir / "check.log").write_text("x.c:3:1: error: no such type\nmake: *** Error 2\n")

    def record(self, *argv):
        """Leaves a log and a result, as Automake's test driver does."""
        with (self.dir / "tests/sample.log").open("w") as log:
            status = subprocess.run(argv, stdout=log, stderr=log).returncode
        result = {0: "PASS", 77: "SKIP"}.get(status, "FAIL")
        (self.dir / "tests/sample.trs").write_text(f":test-result: {result}\n")

    def record_python(self, *words):
        (self.dir / "test_sample.py").write_text(PYTHON_TESTS)
        self.record(sys.executable, self.dir / "test_sample.py", *words)

    def record_c(self, pattern):
        subprocess.run(["cc", "-o", self.dir / "sample", "-xc", "-", "-lcmocka"], text=True,
                       input=C_TESTS, check=True)
        self.record(self.dir / "sample", pattern)

    def assert_ends(self, status, pattern, stage="plain", make_status="0"):
        done = subprocess.run([sys.executable, "-B", SUMMARIZE, stage, make_status,
                               self.dir / "check.log"], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (status, ""))
        self.assertRegex(done.stdout, rf"\n\n?{pattern}\n\Z")

    def test_a_pass(self):
        self.record_python("-k", "noisy")
        self.assert_ends(0, "1 passed, 0 failed, 0 skipped")

    def test_a_python_failure_and_its_cause_are_named(self):
        self.record_python("-k", "noisy", "-k", "wrong")
        self.assert_ends(1, r"FAILED plain: tests/sample: test_wrong\n.*\n.*gave up waiting\n"
                            r" +test_sample.py:12: self.assertEqual.*\n.*42 != 41\n"
                            "1 passed, 1 failed, 0 skipped", make_status="2")

    def test_an_unexpected_skip_fails(self):
        self.record_python("-k", "noisy", "-k", "skipped")
        self.assert_ends(1, "FAILED .*: test_skipped\n +unexpected skip 'no OpenSM'\n"
                            "1 passed, 1 failed, 0 skipped")
        self.record("sh", "-c", "exit 77")
        self.assert_ends(1, "FAILED .*\n +unexpected skip .*\n0 passed, 1 failed, 0 skipped")

    def test_a_skip_is_expected_only_in_its_build(self):
        self.record_c("memory*")
        self.assert_ends(0, "SKIPPED asan: .*\n0 passed, 0 failed, 1 skipped", stage="asan")
        self.assert_ends(1, "FAILED .*_events\n +unexpected skip\n0 passed, 1 failed, 0 skipped")

    def test_every_expected_skip_names_a_test_that_exists(self):
        """CI runs as root and with IPv6, so nothing else would notice that one was renamed."""
        with (mock.patch("os.geteuid", return_value=1000),
              mock.patch("summarize.has_ipv6", return_value=False)):
            names = summarize.expected_skips("asan")
        sources = "".join(path.read_text() for path in SUMMARIZE.parent.glob("*/**/test_*.*")
                          if path.suffix in (".c", ".py"))
        self.assertEqual([name for name in names if f" {name}(" not in sources], [])

    def test_a_c_failure_and_a_crash_are_named(self):
        self.record_c("*")
        self.assert_ends(1, r"FAILED .*: wrong\n.*0x2a != 0x29\n.*<stdin>:9: .*\n"
                            r"FAILED .*: dies\n +SUMMARY: .*x.c:9\n(.*\n)*1 passed, . failed.*",
                         stage="asan")

    def test_a_race_fails_a_program_whose_cases_passed(self):
        self.record("sh", "-c", "echo '[ RUN      ] a\n[       OK ] a\n"
                                "SUMMARY: ThreadSanitizer: data race x.c:9'; exit 1")
        self.assert_ends(1, "FAILED .*sample\n.*data race x.c:9\n1 passed, 1 failed, 0 skipped")

    def test_a_program_that_runs_no_test_fails(self):
        self.record_python("-k", "absent")
        self.assert_ends(1, " +no test ran\n0 passed, 1 failed, 0 skipped")

    def test_a_broken_build_fails(self):
        self.assert_ends(1, "FAILED plain: make\n.*no such type\n0 passed, 1 failed, 0 skipped")
        self.record_python("-k", "noisy")
        self.assert_ends(1, "1 passed, 1 failed, 0 skipped", make_status="2")


if __name__ == "__main__":
    unittest.main(verbosity=2)
