PRELOAD_SOURCES := $(wildcard preload/*/*.c targets/freestanding/*.c)
APART += $(PRELOAD_SOURCES)
PRELOAD_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(PRELOAD_SOURCES))

all: $(BUILD)/libautojit.so

# The keeper runs this code without TLS, where a stack protector or a call into the C library could fault.
$(PRELOAD_OBJECTS): C17 += -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-builtin -fno-stack-protector \
	-U_FORTIFY_SOURCE -fno-sanitize=all -fcf-protection=full

# Without the start files, which it does not need, every input has the note that lets shadow stacks stay on.
$(BUILD)/libautojit.so: $(PRELOAD_OBJECTS) preload/calls/exports.map preload/layout.ld
	$(CC) -shared -nostartfiles -fuse-ld=lld -Wl,-z,now,-z,defs,-z,cet-report=error,--as-needed,-soname,libautojit.so \
		-Wl,--version-script,preload/calls/exports.map,-T,preload/layout.ld $(PRELOAD_OBJECTS) -o $@

# The keeper's side of the channel, without the library's constructor and exports.
KEEPER_SOURCES := $(filter-out preload/calls/% preload/cuda/%,$(PRELOAD_SOURCES))
$(BUILD)/tests/fuzz/channel: $(patsubst %,$(BUILD)/sanitized/%.o,$(KEEPER_SOURCES))
$(BUILD)/tests/fuzz/channel: CORE_LIBS += -Wl,-T,preload/layout.ld
