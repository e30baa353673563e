# A plugin runs inside the compiler, so it links the shared libLLVM that the compiler itself has loaded. There is one for
# autojit's own LLVM, and one for each of these that has its development package.
OTHER_LLVM_CONFIGS ?= llvm-config-19 llvm-config-20 llvm-config-21
PLUGIN_SOURCES := $(wildcard plugin/*.c plugin/*.cpp) common/base/base.c targets/x86_64/embedding.c \
	$(addprefix common/ir/,dispatch.cpp fast_math.c flow.cpp labels.c values.cpp value_map.c)
PLUGIN_FLAGS := -fPIC -fvisibility=hidden -ffunction-sections

# $1 is the plugin's name, and $2 the llvm-config.
define plugin_rules
PLUGINS += $(BUILD)/$1.so
$(BUILD)/$1/%: LLVM_INCLUDE := $(shell $2 --includedir)

$(BUILD)/$1/%.c.o: %.c
	@mkdir -p $$(@D)
	$$(C17) $(PLUGIN_FLAGS) -c $$< -o $$@

$(BUILD)/$1/%.cpp.o: %.cpp
	@mkdir -p $$(@D)
	$$(CXX17) $(PLUGIN_FLAGS) -c $$< -o $$@

$(BUILD)/$1.so: $(patsubst %,$(BUILD)/$1/%.o,$(PLUGIN_SOURCES))
	$(CXX) -shared -fuse-ld=lld -Wl,-z,defs,--gc-sections $(LDFLAGS) $$^ $$(shell $2 --link-shared --ldflags --libs) \
	    -lzstd -lxxhash -o $$@
endef

major_of = $(firstword $(subst ., ,$(shell $1 --version)))
has_headers = $(wildcard $(shell $1 --includedir 2>/dev/null)/llvm/Passes/PassBuilder.h)
$(eval $(call plugin_rules,autojit-plugin,$(LLVM_CONFIG)))
$(foreach config,$(OTHER_LLVM_CONFIGS),$(if $(call has_headers,$(config)), \
	$(eval $(call plugin_rules,autojit-plugin-$(call major_of,$(config)),$(config)))))

all: $(PLUGINS)
