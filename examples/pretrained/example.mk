# What the examples on pretrained models share. An example sets NAME, MODEL and XJITC_FLAGS, and its
# export.py writes the programs, vocabulary.gguf and weights.safetensors into $(OUT).
#
#   PYTHON  one that has the packages of requirements.txt; by default a new virtual environment's
#   LLAMA   a prefix with llama.h and libllama.so, for the tokenizer; by default conda-forge's

shared := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
root := $(abspath $(shared)../..)
TOOLS ?= $(root)/build/examples
OUT ?= $(TOOLS)/$(NAME)$(VARIANT)-$(notdir $(abspath $(MODEL)))
XJITC ?= $(root)/build/bin/xjitc
PYTHON ?= $(TOOLS)/python/bin/python
LLAMA ?= $(TOOLS)/llama
export PYTHONPATH := $(shared)
export PYTHONDONTWRITEBYTECODE := 1

.PHONY: run program check
.DELETE_ON_ERROR:
.DEFAULT_GOAL := run

program: $(OUT)/$(NAME)

# Compares the program with the `transformers` library.
check: $(OUT)/$(NAME)
	$(PYTHON) -m pip install --quiet torch transformers
	$(PYTHON) check.py $(MODEL) $(OUT) $(CHECK_ARGUMENTS)

$(root)/build/bin/xjitc:
	$(MAKE) -C $(root)

$(TOOLS)/python/bin/python:
	python3 -m venv $(TOOLS)/python
	$@ -m pip install --requirement $(shared)requirements.txt

$(TOOLS)/llama/include/llama.h:
	micromamba create --yes --prefix $(TOOLS)/llama --channel conda-forge 'llama.cpp=*=cpu*'

$(OUT)/vocabulary.gguf: $(filter-out check.py,$(wildcard *.py)) | $(PYTHON)
	mkdir -p $(OUT)
	$(PYTHON) export.py $(MODEL) $(OUT) $(EXPORT_FLAGS)

$(OUT)/lib$(NAME).a: $(OUT)/vocabulary.gguf $(XJITC)
	$(XJITC) compile --name $(NAME) $(XJITC_FLAGS) --weights $(OUT)/weights.safetensors --emit static -o $(OUT)

$(OUT)/$(NAME): main.cc $(OUT)/lib$(NAME).a $(shared)tokenizer.h $(LLAMA)/include/llama.h
	$(CXX) -std=c++20 -O2 -I$(OUT) -I$(shared) -isystem $(LLAMA)/include main.cc $(OUT)/lib$(NAME).a \
	  -L$(LLAMA)/lib -Wl,-rpath,$(LLAMA)/lib -lllama $(LDLIBS) -lm -lpthread -ldl -o $@
