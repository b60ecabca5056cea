import pytest

from imugi.cli.flags import JOBS, CommandFlag, parse_flags
from imugi.support.errors import InputError

FLAGS = [CommandFlag("o", value="FILE"), CommandFlag("S"), CommandFlag("passes p", value="P"), JOBS]
FLAGS.append(CommandFlag("changed", value="[STYLE]"))


@pytest.mark.parametrize("line", ["-passes=a", "--passes=a", "-passes a", "--passes a", "-p a"])
def test_one_dash_or_two_and_equals_or_space(line):
    assert parse_flags(line.split(), FLAGS).given == [("passes", "a")]


def test_inputs_switches_and_joined_values():
    parsed = parse_flags("-S -j3 - -S=false -o - -changed x -- -S".split(), FLAGS)
    assert parsed.inputs == ["-", "x", "-S"]
    assert (parsed.on("S"), parsed.jobs(), parsed.value("o")) == (False, 3, "-")
    assert parsed.has("changed")


@pytest.mark.parametrize(
    "line, message",
    [
        ("-pases=a", "did you mean '-passes'"),
        ("-jump", "unknown option '-jump'"),
        ("-o", "-o needs a value"),
        ("-S=maybe", "takes 0 or 1"),
        ("-j0", "at least 1"),
        ("-j=²", "whole number"),
        ("a b", "one input file"),
    ],
)
def test_mistakes_are_named(line, message):
    with pytest.raises(InputError, match=message):
        parsed = parse_flags(line.split(), FLAGS)
        parsed.jobs()
        parsed.one_input()
