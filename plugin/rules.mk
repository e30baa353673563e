# The plugin runs inside Clang, so it links the shared libLLVM that Clang itself has loaded.
PLUGIN_OBJECTS := $(patsubst %,$(BUILD)/plugin/%.o,$(wildcard plugin/*.c plugin/*.cpp) common/base/base.c)
PLUGIN_FLAGS := -fPIC -fvisibility=hidden

all: $(BUILD)/autojit-plugin.so

$(BUILD)/plugin/%.c.o: %.c
	@mkdir -p $(@D)
	$(C17) $(PLUGIN_FLAGS) -c $< -o $@

$(BUILD)/plugin/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX17) $(PLUGIN_FLAGS) -c $< -o $@

$(BUILD)/autojit-plugin.so: $(PLUGIN_OBJECTS)
	$(CXX) -shared -fuse-ld=lld -Wl,-z,defs $(LDFLAGS) $^ $(shell $(LLVM_CONFIG) --link-shared --ldflags --libs) -lzstd -lxxhash -o $@
