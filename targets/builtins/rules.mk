# Each level's builtins are one bitcode file: its own sources, laid over the level before it.
# They are inlined into the user's code, so CFLAGS cannot apply, and loops are left for the clone's pipeline.
BUILTIN_FLAGS := -O2 -emit-llvm -fPIC -fexceptions -fno-builtin -fno-math-errno -ffp-contract=off -fno-strict-aliasing \
	-fno-stack-protector -U_FORTIFY_SOURCE -D__NO_INLINE__ -fno-unroll-loops -fno-vectorize -fno-slp-vectorize
# qsort_check.c runs the sort in the compiler process too.
APART += $(filter-out %/sort.c,$(wildcard targets/builtins/*/*.c))
$(BUILD)/targets/builtins/baseline/sort.c.o: private C17 += -fno-strict-aliasing
builtins_of = $(patsubst %,$(BUILD)/%.bc,$(wildcard targets/builtins/$1/*.c))

$(BUILD)/targets/builtins/%.c.bc: targets/builtins/%.c targets/builtins/builtin.h targets/builtins/builtin_names.h
	@mkdir -p $(@D)
	$(CC) -std=c17 $(WARNINGS) $(CPPFLAGS) $(BUILTIN_FLAGS) -march=$(subst -baseline,,x86-64-$(*D)) -c $< -o $@

$(BUILD)/targets/builtins/baseline.bc: $(call builtins_of,baseline)
	$(LLVM_BIN)/llvm-link $^ -o $@

define level_rule
$(BUILD)/targets/builtins/$1.bc: $(BUILD)/targets/builtins/$2.bc $(call builtins_of,$1)
	$(LLVM_BIN)/llvm-link $$< $(addprefix --override=,$(call builtins_of,$1)) -o $$@
endef
$(eval $(call level_rule,v2,baseline))
$(eval $(call level_rule,v3,v2))
$(eval $(call level_rule,v4,v3))

$(BUILD)/targets/builtins/bitcode.c.o: $(BUILD)/targets/builtins/v4.bc
$(BUILD)/targets/builtins/bitcode.c.o: private C17 += -Wa,-I$(BUILD)
