"""The paper's parser in plain PyTorch: the baseline for speed, and the oracle for parity."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

DECODING_STEPS = 27  # the original decodes this many, whatever the question


class TorchParser(nn.Module):
    """Takes its sizes and weights from the parameters of a `jaxvqa` LSTM parser."""

    def __init__(self, params: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        weights = {name: torch.tensor(np.array(array)) for name, array in params.items()}
        embedding = weights["words.embedding"].shape[1]
        width = weights["rightward.0.recurrent"].shape[0]
        layers = sum(name.startswith("decoder") and name.endswith("recurrent") for name in weights)
        self.words = nn.Embedding.from_pretrained(weights["words.embedding"], freeze=False)
        self.symbols = nn.Embedding.from_pretrained(weights["symbols.embedding"], freeze=False)
        self.encoder = nn.LSTM(embedding, width, layers, batch_first=True, bidirectional=True)
        self.decoder = nn.LSTM(embedding, 2 * width, layers, batch_first=True)
        self.mix = nn.Linear(4 * width, 2 * width)
        self.output = nn.Linear(2 * width, len(weights["symbols.embedding"]))
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                if "bias_hh" in name:
                    parameter.zero_()
            for name, parameter in self.counterparts().items():
                transposed = name.endswith(("kernel", "recurrent"))
                parameter.copy_(weights[name].T if transposed else weights[name])

    def counterparts(self) -> dict[str, Tensor]:
        """This model's parameters under jaxvqa's names. Kernels are transposed."""
        found = {"words.embedding": self.words.weight, "symbols.embedding": self.symbols.weight}
        for name, linear in (("mix", self.mix), ("output", self.output)):
            found |= {f"{name}.kernel": linear.weight, f"{name}.bias": linear.bias}
        stacks = {"rightward": self.encoder, "leftward": self.encoder, "decoder": self.decoder}
        parts = {"project.kernel": "weight_ih", "project.bias": "bias_ih", "recurrent": "weight_hh"}
        for name, lstm in stacks.items():
            suffix = "_reverse" if name == "leftward" else ""
            for layer in range(lstm.num_layers):
                for ours, theirs in parts.items():
                    found[f"{name}.{layer}.{ours}"] = getattr(lstm, f"{theirs}_l{layer}{suffix}")
        return found

    def log_probs(self, words: Tensor, targets: Tensor) -> Tensor:
        memory, state = self._encode(words)
        previous = nn.functional.pad(targets[:, :-1], (1, 0))
        log_probs, _ = self._decode(previous, state, memory, words)
        return (log_probs.gather(2, targets[..., None])[..., 0] * (targets != 0)).sum(1)

    def generate(self, words: Tensor, sample: bool) -> tuple[Tensor, Tensor]:
        """Symbols, and their total log-probability up to the end symbol."""
        memory, state = self._encode(words)
        symbol = words.new_zeros((len(words), 1))
        live, total, symbols = memory.new_ones(len(words)), memory.new_zeros(len(words)), []
        for _ in range(DECODING_STEPS):
            log_probs, state = self._decode(symbol, state, memory, words)
            step = log_probs[:, 0]
            symbol = torch.multinomial(step.exp(), 1) if sample else step.argmax(1, keepdim=True)
            total = total + live * step.gather(1, symbol)[:, 0]
            live = live * (symbol[:, 0] != 1)
            symbols.append(symbol)
        return torch.cat(symbols, 1), total

    def _encode(self, words: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        packed = nn.utils.rnn.pack_padded_sequence(
            self.words(words), (words != 0).sum(1).cpu(), batch_first=True, enforce_sorted=False
        )
        memory, state = self.encoder(packed)
        padded, _ = nn.utils.rnn.pad_packed_sequence(memory, batch_first=True)
        return padded, tuple(torch.cat([part[0::2], part[1::2]], 2) for part in state)

    def _decode(
        self, symbols: Tensor, state: tuple[Tensor, ...], memory: Tensor, words: Tensor
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        hidden, state = self.decoder(self.symbols(symbols), state)
        scores = hidden @ memory.transpose(1, 2)
        attention = scores.masked_fill(words[:, None, : memory.shape[1]] == 0, -1e9).softmax(2)
        logits = self.output(self.mix(torch.cat([attention @ memory, hidden], 2)).tanh())
        return logits.index_fill(2, words.new_zeros(1), -1e9).log_softmax(2), state
