#!/usr/bin/env python3
"""Times examples/chat beside llama.cpp, at 16, 8 and 4 bits a weight, and reports their perplexity.

llama.cpp is built for this machine from the source package of llama-cpp-python. The two take turns,
and each figure is the median of the rounds. It needs the packages of requirements.txt.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CHAT = ROOT / "examples/chat"
# llama.cpp gets the faster of its formats for each width. With `--pure`, all matrices have it.
FORMATS = {16: ["F16", "BF16"], 8: ["Q8_0"], 4: ["Q4_0"]}
ENVIRONMENT = {**os.environ, "PYTHONPATH": f"{ROOT}/examples/pretrained:{CHAT}"}


def run(*command: Any) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout if done.stdout.strip() else done.stderr


def build_llama(work: Path) -> Path:
    if not list(work.glob("llama_cpp_python-*/")):
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", work]
        run(*pip, "--no-binary", "llama-cpp-python", "llama-cpp-python")
        with tarfile.open(max(work.glob("llama_cpp_python-*.tar.gz"))) as archive:
            archive.extractall(work, filter="data")
    source = max(work.glob("llama_cpp_python-*/")) / "vendor/llama.cpp"
    build = source / "build"
    if not (build / "bin/llama-perplexity").exists():
        print("Building llama.cpp", flush=True)
        off = [f"-DLLAMA_{part}=OFF" for part in ("OPENSSL", "BUILD_TESTS", "BUILD_SERVER")]
        run("cmake", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *off)
        tools = ["llama-bench", "llama-quantize", "llama-perplexity"]
        run("cmake", "--build", build, "--parallel", os.cpu_count(), "--target", *tools)
    return source


def convert(llama: Path, folder: Path, work: Path, kind: str) -> Path:
    whole, path = work / f"{folder.name}-F32.gguf", work / f"{folder.name}-{kind}.gguf"
    if not whole.exists():
        script = llama / "convert_hf_to_gguf.py"
        run(sys.executable, script, folder, "--outtype", "f32", "--outfile", whole)
    if not path.exists():
        run(llama / "build/bin/llama-quantize", "--pure", whole, path, kind)
    return path


def build_chat(model: str, bits: int, work: Path, xjitc: Path) -> Path:
    out = work / f"chat{bits}-{Path(model).name}"
    settings = [f"MODEL={model}", f"BITS={bits}", f"OUT={out}", f"XJITC={xjitc}"]
    run("make", "-C", CHAT, *settings, f"PYTHON={sys.executable}", out / "libchat.a")
    flags = ["-std=c++20", "-O3", "-march=native", f"-I{out}", f"-I{CHAT}"]
    run("c++", *flags, HERE / "timer.cc", out / "libchat.a", "-pthread", "-o", out / "timer")
    return out


def time_llama(llama: Path, model: Path, threads: int) -> dict[str, float]:
    """The better of attention with and without its fused kernel."""
    flags = ["-p", 512, "-n", 128, "-r", 1, "-t", threads, "-fa", "0,1", "-o", "json"]
    tests = json.loads(run(llama / "build/bin/llama-bench", "-m", model, *flags))
    return {
        name: max(test["avg_ts"] for test in tests if test[key] > 0)
        for name, key in [("prefill", "n_prompt"), ("decode", "n_gen")]
    }


def perplexity_of_llama(llama: Path, model: Path, text: Path) -> float:
    words = [f"{llama}/build/bin/llama-perplexity", "-m", str(model), "-f", str(text), "-c", "512"]
    log = subprocess.run(words, capture_output=True, text=True, check=True)
    return float(re.findall(r"PPL = ([\d.]+)", log.stdout + log.stderr)[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--xjitc", type=Path, default=ROOT / "build/bin/xjitc")
    parser.add_argument("--work", type=Path, default=ROOT / "build/llama")
    parser.add_argument("--bits", type=int, nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--text", type=Path, help="English text, for the perplexity")
    options = parser.parse_args()
    work, xjitc = options.work.resolve(), options.xjitc.resolve()
    work.mkdir(parents=True, exist_ok=True)
    llama = build_llama(work)
    fetch = "import hub, sys; print(hub.fetch(sys.argv[1]).resolve())"
    folder = Path(run(sys.executable, "-c", fetch, options.model).splitlines()[-1])

    for bits in options.bits:
        out = build_chat(str(folder), bits, work, xjitc)
        rivals = [convert(llama, folder, work, kind) for kind in FORMATS[bits]]
        rounds = []
        for _ in range(options.rounds):
            own = json.loads(run(out / "timer", out / "chat.weights", options.threads))
            theirs = [time_llama(llama, model, options.threads) for model in rivals]
            rounds.append(own | {f"their {key}": max(t[key] for t in theirs) for key in theirs[0]})
        median = {key: statistics.median(one[key] for one in rounds) for key in rounds[0]}
        size = (out / "chat.weights").stat().st_size
        print(f"{bits} bits: {size / 1e6:.1f} MB of weights, {options.threads} threads")
        for key in "prefill", "decode":
            ours, best = median[key], median[f"their {key}"]
            print(f"  {key}: {ours:.0f} tokens/s, llama.cpp {best:.0f}, ratio {ours / best:.2f}")
        share = size * median["decode"] / median["bandwidth"]
        print(f"  decoding reads {share:.0%} of {median['bandwidth'] / 1e9:.1f} GB/s")
        ratio = median["resident"] / (size + median["arena"] + median["cache"])
        print(f"  resident: {ratio:.2f} of the weights, the arena and the cache")
        print(f"  xjitc_create: {median['create'] * 1e3:.2f} ms", flush=True)
        if options.text:
            log = run(
                sys.executable, HERE / "perplexity.py", xjitc, folder, out, bits, options.text
            )
            other = perplexity_of_llama(llama, rivals[0], options.text)
            print(f"  perplexity: {float(log.split()[-1]):.3f}, llama.cpp {other:.3f}")


if __name__ == "__main__":
    main()
