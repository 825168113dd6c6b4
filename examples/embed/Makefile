# make [MODEL=folder or name] [TEXT=a file with a sentence on each line]

NAME := embed
MODEL ?= sentence-transformers/all-MiniLM-L6-v2
TEXT ?= sentences.txt
XJITC_FLAGS = $(OUT)/embed.jax --dim batch=1..32 --dim length=1..256
CHECK_ARGUMENTS = $(TEXT)

include ../pretrained/example.mk

run: program
	@$(OUT)/embed $(OUT) < $(TEXT)
