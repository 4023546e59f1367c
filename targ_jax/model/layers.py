"""The building blocks, with PyTorch's parameter names and layouts."""

import dataclasses
import functools
import math

import jax
import jax.numpy as jnp
from flax import nnx

INITIAL_DEVIATION = 0.02  # as in BERT and BART
FEW_ROWS = 64


@dataclasses.dataclass(frozen=True)
class Compute:
    """How a model is run, as opposed to what it is."""

    dtype: str = "float32"  # of the products' operands; sums and weights are always float32
    dropout: float = 0.1  # on embeddings and residual branches
    remat: bool = False  # recompute each layer in the backward pass, to save memory


class Linear(nnx.Module):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        dtype: str = "float32",
        *,
        bias: bool = True,
        rngs: nnx.Rngs,
    ) -> None:
        self.weight = nnx.Param(INITIAL_DEVIATION * rngs.normal((outputs, inputs)))
        self.bias = nnx.Param(jnp.zeros(outputs)) if bias else None
        self.dtype = dtype

    def __call__(self, x: jax.Array) -> jax.Array:
        return shifted(project(x, self.weight[...], self.dtype), self.bias)


class Embedding(nnx.Module):
    def __init__(self, count: int, width: int, *, rngs: nnx.Rngs) -> None:
        self.weight = nnx.Param(INITIAL_DEVIATION * rngs.normal((count, width)))

    def __call__(self, ids: jax.Array) -> jax.Array:
        return jnp.take(self.weight[...], ids, axis=0).astype(jnp.float32)


class LayerNorm(nnx.Module):
    def __init__(self, width: int, epsilon: float = 1e-5, *, bias: bool = True) -> None:
        self.weight = nnx.Param(jnp.ones(width))
        self.bias = nnx.Param(jnp.zeros(width)) if bias else None
        self.epsilon = epsilon

    def __call__(self, x: jax.Array) -> jax.Array:
        centred = x - x.mean(-1, keepdims=True)
        variance = jnp.square(centred).mean(-1, keepdims=True)
        scaled = centred * jax.lax.rsqrt(variance + self.epsilon) * self.weight[...]
        return shifted(scaled, self.bias)


def shifted(x: jax.Array, bias: nnx.Param | None) -> jax.Array:
    return x if bias is None else x + bias[...]


def project(x: jax.Array, weight: jax.Array, dtype: str) -> jax.Array:
    """x [..., in] times weight [out, in]."""
    rows = x.reshape(-1, x.shape[-1])
    if len(rows) == 1 and dtype != "float32":
        # XLA has no fast CPU kernel for one narrow row: two take an eighth of the time.
        result = product("mi,oi->mo", dtype, jnp.pad(rows, [(0, 1), (0, 0)]), weight)[:1]
    else:
        result = inner_products(rows, weight, dtype, few=1 < len(rows) <= FEW_ROWS)
    return result.reshape(*x.shape[:-1], len(weight))


def inner_products(a: jax.Array, b: jax.Array, dtype: str, few: bool) -> jax.Array:
    """Each row of a [..., M, I] times each of b [..., O, I]. `few` says that M is small."""
    batch = "bh"[: a.ndim - 2]
    spec = f"{batch}mi,{batch}oi->{batch}mo"
    if few and dtype == "float32":
        # XLA's float32 CPU kernel repacks its right operand at every call, which for a few rows
        # takes as long as the product. The barrier stops the compiler from swapping them back.
        return jax.lax.optimization_barrier(product(spec, dtype, b, a)).mT
    return product(spec, dtype, a, b)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def product(spec: str, dtype: str, a: jax.Array, b: jax.Array) -> jax.Array:
    """An einsum of operands rounded to `dtype`, summed in float32, in both passes.

    JAX's own derivative would multiply by the float32 cotangent, at float32's speed.
    """
    a, b, precision = a.astype(dtype), b.astype(dtype), None if dtype == "float32" else "default"
    return jnp.einsum(spec, a, b, precision=precision, preferred_element_type=jnp.float32)


def _product_forward(
    spec: str, dtype: str, a: jax.Array, b: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    a, b = a.astype(dtype), b.astype(dtype)
    return product(spec, dtype, a, b), (a, b)


def _product_backward(
    spec: str, dtype: str, operands: tuple[jax.Array, jax.Array], cotangent: jax.Array
) -> tuple[jax.Array, jax.Array]:
    a, b = operands
    left, right, result = spec.replace("->", ",").split(",")
    cotangent = cotangent.astype(dtype)
    return (
        _summing_last(result, right, left, dtype, cotangent, b),
        _summing_last(result, left, right, dtype, cotangent, a),
    )


def _summing_last(
    left: str, right: str, result: str, dtype: str, a: jax.Array, b: jax.Array
) -> jax.Array:
    """`product`, after copying `a` so that the summed axis is its last.

    Summed along another axis, XLA's bfloat16 CPU product is two to seven times slower.
    """
    if left[-1] in result and dtype != "float32" and jax.default_backend() == "cpu":
        a, left = jax.lax.optimization_barrier(a.mT), left[:-2] + left[:-3:-1]
    return product(f"{left},{right}->{result}", dtype, a, b)


product.defvjp(_product_forward, _product_backward)


def gelu(x: jax.Array) -> jax.Array:
    """The exact GELU. `jax.nn.gelu` goes through erfc, which is slower."""
    return 0.5 * x * (1 + jax.lax.erf(x * math.sqrt(0.5)))


def dropout(x: jax.Array, rate: float, key: jax.Array | None) -> jax.Array:
    """Zero a share `rate` of x and scale up the rest; do nothing without a key."""
    if key is None or rate == 0:
        return x
    # MurmurHash3's finaliser on a randomly offset counter: a few instructions that fuse with
    # their neighbours, where Threefry takes a hundred and a pass over memory.
    bits = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape) + jax.random.bits(key)
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return jnp.where(bits >= jnp.uint32(rate * 2**32), x / (1 - rate), 0)


def split_key(key: jax.Array | None, count: int) -> list[jax.Array | None]:
    return [None] * count if key is None else list(jax.random.split(key, count))
