import numpy as np
import polars as pl
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.vocabulary import Vocabulary
from training.batches import Lanes, answered_questions, to_sequences
from training.log import Log


@given(st.lists(st.integers(1, 25), min_size=1, max_size=12), st.integers(1, 5), st.integers(2, 8))
def test_lanes_pass_over_each_learner_once_and_in_order(lengths, count, window):
    learner = np.repeat(np.arange(len(lengths)), lengths)
    ids = [f"{n:03}" for n in range(len(learner))]
    log = Log.from_rows(pl.DataFrame({"learner_id": learner, "question_id": ids, "correct": True}))
    sequences = to_sequences(log, Vocabulary(answered_questions(log)))
    lanes = Lanes(sequences, count, window, np.random.default_rng(0))

    histories, current = [], {}
    for batch in lanes.batches(torch.device("cpu")):
        for lane, fresh in enumerate(batch.fresh):
            if fresh:
                current[lane] = []
                histories.append(current[lane])
            else:
                assert len(current[lane]) % window == 0  # No padding went into the state.
            current[lane] += batch.answers.question[lane][batch.real[lane]].tolist()
    assert sorted(histories) == [
        (np.flatnonzero(learner == n) + 1).tolist() for n in range(len(lengths))
    ]
