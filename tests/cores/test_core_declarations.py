import pytest

from imugi.backend import Cache, FunctionalUnit, Timing, blocking, core
from imugi.cores.choose import BUILT_IN, find_core, is_own_core
from imugi.cores.model import Core
from imugi.support.context import Context
from imugi.support.errors import InputError


@pytest.fixture(autouse=True)
def own_context():
    with Context():
        yield


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_core_has_its_file(name):
    assert find_core(name).name == name


def test_the_first_name_chooses_and_llvms_map_to_the_nearest():
    assert find_core("", "sifive-u74", "rocket").name == "sifive-7-series"
    assert find_core("", "").name == find_core("generic-rv64").name == "generic"
    with pytest.raises(InputError, match="unknown core 'vexrisc'; did you mean 'vexriscv'"):
        find_core("vexrisc")


def test_a_declared_core_is_found_and_kept_from_clang():
    mine = core("declared-here", load=4, taken_branch=2)
    assert find_core("declared-here") is mine
    names = ["declared-here", "vexriscv", "cv32e40p", "rocket", "sifive-e20", "nonsense"]
    assert [name for name in names if is_own_core(name)] == names[:3]


def test_an_instruction_takes_the_most_particular_timing():
    rocket = find_core("rocket")
    latencies = [rocket.timing("load", "lw"), rocket.timing("load", "lbu")]
    latencies += [rocket.timing("fadd", "fsub.d"), rocket.timing("fadd", "fsub.s")]
    assert [each.latency for each in latencies] == [2, 3, 6, 4]
    assert rocket.busy(rocket.timing("divide", "rem")) == 33
    assert rocket.busy(rocket.timing("multiply", "mul")) == 1


def test_a_custom_instruction_blocks_where_the_core_or_its_declaration_says_so():
    def timed(name, *declared):
        timing = find_core(name).timing("custom", "mac", *declared)
        return timing.latency, timing.unit, timing.holds

    assert timed("rocket", 3, "multiplier") == (3, "multiplier", 1)
    assert timed("rocket", 3, "blocking") == (3, "custom", 3)
    assert timed("vexriscv", 1) == (2, "custom", 1)
    assert timed("vexriscv", 4) == (4, "custom", 3)


def test_units_bypasses_and_branches():
    wide = Core(
        "wide",
        width=2,
        shift=Timing(2, "shifter"),
        divide=blocking(9),
        units={"shifter": FunctionalUnit(pipelined=False)},
        bypasses={"load shift -> alu": 1},
        predictor="static",
        taken_branch=1,
        mispredict=5,
    )
    assert (wide.unit("alu").copies, wide.busy(wide.timing("shift"))) == (2, 2)
    assert (wide.bypass("shift", "alu"), wide.bypass("alu", "shift")) == (1, 0)
    assert (wide.branch_cost(0.75), wide.branch_cost(0.75, True)) == (3.75, 2)


@pytest.mark.parametrize(
    ("name", "properties", "cause"),
    [
        ("rocket", {}, "taken"),
        ("a b", {}, "a name is made of"),
        ("bad", {"laod": 2}, "core 'bad': 'laod' is no timing class.*did you mean 'load'"),
        ("bad", {"load": 0}, "latency=0"),
        ("bad", {"predictor": "tage"}, "none of none, static, dynamic"),
        ("bad", {"bypasses": {"load": 1}}, "not of the form"),
    ],
)
def test_a_bad_declaration_is_refused(name, properties, cause):
    with pytest.raises(InputError, match=cause):
        core(name, **properties)


def test_a_cache_has_a_power_of_two_of_sets():
    assert Cache(3 * 4096, ways=3, miss=10).sets == 64
    with pytest.raises(InputError, match="powers of two"):
        Cache(3000, miss=10)
