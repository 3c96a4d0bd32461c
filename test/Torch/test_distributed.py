"""DistributedDataParallel, which cuts the graph at each bucket, and FSDP2, which frees weights."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

SCRIPT = Path(__file__).with_name("Inputs") / "train_ranks.py"


@pytest.mark.on("cpu")
@pytest.mark.parametrize("weights", ["replicated", "sharded"])
def test_two_ranks_match_one_process_with_the_whole_batch(tmp_path, weights):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    on_loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, *on_loopback, SCRIPT, tmp_path / "rank", weights], check=True, env=environment
    )
    subprocess.run([sys.executable, SCRIPT, tmp_path / "alone"], check=True)
    expected = torch.load(tmp_path / "alone0.pt")
    for rank in range(2):
        actual = torch.load(tmp_path / f"rank{rank}.pt")
        assert actual["parts"] > 1
        torch.testing.assert_close(actual["weights"], expected["weights"], rtol=1e-9, atol=1e-12)
