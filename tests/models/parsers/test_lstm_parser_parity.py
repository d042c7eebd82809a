import jax
import numpy as np
import pytest

from jaxvqa.models.parsers.families import architecture_for

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch", reason="install the `parity` extra")

WORDS = np.array([[2, 3, 4, 5, 6, 0, 0, 0], [6, 2, 0, 0, 0, 0, 0, 0], [3, 3, 1, 4, 2, 5, 6, 0]])
TARGETS = np.array([[2, 3, 4, 1, 0], [4, 1, 0, 0, 0], [3, 3, 2, 4, 1]])


@pytest.fixture(scope="module")
def pair():
    from benchmarks.torch_parser import TorchParser

    model = {"name": "lstm", "embedding": 6, "width": 5, "layers": 2}
    ours = architecture_for(
        model, {"words": list("abcde"), "tokens": list("xyz"), "longest_program": 4}
    )
    params = {name: 2 * array for name, array in ours.init(0).items()}
    return ours, params, TorchParser(params)


def test_likelihood_and_gradient_parity(pair):
    ours, params, theirs = pair
    loss, grads = jax.jit(
        jax.value_and_grad(lambda p: ours.bind(p).target_log_probs(WORDS, TARGETS).sum())
    )(params)
    expected = theirs.log_probs(torch.tensor(WORDS), torch.tensor(TARGETS)).sum()
    expected.backward()
    assert float(loss) == pytest.approx(expected.item(), abs=1e-4)
    assert theirs.counterparts().keys() == grads.keys()
    for name, parameter in theirs.counterparts().items():
        grad = parameter.grad.T if name.endswith(("kernel", "recurrent")) else parameter.grad
        np.testing.assert_allclose(grads[name], grad, atol=1e-4, err_msg=name)


def test_greedy_decoding_parity(pair):
    ours, params, theirs = pair
    expected = theirs.generate(torch.tensor(WORDS), sample=False)[0].numpy()
    for row, other in zip(np.asarray(ours.decode(params, WORDS))[:, 0], expected, strict=True):
        emitted = np.count_nonzero(row)
        assert emitted > 0
        assert list(row[:emitted]) == list(other[:emitted])
