import pytest

from imugi.driver.catalogue import all_passes, find_pass
from imugi.driver.levels import LEVELS
from imugi.driver.manager import Observer, PassManager
from imugi.driver.pipeline import PassRun, parse_pipeline
from imugi.support.errors import InputError


@pytest.mark.parametrize(
    "text, names",
    [
        ("", ""),
        ("module(function(dce, loop(licm)),cgscc(inline))", "dce licm inline"),
        ("function<eager-inv>(repeat<2>(dce,mem2reg))", "dce mem2reg dce mem2reg"),
        ("require<aa>,print<loops>,instcombine<no-verify-fixpoint>", "print<loops> instcombine"),
    ],
)
def test_groups_flatten(text, names):
    assert [step.name for step in parse_pipeline(text)] == names.split()


@pytest.mark.parametrize(
    "text, message",
    [
        ("function(dce", "closes 'function"),
        ("dce)", "expected ','"),
        ("dce,,dce", "expected the name"),
        ("dce<a", "never closed"),
        ("functon(dce)", "did you mean 'function'"),
        ("function(globaldce)", "works on the module"),
        ("default<O7>", "one of O0"),
        ("print<loop>", "did you mean 'print<loops>'"),
        ("registry", "unknown pass"),
        ("repeat<1000>(repeat<1000>(dce))", "at most"),
        ("module(" * 1000, "too deeply"),
    ],
)
def test_mistakes_are_pointed_at(text, message):
    with pytest.raises(InputError, match=message) as caught:
        parse_pipeline(text)
    assert caught.value.detail.endswith("^")


def test_every_level_parses_to_unnamed_steps():
    steps = [step for level in LEVELS for step in parse_pipeline(f"default<{level}>")]
    assert steps and not any(step.is_named for step in steps)


def test_every_built_in_pass_has_a_summary_and_is_found_by_its_name(imugi):
    passes = [each for each in all_passes() if each.is_built_in]
    assert len(passes) > 20 and all(each.summary for each in passes)
    names = ",".join(each.name for each in passes)
    assert imugi("opt", f"-passes={names}", "-print-pipeline-passes").stdout == names + "\n"


class Counter(Observer):
    runs = 0

    def before(self, step, unit):
        self.runs += 1


@pytest.mark.parametrize("is_named, runs", [(False, 1), (True, 2)])
def test_only_a_levels_pass_is_skipped_on_an_unchanged_function(parse, is_named, runs):
    counter = Counter()
    module = parse("define void @f() {\n ret void\n}")
    PassManager(module, 1, [counter]).run([PassRun(find_pass("dce"), [], is_named)] * 2)
    assert counter.runs == runs
