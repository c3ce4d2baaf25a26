"""Each command gives exactly the error codes that it declares, and the manual lists every code.

No run could reach every refusal, so this reads the source. A handler can give a code if the code is
named in a function that the handler can reach, by a call or through a function pointer. The fuzzer
checks the same of each answer at run time.
"""

import re
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[3]
FUNCTION = re.compile(r"^(static )?[^\s#][^\n;(){}]*?\b(\w+)\([^{;]*\)\n\{\n(.*?)^\}", re.M | re.S)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.S)


def read(path):
    return (TOP / path).read_text()


def names_in(code):
    return set(re.findall(r"\w+", COMMENT_OR_STRING.sub("", code)))


CODES = dict(re.findall(r'case (ERROR_\w+):\s+return "(.*)";',
                        read("daemon/protocol/error_code.c")))


def functions():
    """The names that each function uses, by (file, name). The file is None unless it is static."""
    found = {}
    for path in [*TOP.glob("daemon/commands/*.c"), *TOP.glob("daemon/control/*.c"),
                 TOP / "daemon/trace.c"]:
        code = COMMENT_OR_STRING.sub("", path.read_text())
        for is_static, name, body in FUNCTION.findall(code):
            found[path if is_static else None, name] = path, names_in(body)
    return found


def reachable_names(start, graph):
    queue, names = [(None, start)], set()
    for key in queue:
        path, used = graph[key]
        names |= used
        for name in used:
            callee = (path, name) if (path, name) in graph else (None, name)
            if callee in graph and callee not in queue:
                queue.append(callee)
    return names


def declared_codes():
    """By command, with the table's shared sets of codes expanded."""
    head, rows = read("daemon/protocol/command_table.c").split("command_table[] = {")
    sets = {code: {code} for code in CODES}

    def expand(expression):
        return set().union(*(sets[name] for name in names_in(expression)))

    for name, expression in re.findall(r"(OF_\w+) =([^,]+),", head):
        sets[name] = expand(expression)
    return {re.match(r'"(.*?)"', row)[1]: expand("".join(re.findall(r"\.errors =([^,}]+)", row)))
            for row in re.split(r'^\t\{ (?=")', rows.split("\n};")[0], flags=re.M)[1:]}


class ErrorCodes(unittest.TestCase):
    def test_each_handler_gives_the_codes_that_its_command_declares(self):
        graph, declared = functions(), declared_codes()
        handlers = dict(re.findall(r'\{ "(.*?)", (\w+) \}', read("daemon/commands/handlers.c")))
        self.assertIn("partition add", handlers)
        self.assertEqual(handlers.keys(), declared.keys())
        for command, handler in handlers.items():
            names = reachable_names(handler, graph)
            # The call queue times out any command that sets finish() to wait.
            given = names & CODES.keys() | ({"ERROR_TIMEOUT"} if "finish" in names else set())
            with self.subTest(command):
                self.assertEqual(given, declared[command])

    def test_every_code_has_a_word_of_its_own(self):
        enumerators = re.findall(r"^\t(ERROR_\w+) =", read("daemon/protocol/error_code.h"), re.M)
        self.assertEqual([*CODES, "ERROR_CODES_END"], enumerators)
        self.assertEqual(len(set(CODES.values())), len(CODES))

    def test_the_manual_lists_every_code(self):
        section = read("man/weftctl.8").split(".Sh ERROR CODES\n")[1].split("\n.Sh ")[0]
        self.assertCountEqual(re.findall(r"^\.It Li (\S+)$", section, re.M), CODES.values())


if __name__ == "__main__":
    unittest.main(verbosity=2)
