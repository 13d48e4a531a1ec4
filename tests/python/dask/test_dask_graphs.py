import dask
from hypothesis import example, given, settings
from hypothesis import strategies as st

from inshi.dask._graphs import broadcast_value, reduce_tree, shuffle_partitions


@settings(max_examples=5)
@given(st.integers(1, 20), st.integers(1, 20))
@example(35, 35)  # over the fan-out of 32, so there are two stages
@example(2, 70)
def test_each_shard_gets_its_pieces_in_the_order_of_their_sources(source_count, shard_count):
    def has_piece(source, shard):
        return source % 5 and (source + shard) % 3

    pieces = [
        broadcast_value(
            {shard: [(source, shard)] for shard in range(shard_count) if has_piece(source, shard)}
            or None
        )
        for source in range(source_count)
    ]
    assert list(dask.compute(*shuffle_partitions(pieces, shard_count), scheduler="sync")) == [
        [(source, shard) for source in range(source_count) if has_piece(source, shard)]
        for shard in range(shard_count)
    ]


@given(st.lists(st.none() | st.text("ab", min_size=1), min_size=1, max_size=80))
def test_tree_reduction_keeps_the_order_and_skips_none(values):
    tree = reduce_tree(list(map(broadcast_value, values)), "".join)
    assert tree.compute(scheduler="sync") == ("".join(filter(None, values)) or None)
