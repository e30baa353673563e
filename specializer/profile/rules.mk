# The recorder runs in a stage, so the compiler process carries it as an object file.
APART += specializer/profile/recorder.c
GENERATED += $(BUILD)/specializer/profile/recorder.inc

$(BUILD)/specializer/profile/recorder.inc: specializer/profile/recorder.c specializer/profile/recorder.h specializer/model/observation.h
	@mkdir -p $(@D)
	$(CC) -std=c17 $(WARNINGS) -I. -O2 -fPIC -ffreestanding -fno-stack-protector -c $< -o $(@:.inc=.o)
	od -An -v -td1 $(@:.inc=.o) | sed 's/[0-9]\+/&,/g' > $@

$(BUILD)/specializer/profile/probe.c.o: $(BUILD)/specializer/profile/recorder.inc
