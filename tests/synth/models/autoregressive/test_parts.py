import pytest
import torch

from synth.models.autoregressive.ancestral import pick
from synth.models.autoregressive.batches import Batches, validation_split
from synth.models.autoregressive.muon import orthogonalised
from synth.models.autoregressive.order import mutual_information
from synth.models.autoregressive.replay import replays
from synth.models.autoregressive.traits import fresh_cells
from synth.models.layout import Span
from synth.models.training import Run


def stream(seed=0):
    return torch.Generator().manual_seed(seed)


@pytest.mark.parametrize("seed", range(5))
def test_no_person_is_on_both_sides_of_the_validation_split(seed):
    people = torch.randint(150, (1000,), generator=stream(seed)).unique(return_inverse=True)[1]
    held, kept = validation_split(1000, Run(seed=seed, people=people))
    assert sorted(held.tolist() + kept.tolist()) == list(range(1000))
    assert 200 <= len(held) < 230
    assert not set(people[held].tolist()) & set(people[kept].tolist())


def test_probes_are_unseen_until_the_step_that_says_so():
    batches = Batches(1000, 50, 120, Run())
    early = torch.cat([batches[step] for step in range(batches.steps_before_probes)])
    assert early.max() < 880 <= batches[batches.steps_before_probes].max()
    assert sorted(torch.cat([batches[step] for step in range(20, 40)]).tolist()) == [*range(1000)]


def test_stratified_picks_hit_their_shares_to_a_row():
    chances = torch.tensor([0.25, 0, 0.6, 0.15, 0]).expand(1000, -1)
    counts = pick(chances, stream()).bincount(minlength=5)
    assert counts[[1, 4]].tolist() == [0, 0]
    assert counts.tolist() == pytest.approx([250, 0, 600, 150, 0], abs=1)


def test_orthogonalising_keeps_the_directions_and_evens_out_their_sizes():
    left, right = torch.linalg.qr(torch.randn(2, 4, 4, generator=stream())).Q
    sizes = torch.tensor([0.9, 0.4, 0.1, 0.05])
    result = left.T @ orthogonalised((left * sizes @ right)[None])[0] @ right.T
    assert torch.allclose(result, result.diag().diag(), atol=1e-4)
    assert torch.allclose(result.diag(), torch.ones(4), atol=0.35)


def test_mutual_information_of_a_copy_and_of_an_unrelated_column():
    rows = torch.arange(800)
    information = mutual_information(
        [Span(torch.ones(size)) for size in (4, 4, 2)],
        torch.stack([rows % 4, 3 - rows % 4, rows // 400]),
    )
    assert information[0].tolist() == pytest.approx([1.3863, 1.3863, 0], abs=1e-3)


def test_only_rare_rows_are_replayed_and_no_more_than_eight_times_in_all():
    flag = (torch.arange(10_000) < 10).long()
    codes = torch.stack([torch.arange(10_000) % 2, flag, flag])
    slots = [Span(column.bincount().float()) for column in codes]
    rows, after = replays(slots, torch.arange(3), codes, 2.0, Run())
    assert rows.bincount().tolist() == [3] * 10
    assert set(after.tolist()) == {1}


def test_a_persons_trait_counts_once_and_what_changes_counts_in_every_row():
    generator, people = torch.Generator().manual_seed(0), torch.arange(600) // 6
    trait = torch.randint(20, (100,), generator=generator)[people]
    changing = torch.randint(3, (600,), generator=generator)
    is_fresh = fresh_cells(torch.stack([trait, changing]), people)
    assert (people[is_fresh[0]].tolist(), bool(is_fresh[1].all())) == (list(range(100)), True)
