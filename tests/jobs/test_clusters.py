from pathlib import Path

import pytest

from mcrel.store.stored import StoredRun
from tests.jobs.runs import assert_same_result, write_card


@pytest.mark.slow
def test_shards_merge_to_the_same_bits(shell):
    write_card(beta=[-0.4, 0, 0.1], exact="true")
    shell("run card.toml")
    shards = [f"card.shard-{index}-of-3.h5" for index in (1, 2, 3)]
    for index in (1, 2, 3):
        shell(f"run card.toml --shard {index}/3")
    assert "shard 2/3, 100.0% done" in shell(f"show {shards[1]}").out
    shell(f"merge {' '.join(shards[::-1])} -o merged.h5")
    assert_same_result("card.h5", "merged.h5")

    shell.refuses(f"merge {shards[0]} {shards[2]} -o other.h5", "missing shard: 2/3")
    shell.refuses(f"merge {' '.join(shards)} {shards[0]} -o other.h5", "twice")
    shell.refuses(f"merge {' '.join(shards)} -o merged.h5", "exists")
    write_card(beta=[-0.4, 0, 0.1], exact="true", seed=9)
    shell("run card.toml --shard 2/3 -o foreign.h5")
    shell.refuses(
        f"merge {shards[0]} foreign.h5 {shards[2]} -o other.h5", "foreign.h5 is a foreign shard", "seed"
    )


@pytest.mark.slow
def test_a_new_beta_leaves_every_old_point_in_its_shard(shell):
    old = [-0.4, -0.2, 0, 0.1, 0.3]
    records = []
    for beta in (old, [-0.5, *old]):
        write_card(beta=beta, draws=50)
        for index in (1, 2):
            shell(f"run card.toml --shard {index}/2 -o {index}.h5")
            with StoredRun(Path(f"{index}.h5")) as run:
                records.append(
                    {key: record.seconds for key, record in run.work.records.items() if record.done}
                )
    assert records[0].items() <= records[2].items() and records[1].items() <= records[3].items()
    assert len(records[2]) + len(records[3]) == 6 * 4
    shell("merge 1.h5 2.h5 -o merged.h5")
    shell("run card.toml")
    assert_same_result("card.h5", "merged.h5")


def test_a_shard_that_is_dealt_nothing_still_merges(shell):
    write_card(beta=0, draws=50)
    for index in (1, 2):
        assert "is finished" in shell(f"run card.toml --shard {index}/2 -o {index}.h5").out
    assert "complete" in shell("merge 1.h5 2.h5 -o merged.h5").out


@pytest.mark.parametrize("shard", ["0/2", "3/2", "a"])
def test_shards_count_from_one(shell, shard):
    write_card()
    shell.refuses(f"run card.toml --shard {shard}", shard)
