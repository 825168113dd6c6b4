"""check.py MODEL OUT AUDIO: the program must hear what `transformers` does in f32."""

import subprocess
import sys
import wave

import hub
import numpy as np
import torch
from model import SAMPLE_RATE, SAMPLES
from transformers import WhisperForConditionalGeneration, WhisperProcessor


def main(model_name: str, out: str, audio: str) -> None:
    # Both sides get the same samples, so a plain interpolation will do. It takes a 16-bit WAV file.
    with wave.open(audio) as file:
        given = np.frombuffer(file.readframes(-1), np.int16)[:: file.getnchannels()]
        times = np.arange(0, len(given), file.getframerate() / SAMPLE_RATE)[:SAMPLES]
    samples = np.interp(times, np.arange(len(given)), given).astype(np.int16)
    with wave.open(f"{out}/checked.wav", "wb") as copy:
        copy.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        copy.writeframes(samples.tobytes())

    folder = hub.fetch(model_name)
    processor = WhisperProcessor.from_pretrained(folder)
    model = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    inputs = processor(samples / 32768, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    tokens = model.generate(**inputs, task="transcribe", do_sample=False)[0]
    wanted = processor.decode(tokens, skip_special_tokens=True) + "\n"
    got = subprocess.check_output([f"{out}/transcribe", out, f"{out}/checked.wav"], text=True)
    if got != wanted:
        sys.exit(f"transformers hears:\n{wanted}and the program:\n{got}")
    print(f"The same {len(tokens)} tokens:{got}", end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
