import numpy as np
import pytest
from flax import nnx

from targ_jax.model.layers import Linear
from targ_jax.model.rounding import RoundedLinear
from targ_jax.model.weights import fill


@pytest.mark.parametrize("rows", [1, 4, 40])
def test_int8_is_close_for_rows_and_outputs_of_any_scale(rows):
    rng = np.random.default_rng(0)
    scales = np.float32([0, 1e-3, 1, 1e3])
    weight = rng.standard_normal((4, 64), "f4") * scales[:, None]
    x = rng.standard_normal((rows, 64), "f4") * np.arange(1, rows + 1, dtype="f4")[:, None] ** 3
    linear = Linear(64, 4, rngs=nnx.Rngs(0))
    fill(linear, {"weight": weight, "bias": scales}, "here")
    error = RoundedLinear(linear, int8=True)(x) - (x @ weight.T + scales)
    assert np.all(np.abs(error) <= 0.04 * np.linalg.norm(x, axis=1)[:, None] * scales)
