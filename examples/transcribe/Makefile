# make [MODEL=folder or name] [AUDIO=a WAV or FLAC file]
#
# Without AUDIO, eSpeak NG says a sentence.

NAME := transcribe
MODEL ?= openai/whisper-tiny
AUDIO ?= $(OUT)/spoken.wav
XJITC_FLAGS = --entry encode=$(OUT)/encode.jax --entry decode=$(OUT)/decode.jax --dim filled=1..448
LDLIBS := -lsndfile -lsamplerate
CHECK_ARGUMENTS = $(AUDIO)

include ../pretrained/example.mk

.PHONY: packages

run: program $(AUDIO)
	@$(OUT)/transcribe $(OUT) $(AUDIO)

check: $(AUDIO)

$(OUT)/transcribe $(OUT)/spoken.wav: | packages
packages:
	@$(root)/tools/install_packages.sh audio

$(OUT)/spoken.wav:
	mkdir -p $(OUT)
	espeak-ng -v en-us -s 150 -w $@ 'The weather is fine today, so we will walk to the river after lunch.'
