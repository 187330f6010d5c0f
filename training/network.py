"""The scorer in torch, for training: frozen weights, low-rank adapters and a linear readout.

It is written out, not taken from transformers, to train in minutes on one core: windows are
packed with little padding, and the frozen lower layers run once per window and not once an epoch.
"""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from importance_daemon.model import FORMS
from importance_daemon.model.checkpoint import HEADS, NORM_EPSILON, WIDTH, Checkpoint
from importance_daemon.model.encoder import Encoder
from importance_daemon.model.graph import build_graph
from importance_daemon.model.head import OUTPUTS, SALIENCE, SCORE, Head
from importance_daemon.model.windows import WINDOW_TOKENS, Tokens

RANK = 16
# A step leaves out this share of a window's tokens, counting those beyond a short text's length.
DROPPED_SHARE, SPARED_TOKENS = 0.4, 32
_SHELF = WINDOW_TOKENS + 2
# Lets the few plain numbers learn faster than the matrices, under one learning rate.
_GAIN = 5


class Linear(nn.Module):
    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        super().__init__()
        self.name = f"{name}.weight"
        self.weight = nn.Buffer(torch.tensor(checkpoint.tensor(self.name)))
        self.bias = nn.Buffer(torch.tensor(checkpoint.tensor(f"{name}.bias")))
        outputs, inputs = self.weight.shape
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, states: Tensor) -> Tensor:
        result = functional.linear(states, self.weight, self.bias)
        down, up = self.down.to(states.dtype), self.up.to(states.dtype)
        return result.addmm_(functional.linear(states, down), up.T)


class Norm(nn.Module):
    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        super().__init__()
        self.weight = nn.Buffer(torch.tensor(checkpoint.tensor(f"{name}.weight")))
        self.bias = nn.Buffer(torch.tensor(checkpoint.tensor(f"{name}.bias")))

    def forward(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, (WIDTH,), self.weight, self.bias, NORM_EPSILON)


class Layer(nn.Module):
    def __init__(self, checkpoint: Checkpoint, index: int) -> None:
        super().__init__()
        name = f"encoder.layer.{index}"
        self.projections = nn.ModuleList(
            Linear(checkpoint, f"{name}.attention.self.{role}")
            for role in ("query", "key", "value")
        )
        self.mix = Linear(checkpoint, f"{name}.attention.output.dense")
        self.mix_norm = Norm(checkpoint, f"{name}.attention.output.LayerNorm")
        self.expand = Linear(checkpoint, f"{name}.intermediate.dense")
        self.shrink = Linear(checkpoint, f"{name}.output.dense")
        self.shrink_norm = Norm(checkpoint, f"{name}.output.LayerNorm")

    def forward(self, states: Tensor, barriers: Tensor) -> Tensor:
        """`barriers` is added to the affinities, to keep the windows of one shelf apart."""
        shelves, _, room, _ = barriers.shape
        query, key, value = (
            project(states).view(shelves, room, HEADS, -1).transpose(1, 2)
            for project in self.projections
        )
        # In bfloat16, torch's fused attention takes several times as long to differentiate.
        affinity = (query * query.shape[-1] ** -0.5) @ key.mT
        attended = (affinity.add_(barriers).softmax(-1) @ value).transpose(1, 2)
        states = self.mix_norm(states + self.mix(attended.reshape(-1, WIDTH)))
        return self.shrink_norm(states + self.shrink(functional.gelu(self.expand(states))))


class Network(nn.Module):
    def __init__(self, checkpoint: Checkpoint, frozen: int, layers: int, dtype: torch.dtype):
        super().__init__()
        # The frozen layers run as they do in the product, and their states are kept.
        lower = Encoder(checkpoint, build_graph(checkpoint.tensor, frozen))
        self.lower_states = functools.cache(lambda each: torch.tensor(lower.states(each)).to(dtype))
        self.upper = nn.ModuleList(Layer(checkpoint, i) for i in range(frozen, layers))
        for published in self.upper.buffers():
            published.data = published.to(dtype)
        self.readout = nn.Parameter(torch.zeros(OUTPUTS, WIDTH))
        self.bias = nn.Parameter(torch.zeros(OUTPUTS))
        self.form_biases = nn.Parameter(torch.zeros(len(FORMS), OUTPUTS))
        self.opening_bonus = nn.Parameter(torch.tensor(1 / _GAIN))
        self.centre, self.spread = torch.zeros(WIDTH), 1.0

    @torch.no_grad()
    def standardise(self, sample: Sequence[Tokens]) -> None:
        """The encoder's vectors all point much the same way, which would slow the readout down."""
        vectors = self.vectors(sample)
        self.centre, self.spread = vectors.mean(dim=0), 2 * vectors.std(dim=0).mean().item()

    @torch.no_grad()
    def take_adapters(self, tensors: dict[str, Tensor]) -> None:
        """They may be of any rank."""
        for name, parameter in self._adapters().items():
            parameter.set_(tensors.get(name, parameter).float().clone())

    @torch.no_grad()
    def take_readout(self, tensors: dict[str, Tensor]) -> None:
        """The reverse of `head`. Outputs that the earlier head lacks start from nothing."""
        readout, count = tensors["readout"].clone(), len(tensors["readout"])
        biases = tensors["biases"] + readout @ self.centre
        readout[SALIENCE] -= readout[SCORE]
        self.readout[:count] = readout * self.spread
        self.bias[:count] = biases[0]
        self.form_biases[:, :count] = (biases - biases[0]) / _GAIN
        self.opening_bonus.fill_(tensors["opening_bonus"].item() / _GAIN)

    def forward(self, notes: Sequence[dict[Tokens, float]], forms: Sequence[str]) -> Tensor:
        """Return each note's logits, as `Head.read` does.

        A note maps each of its sampled windows, the first one first, to the tokens it stands for.
        """
        vectors = self.vectors([window for note in notes for window in note])
        outputs = (vectors - self.centre) / self.spread @ self.readout.T
        pooled = []
        for note, rows in zip(notes, outputs.split([len(note) for note in notes]), strict=True):
            # A window's own score counts towards its say, so that one crucial line is heard.
            salience = rows[:, SALIENCE] + rows[:, SCORE].detach()
            salience = salience + torch.tensor(list(note.values())).log()
            salience[0] += _GAIN * self.opening_bonus
            pooled.append(torch.softmax(salience, dim=0) @ rows)
        return torch.stack(pooled) + self._biases()[[FORMS.index(form) for form in forms]]

    @torch.no_grad()
    def head(self) -> Head:
        readout = self.readout / self.spread
        readout[SALIENCE] += readout[SCORE]
        adapters = {name: each.detach().numpy() for name, each in self._adapters().items()}
        biases = self._biases() - readout @ self.centre
        return Head(adapters, readout.numpy(), biases.numpy(), _GAIN * self.opening_bonus.item())

    def _adapters(self) -> dict[str, Tensor]:
        return {
            f"{module.name}.{part}": getattr(module, part)
            for module in self.upper.modules()
            if isinstance(module, Linear)
            for part in ("down", "up")
        }

    def _biases(self) -> Tensor:
        has_form = torch.tensor([[bool(form)] for form in FORMS])
        return self.bias + _GAIN * self.form_biases * has_form

    def vectors(self, windows: Sequence[Tokens]) -> Tensor:
        """Return the mean of each window's states."""
        lower = [self.lower_states(window) for window in windows]
        if torch.is_grad_enabled():
            lower = [_thinned(each) for each in lower]
        owners = _shelve([len(each) for each in lower])
        belongs = owners.flatten() == torch.arange(len(windows))[:, None]
        states = lower[0].new_zeros(owners.numel(), WIDTH)
        states[belongs.nonzero()[:, 1]] = torch.cat(lower)
        is_apart = owners[:, None, :, None] != owners[:, None, None, :]
        barriers = torch.where(is_apart, -torch.inf, 0).to(states.dtype)
        for layer in self.upper:
            states = layer(states, barriers)
        return belongs / belongs.sum(1, keepdim=True) @ states.float()


def _thinned(states: Tensor) -> Tensor:
    """Leave some tokens out, which saves time and makes a note harder to learn by heart."""
    dropped = int(DROPPED_SHARE * max(0, len(states) - SPARED_TOKENS))
    return states[torch.randperm(len(states))[dropped:]]


def _shelve(lengths: Sequence[int]) -> Tensor:
    """Pack windows onto shelves of one length. Return whose each place is, or -1."""
    shelves: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        shelf = next((each for each in shelves if len(each) + lengths[index] <= _SHELF), None)
        if shelf is None:
            shelves.append(shelf := [])
        shelf += [index] * lengths[index]
    return torch.tensor([shelf + [-1] * (_SHELF - len(shelf)) for shelf in shelves])
