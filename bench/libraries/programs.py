"""Small uses of public libraries. Each gives a function and its arguments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Program = tuple[Callable[..., Any], tuple[Any, ...]]
PROGRAMS: dict[str, Callable[[], Program]] = {}


def program(make: Callable[[], Program]) -> Callable[[], Program]:
    PROGRAMS[make.__name__] = make
    return make


def normal(*shape: int) -> jax.Array:
    return jnp.asarray(np.random.default_rng(shape).standard_normal(shape), jnp.float32)


def standing_humanoid() -> tuple[Any, Any]:
    """MuJoCo's model and state, once the feet have touched the ground."""
    import mujoco
    from mujoco import mjx

    path = Path(mjx.__file__).parent / "test_data/humanoid/humanoid.xml"
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 20)
    return model, data


@program
def mjx_humanoid() -> Program:
    from mujoco import mjx

    model, state = standing_humanoid()
    physics, data = mjx.put_model(model), mjx.put_data(model, state)

    def step(positions: jax.Array, velocities: jax.Array, warm: jax.Array) -> Any:
        after = mjx.step(
            physics, data.replace(qpos=positions, qvel=velocities, qacc_warmstart=warm)
        )
        return after.qpos, after.qvel

    return step, (data.qpos, data.qvel, data.qacc_warmstart)


@program
def mjx_humanoid_32() -> Program:
    step, arguments = mjx_humanoid()
    return jax.vmap(step), tuple(jnp.tile(x, (32, 1)) for x in arguments)


@program
def brax_ant() -> Program:
    from brax import envs

    ant = envs.get_environment("ant", backend="generalized")
    start = jax.jit(ant.reset)(jax.random.PRNGKey(0))
    return lambda state, action: ant.step(state, action).obs, (start, 0.1 * normal(ant.action_size))


def solve_ode(field: Any, solver: Any, start: jax.Array, end: float) -> Any:
    import diffrax

    return diffrax.diffeqsolve(
        diffrax.ODETerm(field),
        solver,
        0.0,
        end,
        0.01,
        start,
        saveat=diffrax.SaveAt(ts=jnp.linspace(0, end, 32)),
        stepsize_controller=diffrax.PIDController(rtol=1e-4, atol=1e-6),
        throw=False,
    ).ys


@program
def diffrax_stiff() -> Program:
    import diffrax

    def brusselator(_t: Any, y: jax.Array, _: Any) -> jax.Array:
        u, v = y.reshape(2, -1)
        spread = [5 * (jnp.roll(x, 1) - 2 * x + jnp.roll(x, -1)) for x in (u, v)]
        return jnp.concatenate([1 + u * u * v - 4 * u + spread[0], 3 * u - u * u * v + spread[1]])

    return lambda y: solve_ode(brusselator, diffrax.Kvaerno5(), y, 5.0), (1 + 0.1 * normal(16),)


@program
def diffrax_neural_gradient() -> Program:
    import diffrax

    def loss(weights: list[jax.Array], starts: jax.Array) -> jax.Array:
        def field(_t: Any, y: jax.Array, _: Any) -> jax.Array:
            return jnp.tanh(jnp.tanh(y @ weights[0]) @ weights[1]) @ weights[2]

        paths = jax.vmap(lambda y: solve_ode(field, diffrax.Tsit5(), y, 2.0))(starts)
        return jnp.mean(paths**2)

    return jax.grad(loss), (
        [normal(4, 64) / 2, normal(64, 64) / 8, normal(64, 4) / 8],
        normal(32, 4),
    )


@program
def optimistix_fit() -> Program:
    import optimistix

    t = jnp.linspace(0, 10, 500)

    def curve(p: jax.Array) -> jax.Array:
        height, centre, width = p.reshape(3, -1, 1)
        return (height * jnp.exp(-(((t - centre) / width) ** 2))).sum(axis=0)

    def fit(guess: jax.Array, y: jax.Array) -> Any:
        solver = optimistix.LevenbergMarquardt(rtol=1e-3, atol=1e-3)
        return optimistix.least_squares(lambda p, _: curve(p) - y, solver, guess, throw=False).value

    truth = jnp.array([1, 2, 3, 2, 2, 4, 6, 8, 0.5, 0.6, 0.7, 0.5])
    return fit, (truth + 0.1 * normal(12), curve(truth))


@program
def blackjax_nuts() -> Program:
    import blackjax

    def sample(key: jax.Array, x: jax.Array, labels: jax.Array) -> Any:
        def density(w: jax.Array) -> jax.Array:
            return jax.nn.log_sigmoid(labels * (x @ w)).sum() - w @ w / 2

        nuts = blackjax.nuts(density, 0.02, jnp.ones(25))

        def step(state: Any, key: jax.Array) -> Any:
            state, _ = nuts.step(key, state)
            return state, state.position

        return jax.lax.scan(step, nuts.init(jnp.zeros(25)), jax.random.split(key, 10))[1]

    return sample, (jax.random.PRNGKey(0), normal(1000, 25), jnp.sign(normal(1000)))


@program
def numpyro_svi() -> Program:
    import numpyro
    from numpyro import distributions, infer

    groups = np.arange(2000) % 50

    def model(x: jax.Array, y: jax.Array) -> None:
        spread = numpyro.sample("spread", distributions.HalfNormal(1))
        offsets = numpyro.sample(
            "offsets", distributions.Normal(0, spread).expand([50]).to_event(1)
        )
        slopes = numpyro.sample("slopes", distributions.Normal(0, 1).expand([8]).to_event(1))
        with numpyro.plate("rows", len(y)):
            numpyro.sample("y", distributions.StudentT(4, offsets[groups] + x @ slopes), obs=y)

    guide = infer.autoguide.AutoNormal(model)
    svi = infer.SVI(model, guide, numpyro.optim.Adam(0.01), infer.Trace_ELBO())
    data = normal(2000, 8), normal(2000)
    start = svi.init(jax.random.PRNGKey(0), *data)

    def train(x: jax.Array, y: jax.Array) -> Any:
        return jax.lax.scan(lambda state, _: svi.update(state, x, y), start, length=50)[1]

    return train, data


def training_step(network: Any, x: jax.Array) -> Program:
    import optax

    key, optimizer = jax.random.PRNGKey(0), optax.adamw(1e-3, eps=1e-4)

    def step(weights: Any, state: Any, x: jax.Array, key: jax.Array) -> Any:
        def loss(weights: Any) -> Any:
            scores = network.apply(weights, x, rngs={"dropout": key})
            labels = jnp.arange(len(x)) % 10
            return optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean()

        updates, state = optimizer.update(jax.grad(loss)(weights), state, weights)
        return optax.apply_updates(weights, updates), state

    weights = network.init({"params": key, "dropout": key}, x)
    return step, (weights, optimizer.init(weights), x, key)


@program
def flax_convolutions() -> Program:
    from flax import linen as nn

    def pool(x: jax.Array) -> Any:
        return nn.avg_pool(nn.relu(x), (2, 2), (2, 2))

    layers = [nn.Conv(32, (3, 3)), pool, nn.Conv(64, (3, 3)), pool, lambda x: x.reshape(len(x), -1)]
    network = nn.Sequential([*layers, nn.Dense(256), nn.relu, nn.Dense(10)])
    return training_step(network, normal(32, 28, 28, 1))


@program
def flax_transformer() -> Program:
    from flax import linen as nn

    class Encoder(nn.Module):  # type: ignore[misc]
        @nn.compact  # type: ignore[misc]
        def __call__(self, x: jax.Array) -> Any:
            for _ in range(2):
                attention = nn.MultiHeadAttention(4, dropout_rate=0.1, deterministic=False)
                x += attention(nn.LayerNorm()(x))
                hidden = nn.gelu(nn.Dense(512)(nn.LayerNorm()(x)))
                x += nn.Dense(128)(nn.Dropout(0.1, deterministic=False)(hidden))
            return nn.Dense(10)(x.mean(axis=1))

    return training_step(Encoder(), normal(8, 64, 128))


@program
def jax_md_fluid() -> Program:
    from jax_md import energy, simulate, space

    displacement, shift = space.periodic(9.0)
    start, step = simulate.nve(energy.lennard_jones_pair(displacement), shift, 1e-3)
    lattice = jnp.indices((8, 8, 8)).reshape(3, -1).T * 1.125 + 0.5

    def run(key: jax.Array, positions: jax.Array) -> Any:
        return jax.lax.fori_loop(
            0, 10, lambda _, s: step(s), start(key, positions, kT=1.0)
        ).position

    return run, (jax.random.PRNGKey(0), lattice + 0.02 * normal(512, 3))


@program
def dynamax_kalman() -> Program:
    from dynamax.linear_gaussian_ssm import LinearGaussianSSM

    model = LinearGaussianSSM(6, 3)
    parameters, _ = model.initialize(jax.random.PRNGKey(0))
    return lambda p, y: model.smoother(p, y).smoothed_means, (parameters, normal(500, 3))


@program
def dynamax_hmm() -> Program:
    from dynamax.hidden_markov_model import GaussianHMM

    model = GaussianHMM(10, 4)
    parameters, _ = model.initialize(jax.random.PRNGKey(0))
    return lambda p, y: model.smoother(p, y).smoothed_probs, (parameters, normal(2000, 4))
