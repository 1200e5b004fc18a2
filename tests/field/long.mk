# make field-long runs tests/field/long.py, which is too slow for make check.
LONG = $(BUILD)/field/long
LONG_TESTS = FiveThousandSpawns PlainGo HugeDwarf ManyNaps
in_guest = OUT=$(BUILD)/guest-out/long tests/guest -t 3600 $(1) -- \
	env BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B tests/runner.py $(addprefix field.long.,$(2))

.PHONY: field-long field-long-programs
field-long:
	@scripts/packages install build guest test
	@$(MAKE) -s $(JOBS) field-long-programs
	@$(call in_guest,,$(LONG_TESTS))
	@$(call in_guest,-c 8,EightCores)

field-long-programs: $(BUILD)/dwell $(addprefix $(LONG)/,huge huge-zstd) \
	$(addprefix $(BUILD)/field/native/,new brood rhythms) \
	$(addprefix $(BUILD)/field/languages/,$(filter %-plain,$(GO_PROGRAMS)))

# A unit's references are relative to its own start, so copies of it are valid DWARF too.
$(LONG)/huge: tests/field/native/work.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -fno-eliminate-unused-debug-types -o $@ $<
	@objcopy --dump-section .debug_info=$@.unit $@
	@python3 -c 'import sys; unit = sys.stdin.buffer.read(); \
		sys.stdout.buffer.write(unit * (2**30 // len(unit)))' <$@.unit >$@.units
	@objcopy --update-section .debug_info=$@.units $@
	@rm $@.unit $@.units

$(LONG)/huge-zstd: $(LONG)/huge
	@objcopy --compress-debug-sections=zstd $< $@
