$(BUILD)/cli/page.c.o: cli/page.css
