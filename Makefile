# The short way in. Each target installs the Debian packages that it lacks; plain CMake works too.
#
#   make             builds build/bin/xjitc
#   make demo        compiles a JAX transformer, links it with cc, runs it and checks it
#   make test        builds and runs the tests
#   make lint        checks format, static analysis and Python's types
#   make sweep       runs the long random tests, and a short pass under the sanitizers
#   make gpu-bundle  writes build/gpu-bundle, which checks and times programs on a real GPU
#   make package     writes a .deb and a tarball into build/
#   make wheel       writes the Python package into build/
#   make install     installs under PREFIX

BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= python3
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
WORKLOADS ?= $(wildcard bench/workloads/*.hlo)

.PHONY: all demo test lint sweep gpu-bundle package wheel install clean
.NOTPARALLEL:

# $(call configure,GROUPS): installs those groups of packages, and lets CMake find them.
define configure
@tools/install_packages.sh build $(1)
@cmake -S . -B $(BUILD) --log-level=WARNING $(if $(wildcard $(BUILD)/CMakeCache.txt),,$(FIRST_FLAGS)) $(CMAKE_FLAGS)
endef
FIRST_FLAGS = -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld

all:
	$(call configure)
	cmake --build $(BUILD) --parallel $(JOBS) --target xjitc

demo: all
	@examples/transformer/demo.sh $(BUILD)/bin/xjitc $(BUILD)/demo

test:
	$(call configure,test)
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --timeout 600 \
	  --label-exclude 'slow|release'

lint:
	$(call configure,test lint)
	tools/lint.sh $(BUILD)

sweep:
	$(call configure,test sanitize)
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --label-regex sweep
	cmake --preset short --log-level=WARNING
	cmake --build --preset short --parallel $(JOBS)
	ctest --preset short --parallel $(JOBS)

gpu-bundle: all
	tools/gpu_bundle/make_bundle.py $(BUILD)/bin/xjitc $(BUILD)/gpu-bundle --compiler --workloads $(WORKLOADS)

package:
	$(call configure,test cross package)
	cmake --build $(BUILD) --parallel $(JOBS) --target xjitc
	cd $(BUILD) && cpack

wheel:
	$(call configure,test cross package)
	cmake --build $(BUILD) --parallel $(JOBS) --target xjitc
	$(PYTHON) -m pip wheel . --no-deps --wheel-dir $(BUILD) \
	  --config-settings=cmake.define.XJITC_PREBUILT=$(abspath $(BUILD))/bin/xjitc

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

clean:
	rm -rf $(BUILD)
