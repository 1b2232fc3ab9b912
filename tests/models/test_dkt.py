import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.bundle import CHECKPOINT
from models.interface import Question
from models.networks.dkt import DKT
from models.settings import DKTSettings
from models.vocabulary import Vocabulary

tag_sets = st.lists(st.frozensets(st.sampled_from("abcde"), max_size=3), min_size=1, max_size=20)


@given(seen=tag_sets, new=tag_sets)
def test_each_set_of_skills_that_training_saw_is_one_joint_skill(seen, new):
    vocabulary = Vocabulary([Question(str(n), tuple(tags)) for n, tags in enumerate(seen)])
    network = DKT(vocabulary, DKTSettings(units=2))
    asked = [tags & set(vocabulary.skills) for tags in seen + new]
    encoded = vocabulary.encode([Question(None, tuple(tags)) for tags in asked])
    rows = dict(zip(asked, network.rows(*map(torch.tensor, encoded)).tolist(), strict=True))
    assert sorted(rows[tags] for tags in set(seen)) == list(range(1, len(network.tags)))
    for tags, row in rows.items():
        found = {vocabulary.skills[skill - 1] for skill in network.tags[row] if skill}
        assert found == tags if tags in seen else row == 0


def test_only_static_dkt_ends_training_with_identities_as_its_recurrent_matrices(bundle_of):
    static, plain = (
        safetensors.torch.load_file(bundle_of(model) / CHECKPOINT)["lstm.weight_hh_l0"]
        for model in ("static-dkt", "dkt")
    )
    identities = torch.eye(static.shape[1]).repeat(4, 1)
    assert torch.equal(static, identities)
    assert not torch.allclose(plain, identities, atol=0.1)
