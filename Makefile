LLVM_CONFIG ?= llvm-config-22
BUILD ?= build
VERSION := 0.1.0

# These goals first install the Debian packages that they lack. LLVM may be among them, so a second make does the work.
SELF_PROVIDING := demo check test lint bench fuzz differential test-distributions
ifneq ($(if $(PROVIDED),,$(filter $(SELF_PROVIDING),$(MAKECMDGOALS))),)
.NOTPARALLEL:
.PHONY: $(MAKECMDGOALS)
$(MAKECMDGOALS):
	@$(if $(filter $@,$(SELF_PROVIDING)),LLVM_CONFIG=$(LLVM_CONFIG) scripts/packages.sh install $(@:check=test))
	@$(MAKE) --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) PROVIDED=yes $@
else

ifeq ($(or $(wildcard $(BUILD)/autojit),$(filter clean,$(MAKECMDGOALS)),$(shell LLVM_CONFIG=$(LLVM_CONFIG) scripts/packages.sh check && echo ready)),)
$(error nothing was built)
endif

LLVM_BIN := $(shell $(LLVM_CONFIG) --bindir)
CC := $(LLVM_BIN)/clang
CXX := $(LLVM_BIN)/clang++
WARNINGS := -Wall -Wextra -Werror
LLVM_INCLUDE := $(shell $(LLVM_CONFIG) --includedir)
CPPFLAGS += -I. -I$(BUILD) -isystem $(LLVM_INCLUDE) -D_GNU_SOURCE -DAUTOJIT_VERSION='"$(VERSION)"'
CFLAGS ?= -O2 -g
C17 = $(CC) -std=c17 $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
CXX17 = $(CXX) -std=c++17 -fno-exceptions -fno-rtti $(WARNINGS) $(CPPFLAGS) -O1 -MMD -MP

# LLVM is linked statically and at a fixed address: loading libLLVM.so would delay each first clone by 15 ms.
LLVM_LIBS := $(shell $(LLVM_CONFIG) --link-static --ldflags --libs passes x86 nvptx linker bitreader bitwriter irreader)
CORE_LIBS := $(LLVM_LIBS) -lelf -l:libcapstone.a -lunwind-generic -lunwind -linih -ljansson -lxxhash -lzstd -lz -lm
LINK_CORE = $(CXX) -fuse-ld=lld -no-pie -static-libstdc++ -Wl,--build-id,--gc-sections,--as-needed $(LDFLAGS)

# Each directory adds its own rules, and may take sources out of the compiler process with APART.
PARTS := $(wildcard */rules.mk specializer/*/rules.mk specializer/*/*/rules.mk targets/*/rules.mk)
all: $(BUILD)/autojit
include $(PARTS)

CORE_SOURCES := $(filter-out $(APART),$(sort $(shell find common targets patcher lifter specializer -name '*.c' -o -name '*.cpp')))
CORE_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(CORE_SOURCES))

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(C17) -c $< -o $@

$(BUILD)/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX17) -c $< -o $@

$(BUILD)/core.a: $(CORE_OBJECTS)
	rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/autojit: $(patsubst %,$(BUILD)/%.o,$(wildcard cli/*.c)) $(BUILD)/core.a
	$(LINK_CORE) $^ $(CORE_LIBS) -o $@

clean:
	rm -rf $(BUILD)

.PHONY: all clean test-gpu bench-gpu $(SELF_PROVIDING)
.SECONDARY:
-include $(shell find $(BUILD) -path $(BUILD)/bench -prune -o -path $(BUILD)/distributions -prune -o -name '*.d' -print 2>/dev/null)
endif
