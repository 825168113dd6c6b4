include $(shell pkg-config --variable=makefile xjitc)

model_XJITC_FLAGS = --config devices.json

predict: main.c out/libmodel.a
	$(CC) $^ -Iout $(XJITC_LDLIBS) -o $@

test: model.golden
