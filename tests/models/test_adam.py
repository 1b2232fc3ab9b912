from copy import deepcopy

import torch

from models.networks.adam import AdamW


def test_the_steps_are_those_of_torchs_optimizer():
    torch.manual_seed(0)
    ours = torch.nn.Linear(3, 2)
    theirs, unused = deepcopy(ours), torch.ones(2, requires_grad=True)
    optimizer = AdamW([([ours.weight, unused], 0.3), ([ours.bias], 0)], 0.1, beta2=0.9)
    groups = [{"params": [theirs.weight]}, {"params": [theirs.bias], "weight_decay": 0}]
    reference = torch.optim.AdamW(groups, 0.1, (0.9, 0.9), weight_decay=0.3)
    for inputs in torch.randn(6, 4, 3):
        reference.zero_grad()
        for layer, each in (ours, optimizer), (theirs, reference):
            layer(inputs).square().sum().backward()
            each.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    assert unused.tolist() == [1, 1]
