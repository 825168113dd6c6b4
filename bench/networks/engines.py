"""Makes a network run on each engine, in f32. A rival may come in several settings."""

import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hub
import jax
import numpy as np
import xjitc_export
from c_api import build
from models import Layer, Network
from numpy.typing import NDArray
from safetensors.numpy import load_file

Run = Callable[[], NDArray[np.float32]]


@dataclass(frozen=True)
class Case:
    """What the engines make of it is kept in `work`, for the next time."""

    name: str
    network: Network
    checkpoint: Path
    x: NDArray[Any]
    work: Path
    threads: int

    @property
    def config(self) -> Any:
        return hub.read_json(self.checkpoint / "config.json")

    def apply(self, weights: Any, x: jax.Array) -> jax.Array:
        return self.network.function(self.config, Layer(weights), x)

    def in_torch(self, attention: str) -> tuple[Any, Any]:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        options = {} if self.name == "resnet" else {"attn_implementation": attention}
        model = transformers.AutoModel.from_pretrained(self.checkpoint, **options)
        wrapper = torch.nn.Module()
        wrapper.model = model.encoder if self.name == "whisper" else model

        def forward(x: Any) -> Any:
            outputs = wrapper.model(x)
            return outputs[1].flatten(1) if self.name == "resnet" else outputs[0]

        wrapper.forward = forward
        return wrapper.eval().requires_grad_(False), torch.from_numpy(self.x)

    def reference(self) -> NDArray[np.float32]:
        path = self.work / "reference.npy"
        if not path.exists():
            model, x = self.in_torch("sdpa")
            np.save(path, model(x).numpy())
        return np.asarray(np.load(path))


def xjitc(case: Case, command: list[str]) -> Run:
    program, weights = case.work / "work.jax", case.checkpoint / "model.safetensors"
    shapes = hub.weight_shapes(weights)
    hub.export(program, case.apply, shapes, case.x)
    command = [*command, f"--weights={weights}"]
    output = jax.eval_shape(case.apply, shapes, case.x)
    call, [result] = build(command, program, [case.x], [output], case.threads)

    def run() -> NDArray[np.float32]:
        call()
        return result

    return run


def onnx_runtime(case: Case) -> Iterator[Run]:
    """With its own graph optimizations, and after those of its tool for transformers."""
    import onnxruntime
    import torch
    from onnxruntime.transformers.optimizer import optimize_model

    plain, fused = case.work / "plain.onnx", case.work / "fused.onnx"
    if not plain.exists():
        with warnings.catch_warnings(action="ignore"):
            model, x = case.in_torch("eager")
            torch.onnx.export(model, (x,), plain, dynamo=False, opset_version=17)
    kind = {"minilm": "bert", "bert": "bert", "vit": "vit", "whisper": "bart"}.get(case.name)
    if kind and not fused.exists():
        heads = case.config.get("num_attention_heads") or case.config["encoder_attention_heads"]
        width = case.config.get("hidden_size") or case.config["d_model"]
        optimize_model(str(plain), kind, heads, width).save_model_to_file(str(fused))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = case.threads
    for path in [plain, fused] if kind else [plain]:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        feed = {session.get_inputs()[0].name: case.x}
        yield lambda session=session, feed=feed: session.run(None, feed)[0]  # type: ignore[misc]


def open_vino(case: Case) -> Iterator[Run]:
    import openvino
    import torch

    path = case.work / "model.xml"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            model, x = case.in_torch("sdpa")
            converted = openvino.convert_model(
                torch.export.export(model, (x,)), input=[case.x.shape]
            )
        openvino.save_model(converted, path, compress_to_fp16=False)
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": case.threads,
        # Pinning would leave the other engines of this process on one core.
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    yield lambda: request.infer([case.x], share_inputs=True, share_outputs=True)[0]


def iree(case: Case) -> Iterator[Run]:
    """The weights are constants, so that it can pack them."""
    import iree.runtime

    source, path = case.work / "iree.mlirbc", case.work / "iree.vmfb"
    if not path.exists():
        weights = jax.device_put(load_file(case.checkpoint / "model.safetensors"))
        lowered = xjitc_export.lower(lambda x: case.apply(weights, x), case.x)
        with source.open("wb") as file:
            lowered.compiler_ir().operation.write_bytecode(file)
        flags = ["hal-target-device=local", "hal-local-target-device-backends=llvm-cpu"]
        flags += ["llvmcpu-target-cpu=host", "opt-level=O3", "opt-data-tiling"]
        flags += ["llvmcpu-stack-allocation-limit=4194304"]
        tool = str(Path(sys.executable).with_name("iree-compile"))
        subprocess.run([tool, source, f"-o={path}", *(f"--iree-{x}" for x in flags)], check=True)
    iree.runtime.flags.parse_flags(
        f"--task_topology_group_count={case.threads}", "--task_worker_stack_size=8388608"
    )
    module = iree.runtime.load_vm_flatbuffer_file(str(path), driver="local-task")
    yield lambda: module.main(case.x).to_host()


RIVALS = {"onnxruntime": onnx_runtime, "openvino": open_vino, "iree": iree}
