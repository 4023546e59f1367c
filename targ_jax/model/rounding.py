"""A model for inference, whose matrices are rounded once instead of at every use."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from targ_jax.model.layers import Linear, project, shifted
from targ_jax.model.modernbert import ModernBert
from targ_jax.model.transformer import Stack

# With so few rows a product waits for its weights, and fewer bytes are faster. With more it waits
# for arithmetic, which XLA does faster in bfloat16 than in int8.
INT8_ROWS = 16


class RoundedLinear(nnx.Module):
    """With `int8` it keeps a second copy of its matrix, with a scale for each output."""

    def __init__(self, linear: Linear, int8: bool) -> None:
        weight, dtype = np.asarray(linear.weight.get_value()), linear.dtype
        self.weight = nnx.Param(weight.astype(jnp.dtype(dtype), copy=False))
        self.bias = linear.bias
        self.dtype, self.int8 = dtype, int8
        if int8:
            self.steps, self.scale = map(nnx.Param, jax.device_get(_quantise(weight)))

    def __call__(self, x: jax.Array) -> jax.Array:
        rows = x.reshape(-1, x.shape[-1])
        if not self.int8 or len(rows) > INT8_ROWS:
            return shifted(project(x, self.weight[...], self.dtype), self.bias)
        # As in `project`, one row is far slower than two, and the matrix is best on the left.
        steps, scale = _quantise(jnp.pad(rows, [(0, len(rows) == 1), (0, 0)]))
        sums = jnp.einsum("oi,mi->om", self.steps[...], steps, preferred_element_type=jnp.int32)
        result = jax.lax.optimization_barrier(sums).T * scale[:, None] * self.scale[...]
        return shifted(result[: len(rows)].reshape(*x.shape[:-1], -1), self.bias)


def round_stack(stack: Stack | ModernBert, int8: bool = False) -> None:
    """Replaces the linear maps of its layers, whose parameters must be on the host."""
    for _, module in list(nnx.iter_modules(stack.layers)):
        for name, child in list(vars(module).items()):
            if isinstance(child, Linear):
                setattr(module, name, RoundedLinear(child, int8))


@jax.jit
def _quantise(rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    scale = jnp.abs(rows).max(axis=1) / 127 + 1e-30
    return jnp.round(rows / scale[:, None]).astype(jnp.int8), scale
