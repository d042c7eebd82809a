from collections import Counter

import jax
import numpy as np
import pytest

from jaxvqa.config import load_config
from jaxvqa.models.parsers.families import architecture_for
from jaxvqa.models.parsers.sequence_parser import END

SEEN = {"words": list("abc"), "tokens": list("xy"), "longest_program": 3}


@pytest.fixture(scope="module")
def tiny():
    return architecture_for({"name": "lstm", "embedding": 4, "width": 4, "layers": 2}, SEEN)


def test_the_papers_parser_has_seven_million_parameters():
    seen = SEEN | {"words": list(map(str, range(25))), "tokens": list(map(str, range(14)))}
    architecture = architecture_for(load_config("nsvqa_3hop").model.to_dict(), seen)
    shapes = jax.eval_shape(lambda: architecture.init(0))
    assert round(sum(leaf.size for leaf in shapes.values()) / 1e6, 1) == 7.0


def test_samples_are_as_frequent_as_their_log_probs_say(tiny):
    params, words = tiny.init(0), np.array([[2, 3, 4, 0]])
    actions = np.asarray(tiny.decode(params, words, jax.random.key(0), 8000))
    rows, counts = zip(*Counter(map(tuple, actions[0])).most_common(5), strict=True)
    log_probs = jax.jit(lambda p: tiny.bind(p).log_probs(words, np.array([rows])))(params)
    np.testing.assert_allclose(np.exp(log_probs[0]), np.array(counts) / 8000, atol=0.015)


def test_the_length_limit_grows_with_the_question(tiny):
    params = tiny.init(0)
    params["output.bias"] = params["output.bias"].at[END].set(-1e3)
    words = np.array([[2] * 400, [2] * 5 + [0] * 395])
    long, short = np.count_nonzero(tiny.decode(params, words)[:, 0], axis=1)
    assert (long, short) == (804, 14)


@pytest.mark.parametrize("sharpness", [1, 300], ids=["samples differ", "samples are mostly alike"])
def test_each_sampled_symbol_is_the_one_that_the_training_pass_gives(tiny, sharpness):
    """Decoding skips padding and shares work among samples. `logits` does neither."""
    params, key = tiny.init(1), jax.random.key(0)
    params["output.kernel"] *= sharpness
    params["output.bias"] = params["output.bias"].at[END].set(-1e3)
    words = np.array([[2, 3, 4, 0, 0], [4, 0, 0, 0, 0], [3, 3, 2, 4, 0]])
    actions = np.asarray(tiny.decode(params, words, key, 16))[..., :6]
    distinct = sum(len(set(map(tuple, rows))) for rows in actions[..., :3])
    assert (3 < distinct <= 12) if sharpness > 1 else distinct > 12

    previous = np.pad(actions[..., :-1], ((0, 0), (0, 0), (1, 0)))
    logits = jax.jit(lambda p: tiny.bind(p).logits(words, previous))(params)
    noise = [jax.random.gumbel(jax.random.fold_in(key, t), logits[:, :, 0].shape) for t in range(6)]
    np.testing.assert_array_equal(actions, 1 + (logits + np.stack(noise, 2))[..., 1:].argmax(-1))
