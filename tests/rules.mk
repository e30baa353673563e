# tests/unit/NAME.c is a cmocka program and tests/tools/NAME.c a tool for lit tests; both link the core.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

$(UNIT_TESTS): TEST_LIBS := -lcmocka
$(UNIT_TESTS) $(TEST_TOOLS): %: %.c.o $(BUILD)/core.a
	$(LINK_CORE) $^ $(CORE_LIBS) $(TEST_LIBS) -o $@

# tests/fuzz/NAME.c is a libFuzzer target. The rooms that parse input are compiled again for it, with sanitizers.
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 60
SANITIZE := -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZED_OBJECTS = $(patsubst %,$(BUILD)/sanitized/%.o,$(filter-out specializer/% common/ir/% targets/builtins/% %.cpp,$(CORE_SOURCES)))

$(BUILD)/sanitized/%.c.o: %.c
	@mkdir -p $(@D)
	$(C17) $(SANITIZE) -c $< -o $@

.SECONDEXPANSION:
$(BUILD)/sanitized/core.a: $$(FUZZED_OBJECTS) | $(BUILD)/core.a
	rm -f $@ && $(AR) rcsT $@ $^

$(FUZZERS): $(BUILD)/%: $(BUILD)/sanitized/%.c.o $(BUILD)/sanitized/core.a $(BUILD)/core.a
	@mkdir -p $(@D)
	$(LINK_CORE) $(SANITIZE) $^ $(CORE_LIBS) -o $@

PYTHON := BUILD=$(abspath $(BUILD)) LLVM_CONFIG=$(LLVM_CONFIG) PYTHONPATH=tests python3
option = $(if $($1),--$2='$($1)')

test: all $(UNIT_TESTS) $(TEST_TOOLS) $(FUZZERS)
	@$(PYTHON) -m run_all $(UNIT_TESTS)

check: all $(UNIT_TESTS) $(TEST_TOOLS)
	@$(PYTHON) -m run_all --quick $(UNIT_TESTS)

fuzz: all $(FUZZERS)
	@scripts/fuzz.sh $(BUILD) $(FUZZ_SECONDS)

differential: all
	@$(PYTHON) -m differential $(call option,COUNT,count) $(call option,SEED,seed) $(call option,KIND,kind) \
	    $(call option,JOBS,jobs) $(if $(VALIDATE),--validate)

bench: all
	@$(PYTHON) -m bench $(call option,ONLY,only) $(call option,BUILDS,builds) $(call option,RUNS,runs) \
	    $(call option,SCALE,scale) $(call option,CORES,cores) $(call option,TOGETHER,together) $(call option,JSON,json)

# Without a GPU these only pack; docs/cuda.md says how to run the pack elsewhere.
test-gpu bench-gpu: all
	@$(PYTHON) tests/gpu/pack.py
	@if command -v nvidia-smi >/dev/null; then python3 $(BUILD)/gpu/tests/gpu/on_gpu.py $(@:-gpu=) $(call option,ONLY,only); \
	else echo "There is no GPU here. Unpack $(BUILD)/gpu.tar.gz where there is one, and run: python3 gpu/tests/gpu/on_gpu.py $(@:-gpu=)"; fi

test-distributions:
	@MAKEFLAGS= LLVM_CONFIG=$(LLVM_CONFIG) scripts/distributions.sh $(BUILD) "$(ONLY)"

demo: all
	@scripts/demo.sh $(CC) $(BUILD)

lint: all
	@scripts/lint.sh $(LLVM_BIN) $(CPPFLAGS)
