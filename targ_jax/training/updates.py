"""The training state, the optimiser, and the compiled steps that change and measure them."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from targ_jax.devices import Devices, exactly
from targ_jax.errors import TargError
from targ_jax.model.targ import Parameters, TargModel, split
from targ_jax.training import objective
from targ_jax.training.objective import Figures
from targ_jax.training.packs import Pack

# Word overlap is measured in the word embeddings, so they must mean the same after training.
_ALWAYS_FROZEN = (
    *("knowledge_encoder.", "turn_encoder.embed_tokens.", "turn_encoder.pooler."),
    "generator.final_logits_bias",  # a constant in transformers too
)
_GROUPS = {"generator.": "generator", "head.bridge.": "bridge", "head.": "head", "": "encoder"}
_GENERATING_GROUPS = ("generator", "bridge")
_GENERATOR_MATRIX = re.compile(r"generator\..*(_proj|fc1|fc2|embed_tokens)\.weight")


class State(NamedTuple):
    """A checkpoint holds all but `rounded`. Each group of parameters has its own optimiser."""

    step: jax.Array
    frozen: Parameters
    rounded: Parameters  # the generator's frozen matrices, ready in the products' dtype
    trained: dict[str, Parameters]
    optimisers: dict[str, optax.OptState]

    def parameters(self) -> Parameters:
        return functools.reduce(dict.__or__, self.trained.values(), self.frozen)

    def working_parameters(self) -> Parameters:
        return self.parameters() | self.rounded


class Tally(NamedTuple):
    """Figures that add up over steps."""

    sums: Figures
    counts: Figures


class Updater:
    """Owns the compiled functions of a run. They take batches shaped [rounds, devices, ...]."""

    def __init__(
        self, model: TargModel, config: ConfigDict, devices: Devices, steps: int, joint_steps: int
    ) -> None:
        self._train, self._seed, self._devices = config.train, config.seed, devices
        self._dtype = model.turn_encoder.compute.dtype
        parameters, self.rebuild = split(model)
        self._groups = _group(list(parameters), tuple(self._train.frozen))
        head_rate = self._train.head_learning_rate
        self.schedules = {
            "head": self._schedule(head_rate, steps),
            "encoder": self._schedule(self._train.encoder_learning_rate, steps),
            "bridge": self._schedule(head_rate / 3, joint_steps),
            "generator": self._schedule(self._train.generator_learning_rate, joint_steps),
        }
        shapes = jax.eval_shape(self._initial, parameters)
        self.shardings = devices.for_parameters(shapes)
        self.abstract_state = jax.tree.map(
            lambda x, sharding: x.update(sharding=sharding), shapes, self.shardings
        )
        outputs = (self.shardings, devices.replicated, devices.replicated)
        self.update = jax.jit(exactly(self._update), donate_argnums=0, out_shardings=outputs)
        self.measure = jax.jit(exactly(self._measure), out_shardings=devices.replicated)

    def trains(self, *prefixes: str) -> bool:
        """Whether it changes any parameter whose name starts so."""
        trained = (names for group, names in self._groups.items() if group != "frozen")
        return any(name.startswith(prefixes) for names in trained for name in names)

    def initial_state(self, model: TargModel) -> State:
        parameters, _ = split(model)
        parameters = self._devices.put(parameters, self._devices.for_parameters(parameters))
        return jax.jit(self._initial, out_shardings=self.shardings)(parameters)

    def rounded(self, state: State) -> State:
        """A restored state, with its rounded copies made for this run's precision."""
        make = jax.jit(self._round, out_shardings=self.shardings.rounded)
        return state._replace(rounded=make(state.frozen))

    def fetch(self, state: State) -> TargModel:
        """The model, with its parameters on the host. All hosts must call it together."""
        return self.rebuild(self._devices.fetch(state.parameters()))

    def means(self, tally: Tally) -> dict[str, Any]:
        train = self._train
        weights = train.selection_weight, train.grounding_weight, train.phrase_weight
        return objective.means(*tally, *weights)

    def gradients(
        self, state: State, batch: Pack, encodings: jax.Array | None
    ) -> tuple[dict[str, Parameters], Tally]:
        """The gradient of the step's loss, for the groups that take part in it."""
        counts = objective.counts(batch)
        idle = _GENERATING_GROUPS if batch.replies is None else ()
        active = {name: group for name, group in state.trained.items() if name not in idle}
        step_key = jax.random.fold_in(jax.random.key(self._seed), state.step)

        def loss(
            groups: dict[str, Parameters], packs: Pack, places: jax.Array
        ) -> tuple[Any, Figures]:
            model = self.rebuild(
                state._replace(trained=state.trained | groups).working_parameters()
            )
            keys = jax.vmap(functools.partial(jax.random.fold_in, step_key))(places)
            sums = _sums(model, packs, encodings, keys)
            return self.means(Tally(sums, counts))["loss"], sums

        gradient = functools.partial(jax.grad(loss, has_aux=True), active)
        gradients, sums = _add_rounds(gradient, batch)
        return gradients, Tally(sums, counts)

    def _update(
        self, state: State, batch: Pack, encodings: jax.Array | None
    ) -> tuple[State, Tally, jax.Array]:
        gradients, tally = self.gradients(state, batch, encodings)
        trained, optimisers = dict(state.trained), dict(state.optimisers)
        for name, group in gradients.items():
            change, optimisers[name] = self._optimiser(name).update(
                group, optimisers[name], trained[name]
            )
            trained[name] = optax.apply_updates(trained[name], change)
        state = state._replace(step=state.step + 1, trained=trained, optimisers=optimisers)
        return state, tally, optax.tree.norm(gradients)

    def _measure(self, state: State, batch: Pack, encodings: jax.Array | None) -> Tally:
        model = self.rebuild(state.working_parameters())
        sums = _add_rounds(lambda packs, _: _sums(model, packs, encodings, None), batch)
        return Tally(sums, objective.counts(batch))

    def _initial(self, parameters: Parameters) -> State:
        trained = {
            group: {name: parameters[name] for name in names}
            for group, names in self._groups.items()
        }
        frozen = trained.pop("frozen")
        optimisers = {name: self._optimiser(name).init(group) for name, group in trained.items()}
        return State(jnp.zeros((), jnp.int32), frozen, self._round(frozen), trained, optimisers)

    def _round(self, frozen: Parameters) -> Parameters:
        return {
            name: x.astype(self._dtype)
            for name, x in frozen.items()
            if x.dtype != self._dtype and _GENERATOR_MATRIX.fullmatch(name)
        }

    def _optimiser(self, group: str) -> optax.GradientTransformation:
        def decays(parameters: Parameters) -> dict[str, bool]:
            return {name: name.endswith(".weight") and x.ndim > 1 for name, x in parameters.items()}

        decay = self._train.head_weight_decay if group == "head" else self._train.weight_decay
        return optax.chain(
            optax.clip_by_global_norm(self._train.max_gradient_norm),
            optax.adamw(self.schedules[group], weight_decay=decay, mask=decays),
        )

    def _schedule(self, peak: float, steps: int) -> optax.Schedule:
        """A straight rise and a straight fall. Neither the first step nor the last is wasted."""
        rise = self._train.warmup_fraction * steps + 1
        fall = max(steps + 1 - rise, 1)
        return lambda step: peak * jnp.minimum((step + 1) / rise, (steps - step) / fall).clip(0, 1)


def _group(names: list[str], frozen: tuple[str, ...]) -> dict[str, list[str]]:
    parts = ("head.", "turn_encoder.", "generator.")
    for prefix in frozen:
        present = any(name.startswith(prefix) for name in names)
        part = next((part for part in parts if prefix.startswith(part)), "")
        if not present and any(name.startswith(part) for name in names):
            raise TargError(f"config.train.frozen: no parameter's name starts with {prefix!r}")
    groups: dict[str, list[str]] = {}
    for name in names:
        group = next(group for prefix, group in _GROUPS.items() if name.startswith(prefix))
        is_frozen = name.startswith(frozen + _ALWAYS_FROZEN)
        groups.setdefault("frozen" if is_frozen else group, []).append(name)
    return groups


def _sums(
    model: TargModel, packs: Pack, encodings: jax.Array | None, keys: jax.Array | None
) -> Figures:
    """The total over one pack for each device."""
    each = jax.vmap(lambda pack, key: objective.sums(model, pack, encodings, key))(packs, keys)
    return {name: values.sum() for name, values in each.items()}


def _add_rounds(function: Callable[[Pack, jax.Array], Any], batch: Pack) -> Any:
    """Adds up what `function` gives for each round's packs and their places in the step."""
    rounds, devices = batch.turn_texts.shape[:2]
    arguments = (batch, jnp.arange(rounds * devices).reshape(rounds, devices))
    first = jax.tree.map(lambda x: x[0], arguments)
    if rounds == 1:
        return function(*first)

    def add(total: Any, one_round: tuple[Pack, jax.Array]) -> tuple[Any, None]:
        return optax.tree.add(total, function(*one_round)), None

    return jax.lax.scan(add, optax.tree.zeros_like(jax.eval_shape(function, *first)), arguments)[0]
