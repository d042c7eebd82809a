"""The control that never sees the image."""

from flax import nnx
from jaxtyping import Array, Float

from jaxvqa.nn.clip import ClipText
from jaxvqa.nn.transformer import Inputs


class QuestionOnly(nnx.Module):
    """A text transformer and a linear layer. Its accuracy is what the wording gives away."""

    def __init__(self, backbone: ClipText, answers: int, *, rngs: nnx.Rngs) -> None:
        self.backbone = backbone
        self.head = nnx.Linear(backbone.tokens.features, answers, rngs=rngs)

    def __call__(
        self, inputs: Inputs, rngs: nnx.Rngs | None = None
    ) -> Float[Array, "batch answers"]:
        return self.head(self.backbone(inputs.tokens, inputs.lengths, rngs))
