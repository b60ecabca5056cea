import pytest

from imugi.cores.extensions import apply_features, arch_string, isa_words, parse_isa
from imugi.support.errors import InputError


@pytest.mark.parametrize(
    ("isa", "words"),
    [
        ("rv64gc", "g c"),
        ("rv32i2p1_m2p0_zba1p0_zve32x1p0_zvl32b", "i m zba zve32x zvl32b"),
        ("rv64i2m2p0czicsr_zifencei2", "i m c zicsr zifencei"),
        ("rv64ip0p18", "i p"),
        ("rvi20u32_m_zba", "i m zba"),
    ],
)
def test_reads_the_names_in_an_isa_string(isa, words):
    assert isa_words(isa) == words.split()


@pytest.mark.parametrize(
    ("features", "left"),
    [
        ("g -d", "i m a f zicsr zifencei zmmul zaamo zalrsc"),
        ("+zfh -f", "i zicsr"),
        ("+c +zca +zcb -c", "i"),
        ("+zca -c", "i zca"),
        ("+a -a +m -m", "i"),
        ("+zaamo -a +m +zmmul -m", "i zaamo zmmul"),
        ("+e +relax +experimental-zicfilp", "e relax zicfilp zicsr"),
    ],
)
def test_later_features_win(features, left):
    assert sorted(apply_features(features.split())) == sorted(left.split())


def test_writes_the_arch_attribute_without_other_features():
    assert arch_string(32, ["+relax", "+f", "+c"]) == "rv32i2p1_f2p2_c2p0_zicsr2p0_zca1p0_zcf1p0"


@pytest.mark.parametrize(
    ("isa", "cause"),
    [
        ("rv64gc_zbbb", "unknown extension 'zbbb'; did you mean 'zbb'"),
        ("rva23", "nor a profile; did you mean 'rva23"),
        ("rv64g_zfinx", "'zfinx' cannot go with 'f'"),
        ("rv64gc_zcmp", "'zcmp' cannot go with 'zcd'"),
        ("rv64i_zilsd", "only for RV32"),
    ],
)
def test_refuses_an_impossible_isa(isa, cause):
    with pytest.raises(InputError, match=cause):
        parse_isa(isa)
