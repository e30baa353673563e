# tests/unit/NAME.c is a cmocka program and tests/tools/NAME.c a tool for lit tests; both link the core.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))

$(UNIT_TESTS): TEST_LIBS := -lcmocka
$(UNIT_TESTS) $(TEST_TOOLS): %: %.c.o $(BUILD)/core.a
	$(LINK_CORE) $^ $(CORE_LIBS) $(TEST_LIBS) -o $@
