$(BUILD)/autojit: private LDFLAGS += $(if $(wildcard specializer/supervisor.c),-u supervise)
$(BUILD)/cli/page.c.o: cli/page.css
