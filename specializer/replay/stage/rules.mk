# The stage is an executable of its own, which the compiler process carries inside it. It has no libc, so the
# user's CFLAGS (sanitizers, coverage, stack protector) cannot apply. protocol.h explains the address.
STAGE_SOURCES := $(wildcard specializer/replay/stage/*.[cS])
APART += $(STAGE_SOURCES)

$(BUILD)/stage/image: $(STAGE_SOURCES) $(wildcard specializer/replay/stage/*.h)  common/protocol/channel.h targets/freestanding/sys.h
	@mkdir -p $(@D)
	$(CC) -std=c17 $(WARNINGS) $(CPPFLAGS) -O2 -ffreestanding -fPIE -fvisibility=hidden -fno-stack-protector \
	    -fno-asynchronous-unwind-tables -mgeneral-regs-only -nostdlib -static -fuse-ld=lld \
	    -Wl,--image-base=0x2a1010000000,-z,norelro,--strip-all $(STAGE_SOURCES) -o $@

$(BUILD)/specializer/replay/stage_process.c.o: $(BUILD)/stage/image
