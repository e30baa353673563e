$(BUILD)/autojit: private LDFLAGS += $(if $(wildcard specializer/supervisor.c),-u supervise)
