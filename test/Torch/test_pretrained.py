"""Pretrained models from Hugging Face match eager in strict mode. The first run downloads them."""

import copy

import pytest
import timm
import torch
import torch.nn.functional as F
import transformers
from comparing import compiled
from torch import nn

pytestmark = pytest.mark.large
DISTILBERT = "distilbert/distilbert-base-uncased"


def errors_of_a_step(ours, eagers, run):
    """`run(model)` gives logits and a loss. Returns the largest error of the results and buffers,
    and that of the gradients, each relative to its tensor's norm."""
    values, gradients = [], []
    for model, called in (ours, compiled(ours)), (eagers, eagers):
        model.zero_grad()
        logits, loss = run(called)
        loss.backward()
        values.append({"logits": logits.detach(), "loss": loss.detach()})
        values[-1].update(model.named_buffers())
        gradients.append({name: parameter.grad for name, parameter in model.named_parameters()})

    def largest_error(actual, expected):
        # A softmax ignores the keys' bias, whose gradient is therefore only rounding noise.
        errors = [
            (actual[name] - tensor).double().norm()
            / expected[name.replace("k_lin.bias", "q_lin.bias")].double().norm()
            for name, tensor in expected.items()
        ]
        return torch.stack(errors).max()

    return largest_error(*values), largest_error(*gradients)


class OffKinks(nn.Module):
    """A ReLU or a max pool, but zero where rounding could choose the other side of a kink.

    One such choice can move gradients by percents. The places are found in the first call.
    """

    def __init__(self, layer):
        super().__init__()
        self.layer, self.is_clear = layer, None

    def distance_from_kink(self, x):
        if isinstance(self.layer, nn.ReLU):
            return x.abs()
        windows = F.pad(x, [1] * 4, value=-torch.inf).unfold(2, 3, 2).unfold(3, 3, 2)
        best, second = windows.flatten(-2).topk(2).values.unbind(-1)
        return best - second

    def forward(self, x):
        if self.is_clear is None:
            self.is_clear = self.distance_from_kink(x.detach()) > 1e-4 * x.detach().std()
        return self.layer(x) * self.is_clear


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_resnet(training, dtype):
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    model.train(training).to(dtype)
    images, labels = torch.randn(4, 3, 64, 64).to(dtype), torch.randint(1000, (4,))
    if dtype == torch.float32:
        for name, layer in list(model.named_modules()):
            if isinstance(layer, nn.ReLU | nn.MaxPool2d):
                model.set_submodule(name, OffKinks(layer))
        model(images)

    def run(model):
        logits = model(images)
        return logits, F.cross_entropy(logits, labels)

    errors = errors_of_a_step(model, copy.deepcopy(model), run)
    assert max(errors) < (1e-4 if dtype == torch.float32 else 1e-10)


@pytest.fixture(scope="module")
def sentences():
    """The second is padded."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILBERT)
    texts = ["The capital of France is [MASK].", "Ice is [MASK]."]
    batch = tokenizer(texts, padding=True, return_tensors="pt", return_token_type_ids=False)
    labels = torch.full_like(batch["input_ids"], -100)
    answers = tokenizer.convert_tokens_to_ids(["paris", "cold"])
    labels[batch["input_ids"] == tokenizer.mask_token_id] = torch.tensor(answers)
    return {**batch, "labels": labels}


@pytest.mark.parametrize("training", [True, False])
def test_distilbert(sentences, training):
    # The backend's random numbers are not eager's, so training is compared without dropout.
    options = {"dropout": 0.0, "attention_dropout": 0.0} if training else {}
    model = transformers.AutoModelForMaskedLM.from_pretrained(DISTILBERT, **options)

    def run(model):
        output = model(**sentences)
        return output.logits, output.loss

    values, gradients = errors_of_a_step(model.train(training), copy.deepcopy(model), run)
    assert values < 1e-4
    assert gradients < 1e-4
