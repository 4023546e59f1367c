"""A model for inference, whose matrices are rounded once instead of at every use."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from targ_jax.model.layers import Linear, project, shifted
from targ_jax.model.modernbert import ModernBert
from targ_jax.model.transformer import Stack


class RoundedLinear(nnx.Module):
    """In int8 each row has a scale of its own, so a reply does not depend on its batch."""

    def __init__(self, linear: Linear, int8: bool) -> None:
        weight, dtype = np.asarray(linear.weight.get_value()), linear.dtype
        self.bias = linear.bias
        self.dtype, self.int8 = dtype, int8
        if int8:
            self.weight, self.scale = map(nnx.Param, jax.device_get(_quantise(weight)))
        else:
            self.weight = nnx.Param(weight.astype(jnp.dtype(dtype), copy=False))

    def __call__(self, x: jax.Array) -> jax.Array:
        if not self.int8:
            return shifted(project(x, self.weight[...], self.dtype), self.bias)
        # As in `project`, one row is far slower than two, and the matrix is best on the left.
        rows = x.reshape(-1, x.shape[-1])
        steps, scale = _quantise(jnp.pad(rows, [(0, len(rows) == 1), (0, 0)]))
        sums = jnp.einsum(
            "oi,mi->om",
            self.weight[...],
            steps,
            precision="default",
            preferred_element_type=jnp.int32,
        )
        result = jax.lax.optimization_barrier(sums).T * scale[:, None] * self.scale[...]
        return shifted(result[: len(rows)].reshape(*x.shape[:-1], -1), self.bias)


def round_stack(stack: Stack | ModernBert, int8: bool = False) -> None:
    """Replaces the linear maps of its layers, whose parameters must be on the host.

    int8 pays where a product waits for its weights, as in a step of decoding. The projections of
    the source wait for arithmetic, and are left out.
    """
    for path, module in list(nnx.iter_modules(stack.layers)):
        for name, child in list(vars(module).items()):
            if isinstance(child, Linear):
                of_source = "encoder_attn" in path and name in ("k_proj", "v_proj")
                setattr(module, name, RoundedLinear(child, int8 and not of_source))


@jax.jit
def _quantise(rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    scale = jnp.abs(rows).max(axis=1) / 127 + 1e-30
    return jnp.round(rows / scale[:, None]).astype(jnp.int8), scale
