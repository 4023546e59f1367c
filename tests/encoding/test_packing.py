from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.encoding.packing import assign_rows, bucket, pack


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(-4, 99), min_size=1, max_size=16), max_size=30))
def test_every_sequence_comes_back_whole(sequences):
    rows = assign_rows([len(sequence) for sequence in sequences], 16)
    packed = pack(sequences, rows, (len(rows), 16))
    for number, sequence in enumerate(sequences, start=1):
        own = packed.segments == number
        assert own.any(axis=1).sum() == 1
        assert packed.ids[own].tolist() == sequence
        assert packed.positions[own].tolist() == list(range(len(sequence)))
    assert ((packed.segments > 0).sum(axis=1) <= 8).sum() <= 1  # else two rows would be one


def test_buckets_double():
    assert [bucket(n, 8) for n in (0, 1, 8, 9, 16, 17, 33)] == [8, 8, 8, 16, 16, 32, 64]
