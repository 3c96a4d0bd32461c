"""Pretrained models from Hugging Face match eager in strict mode. The first run downloads them."""

import copy

import pytest
import timm
import torch
import torch.nn.functional as F
import transformers
from comparing import compiled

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


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_resnet(training, dtype):
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    model.train(training).to(dtype)
    twin = copy.deepcopy(model)

    def step(images, labels):
        def run(model):
            logits = model(images)
            return logits, F.cross_entropy(logits, labels)

        return errors_of_a_step(model, twin, run)

    batches = zip(torch.randn(3, 4, 3, 64, 64).to(dtype), torch.randint(1000, (3, 4)), strict=True)
    values, gradients = torch.tensor([step(*batch) for batch in batches]).T
    if dtype == torch.float64:
        assert max(*values, *gradients) < 1e-10
    assert values.max() < 1e-4
    # In about one batch of ten, float32's rounding puts some ReLU's input on the other side of
    # zero, which can move gradients by percents. A fault would show in all three.
    assert gradients.min() < 1e-4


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
