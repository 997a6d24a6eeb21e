"""A subset is an ordinary LeRobot dataset. This trains on one in a plain PyTorch loop.

python examples/plain_pytorch.py sieve-demo/arm-clean
"""

import sys

import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset

dataset = LeRobotDataset("local/dataset", root=sys.argv[1])
state_width = dataset.features["observation.state"]["shape"][0]
action_width = dataset.features["action"]["shape"][0]
policy = torch.nn.Linear(state_width, action_width)
optimizer = torch.optim.Adam(policy.parameters(), lr=0.05)

for batch in torch.utils.data.DataLoader(dataset, batch_size=16, shuffle=True):
    predicted = policy(batch["observation.state"])
    loss = torch.nn.functional.mse_loss(predicted, batch["action"])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"{loss.item():.4f}")
