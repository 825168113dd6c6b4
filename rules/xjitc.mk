# Make's rules for xjitc. For a file NAME.hlo, or one that ends in .pb, .mlir, .mlirbc or .jax:
#
#   $(XJITC_OUT)/libNAME.a   the library, beside its header NAME.h
#   NAME.golden              checks the results for NAME.in.npz against NAME.want.npz
#
# XJITC_FLAGS go to every program, and NAME_XJITC_FLAGS to that one alone. Files that the flags name
# become dependencies. Link a library with $(XJITC_LDLIBS).

XJITC ?= xjitc
XJITC_OUT ?= out
XJITC_LDLIBS ?= -lm -lpthread -ldl

xjitc_default_goal := $(.DEFAULT_GOAL)

define xjitc_rules
$$(XJITC_OUT)/lib%.a $$(XJITC_OUT)/%.h: %.$(1) $$(shell command -v $$(XJITC))
	$$(XJITC) compile $$< $$(XJITC_FLAGS) $$($$*_XJITC_FLAGS) --name $$* --emit static -o $$(XJITC_OUT) --depfile $$(XJITC_OUT)/$$*.xjitc.d

%.golden: %.$(1) %.in.npz %.want.npz
	$$(XJITC) run $$< $$(XJITC_FLAGS) $$($$*_XJITC_FLAGS) --inputs $$*.in.npz --expect $$*.want.npz
endef
$(foreach suffix,hlo pb mlir mlirbc jax,$(eval $(call xjitc_rules,$(suffix))))

.PRECIOUS: $(XJITC_OUT)/lib%.a $(XJITC_OUT)/%.h

include $(wildcard $(XJITC_OUT)/*.xjitc.d)

# What the depfiles name must not become the default goal.
.DEFAULT_GOAL := $(xjitc_default_goal)
