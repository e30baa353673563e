# Every installed file finds the others by a relative path, so the tree can be moved.
PREFIX ?= /usr/local
TREE = "$(DESTDIR)$(PREFIX)"
PACKAGING := $(BUILD)/packaging
DESCRIPTIONS := $(addprefix $(PACKAGING)/,autojit.1 completion.bash autojit.pc)
DEB ?= $(BUILD)/autojit_$(VERSION)_amd64.deb

all: $(filter-out %.pc,$(DESCRIPTIONS))

$(PACKAGING)/describe: $(patsubst %,$(BUILD)/%.c.o,packaging/describe cli/usage common/base/options common/base/text common/base/base)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

$(PACKAGING)/autojit.1 $(PACKAGING)/completion.bash: $(PACKAGING)/%: packaging/%.in $(PACKAGING)/describe
	ASAN_OPTIONS=detect_leaks=0 $(PACKAGING)/describe <$< >$@

$(PACKAGING)/autojit.pc: packaging/autojit.pc.in $(BUILD)/autojit $(BUILD)/autojit-plugin.so
	@mkdir -p $(@D)
	flags=$$(CC= $(BUILD)/autojit cflags) && \
	flags=$$(echo "$$flags" | sed 's|/[^=,]*/autojit-plugin.so|$${prefix}/lib/autojit/autojit-plugin.so|g') && \
	sed "s|@VERSION@|$(VERSION)|; s|@FLAGS@|$$flags|" $< >$@

install: all $(DESCRIPTIONS)
	install -D -m 755 -t $(TREE)/bin $(BUILD)/autojit
	install -D -m 644 -t $(TREE)/lib $(BUILD)/libautojit.so
	install -D -m 644 -t $(TREE)/lib/autojit $(PLUGINS)
	install -D -m 644 -t $(TREE)/lib/pkgconfig $(PACKAGING)/autojit.pc
	$(foreach header,$(wildcard include/*.h),install -D -m 644 -t $(TREE)/include $(header))
	install -D -m 644 -t $(TREE)/share/man/man1 $(PACKAGING)/autojit.1
	install -D -m 644 $(PACKAGING)/completion.bash $(TREE)/share/bash-completion/completions/autojit
	install -D -m 644 -t $(TREE)/share/doc/autojit LICENSE $(wildcard docs/*.*)
	@# The loader finds a bare libautojit.so in /usr/local/lib only through its cache.
	@if [ -z "$(DESTDIR)" ] && [ -w /etc ] && grep -qsxF "$(PREFIX)/lib" /etc/ld.so.conf.d/*; then /sbin/ldconfig; fi

uninstall:
	rm -f $(addprefix $(TREE)/,bin/autojit lib/libautojit.so lib/pkgconfig/autojit.pc include/autojit.h \
	    share/man/man1/autojit.1 share/bash-completion/completions/autojit)
	rm -rf $(TREE)/lib/autojit $(TREE)/share/doc/autojit

deb: all
	rm -rf $(DEB).tree
	$(MAKE) install DESTDIR=$(DEB).tree PREFIX=/usr
	packaging/deb.sh $(DEB).tree $(VERSION) $(firstword $(subst ., ,$(shell $(LLVM_CONFIG) --version))) $(DEB)
	rm -rf $(DEB).tree

.PHONY: install uninstall deb
