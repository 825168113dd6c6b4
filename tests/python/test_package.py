"""The package, as installed from its wheel."""

import re
import subprocess
import sys
import threading
from pathlib import Path

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
import xjitc

PARAMS = {"w": np.arange(6, dtype=np.float32).reshape(3, 2), "b": jnp.ones(2)}
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(4, 3)


def predict(params, x):
    return jax.nn.softmax(x @ params["w"] + params["b"])


def assert_same(got, want):
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        np.testing.assert_allclose(np.asarray(a, complex), np.asarray(b, complex), 1e-5, 1e-6)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return xjitc.compile(predict, PARAMS, X, out=tmp_path_factory.mktemp("out"))


def test_jit_takes_and_gives_pytrees():
    def f(params, x, unused, scale=1):
        return {"y": predict(params, x) * scale, "more": (x.argmax(0), None, [x > 0])}

    jitted = xjitc.jit(f)
    for x in (X, X[:2], X[::2], jnp.asarray(X), X.astype(np.float64), X.T.copy().T):
        assert_same(jitted(PARAMS, x, 0, scale=2.5), jax.jit(f)(PARAMS, x, 0, scale=2.5))


def test_jit_tells_weak_types_apart():
    jitted, x = xjitc.jit(jnp.multiply), jnp.ones(2, jnp.bfloat16)
    for y in (2.0, np.float32(2), jnp.asarray(2.0), jnp.float32(2), 2, True, 1j):
        assert_same(jitted(x, y), x * y)


@pytest.mark.parametrize("static", [{"static_argnums": 1}, {"static_argnames": "n"}])
def test_jit_compiles_for_each_static_value(static):
    jitted = xjitc.jit(lambda x, n: x[:n], **static)
    assert_same((jitted(X, 1), jitted(X, n=3), jitted(X, 2)), (X[:1], X[:3], X[:2]))


def test_jit_passes_keys_and_can_be_traced():
    def draw(key):
        key, other = jax.random.split(key)
        return key, jax.random.normal(other, (5,))

    key, values = xjitc.jit(draw)(jax.random.key(1))
    assert key == draw(jax.random.key(1))[0]
    assert_same(values, draw(jax.random.key(1))[1])
    assert_same(jax.grad(xjitc.jit(jnp.sin))(1.0), jnp.cos(1.0))


def test_an_error_points_at_the_python_line():
    def f(x):
        return jax.ffi.ffi_call("nowhere", jax.ShapeDtypeStruct(x.shape, x.dtype))(x)

    with pytest.raises(xjitc.CompileError, match="nowhere") as raised:
        xjitc.jit(f)(X)
    assert (raised.value.filename, raised.value.lineno) == (__file__, f.__code__.co_firstlineno + 1)


def test_compile_writes_golden_files_that_pass(library):
    assert {"predict.h", "predict.o"} <= {path.name for path in library.parent.iterdir()}
    command = ["run", "predict.mlir", "--inputs", "predict.in.npz", "--expect", "predict.want.npz"]
    subprocess.run(
        [Path(sys.executable).with_name("xjitc"), *command], cwd=library.parent, check=True
    )


def test_load_needs_no_jax(library):
    script = f"""import sys, numpy as np, xjitc
given = np.load({str(library.with_name("predict.in.npz"))!r})
assert xjitc.load({str(library)!r})(*given.values()).shape == (4, 2) and "jax" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_model_takes_arrays_by_place_and_by_name(library):
    class Tensor:
        __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__

    model, want = xjitc.load(library), predict(PARAMS, X)
    assert [argument.name for argument in model.arguments] == ["params_b", "params_w", "x"]
    for got in (model(PARAMS, X), model(PARAMS, x=memoryview(X)), model(PARAMS, Tensor())):
        assert_same(got, want)
    for wrong in (X.T, X.astype(np.int32), X.view(np.int32), X.astype(np.float16), 1.0):
        with pytest.raises(TypeError, match=r"`x` must be float32\[4, 3\]"):
            model(PARAMS, wrong)
    with pytest.raises(TypeError, match="params_b, params_w, x"):
        model(PARAMS, y=X)


def test_load_sees_a_rebuilt_library(tmp_path):
    models = [
        xjitc.load(xjitc.compile(lambda x, n=n: x + n, X, out=tmp_path, name="add")) for n in (1, 2)
    ]
    assert_same([model(X) for model in models], [X + 1, X + 2])


def test_threads_run_at_once_on_the_callers_memory(tmp_path):
    def f(x):
        return jax.pure_callback(np.negative, jax.ShapeDtypeStruct((), x.dtype), x[0]) + x[1]

    x, results = np.float32([1, 0]), []

    def change():
        x[1] = 5

    def meet(*values):  # The oldest JAX passes a pointer first.
        barrier.wait(timeout=60)
        return -values[-1]

    barrier = threading.Barrier(2, action=change)
    path = xjitc.compile(f, x, out=tmp_path)
    name = re.search(r"callback_\d+", (tmp_path / "f.h").read_text())[0]
    model = xjitc.load(path, callbacks={name: meet})
    threads = [threading.Thread(target=lambda: results.append(model(x))) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [4, 4]
    barrier.abort()
    with pytest.raises(xjitc.Error, match="BrokenBarrierError"):
        model(x)


def test_entries_share_weights_and_take_any_size_in_range(tmp_path):
    def remember(w, x, state):
        return state + (x @ w).sum(0)

    w, rows = PARAMS["w"], jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 3"), np.float32)
    state = np.zeros(2, np.float32)
    entries = {
        "apply": jax.export.export(jax.jit(lambda w, x: x[1:] @ w))(w, rows),
        "remember": jax.export.export(jax.jit(remember, donate_argnums=2))(w, rows, state),
    }
    np.savez(tmp_path / "w.npz", w=w)
    path = xjitc.compile_entries(
        entries, out=tmp_path, name="net", weights=tmp_path / "w.npz", sizes={"n": range(1, 5)}
    )
    apply = xjitc.load(path, entry="apply")
    assert apply.sizes == {"n": range(1, 5)}
    for n in range(1, 5):
        assert_same(apply(X[:n]), X[1:n] @ w)
    with pytest.raises(xjitc.Error, match=r"1\.\.4"):
        apply(np.ones((5, 3), np.float32))
    with pytest.raises(xjitc.Error):
        apply(X[:, :2])
    with pytest.raises(TypeError):
        apply(X[0])

    assert xjitc.load(path, entry="remember")(X, state) is not state and not state.any()
    assert xjitc.load(path, entry="remember", donate=True)(X[:3], state) is state
    assert_same(state, (X[:3] @ w).sum(0))
