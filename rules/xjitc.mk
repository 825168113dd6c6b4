# Make's rules for xjitc. For a file NAME.hlo, or one that ends in .pb, .mlir, .mlirbc or .jax:
#
#   $(XJITC_OUT)/libNAME.a   the library, beside its header NAME.h
#   NAME.golden              checks the results for NAME.in.npz against NAME.want.npz
#
# $(call xjitc_entries,NAME,ENTRY=FILE ...) defines such a library of several entries, and
# NAME.ENTRY.golden for each. With --weights, $(XJITC_OUT)/NAME.weights is made along with it.
#
# XJITC_FLAGS go to every program, and NAME_XJITC_FLAGS to that one alone. Files that the flags name
# become dependencies. Link a library with $(XJITC_LDLIBS).

XJITC ?= xjitc
XJITC_OUT ?= out
XJITC_LDLIBS ?= -lm -lpthread -ldl

xjitc_default_goal := $(.DEFAULT_GOAL)

# $(call xjitc_compile,NAME,INPUTS) and $(call xjitc_check,NAME,INPUTS) are the recipes.
xjitc_compile = $(XJITC) compile $(2) $(XJITC_FLAGS) $($(1)_XJITC_FLAGS) --name $(1) --emit static -o $(XJITC_OUT) --depfile $(XJITC_OUT)/$(1).xjitc.d
xjitc_check = $(XJITC) run $(2) $(XJITC_FLAGS) $($(1)_XJITC_FLAGS) --inputs $(basename $@).in.npz --expect $(basename $@).want.npz

define xjitc_rules
$$(XJITC_OUT)/lib%.a $$(XJITC_OUT)/%.h: %.$(1) $$(shell command -v $$(XJITC))
	$$(call xjitc_compile,$$*,$$<)

%.golden: %.$(1) %.in.npz %.want.npz
	$$(call xjitc_check,$$*,$$<)
endef
$(foreach suffix,hlo pb mlir mlirbc jax,$(eval $(call xjitc_rules,$(suffix))))

$(XJITC_OUT)/%.weights: $(XJITC_OUT)/lib%.a ;

define xjitc_entry_rules
$$(XJITC_OUT)/lib$(1).a: $(3) $$(shell command -v $$(XJITC))
	$$(call xjitc_compile,$(1),$(2))

$$(XJITC_OUT)/$(1).h: $$(XJITC_OUT)/lib$(1).a ;

$(1).%.golden: $(3) $(1).%.in.npz $(1).%.want.npz
	$$(call xjitc_check,$(1),$(2) --call $$*)

.DEFAULT_GOAL := $(.DEFAULT_GOAL)
endef
xjitc_entries = $(eval $(call xjitc_entry_rules,$(1),$(addprefix --entry ,$(2)),$(foreach entry,$(2),$(lastword $(subst =, ,$(entry))))))

.PRECIOUS: $(XJITC_OUT)/lib%.a $(XJITC_OUT)/%.h

include $(wildcard $(XJITC_OUT)/*.xjitc.d)

# What the depfiles name must not become the default goal.
.DEFAULT_GOAL := $(xjitc_default_goal)
