"""DistributedDataParallel, which cuts the graph at each bucket, and FSDP2, which frees weights."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

INPUTS = Path(__file__).with_name("Inputs")


@pytest.mark.on("cpu")
@pytest.mark.parametrize(
    ("name", "weights"),
    [("train_ranks", "replicated"), ("train_ranks", "sharded"), ("train_forces", "replicated")],
)
def test_two_ranks_match_one_process_with_the_whole_batch(tmp_path, name, weights):
    script = INPUTS / f"{name}.py"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    on_loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, *on_loopback, script, tmp_path / "rank", weights], check=True, env=environment
    )
    subprocess.run([sys.executable, script, tmp_path / "alone"], check=True)
    expected = torch.load(tmp_path / "alone0.pt")
    for rank in range(2):
        actual = torch.load(tmp_path / f"rank{rank}.pt")
        # The force field has one for its first size, and one for all the others.
        assert actual["parts"] == 2 if name == "train_forces" else actual["parts"] > 1
        torch.testing.assert_close(actual["weights"], expected["weights"], rtol=1e-9, atol=1e-12)
