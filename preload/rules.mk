PRELOAD_SOURCES := $(wildcard preload/*.c targets/freestanding/*.c)
APART += $(PRELOAD_SOURCES)
PRELOAD_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(PRELOAD_SOURCES))

all: $(BUILD)/libautojit.so

# The keeper runs this code without TLS, where a stack protector or a call into the C library could fault.
$(PRELOAD_OBJECTS): C17 += -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-builtin -fno-stack-protector \
	-U_FORTIFY_SOURCE -fno-sanitize=all

$(BUILD)/preload/exports.map: preload/exports.map.in preload/interpose.h
	@mkdir -p $(@D)
	$(CC) -I. -E -P -x assembler-with-cpp $< -o $@

$(BUILD)/libautojit.so: $(PRELOAD_OBJECTS) $(BUILD)/preload/exports.map preload/layout.ld
	$(CC) -shared -fuse-ld=lld -Wl,-z,now,-z,defs,--as-needed,-soname,libautojit.so \
		-Wl,--version-script,$(BUILD)/preload/exports.map,-T,preload/layout.ld $(PRELOAD_OBJECTS) -o $@

# The keeper's side of the channel, without the library's constructor and exports.
KEEPER_SOURCES := $(filter-out preload/life.c preload/interpose.c,$(PRELOAD_SOURCES))
$(BUILD)/tests/fuzz/channel: $(patsubst %,$(BUILD)/sanitized/%.o,$(KEEPER_SOURCES))
$(BUILD)/tests/fuzz/channel: CORE_LIBS += -Wl,-T,preload/layout.ld
