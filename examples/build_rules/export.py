"""Writes model.hlo, model.in.npz and model.want.npz into the current folder."""

import jax
import jax.numpy as jnp
import xjitc_export


def predict(x: jax.Array, weights: jax.Array) -> jax.Array:
    return jax.nn.softmax(x @ weights)


xjitc_export.export("model.hlo", predict, jnp.array([1.0, 2.0, 3.0]), jnp.eye(3, 2))
