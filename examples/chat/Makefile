# make [BITS=16|8|4] [MODEL=folder or name] [PROMPT='Why is the sky blue?']
#
# Without a PROMPT, it answers each line of its input.

NAME := chat
MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
BITS ?= 16
CONTEXT ?= 2048
VARIANT := $(BITS)-$(CONTEXT)
EXPORT_FLAGS := --bits $(BITS) --context $(CONTEXT)
XJITC_FLAGS = --entry prefill=$(OUT)/prefill.jax --entry decode=$(OUT)/decode.jax \
  --dim tokens=1..512 --dim filled=1..$(CONTEXT)

include ../pretrained/example.mk

run: program
	@$(OUT)/chat $(OUT) $(if $(value PROMPT),"$$PROMPT")
