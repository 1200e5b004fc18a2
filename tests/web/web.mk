# make bench-web times the web UI on large recordings. It needs no guest.
NATIVE_PROGRAMS += $(BUILD)/tests/huge

.PHONY: bench-web
bench-web:
	@scripts/packages install build test
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(BUILD)/tests/huge $(NPM)/done
	@BUILD=$(BUILD) DWELL=$(abspath $(BUILD))/dwell node tests/web/run.js bench.js

$(BUILD)/tests/huge: $(call objects,obj,tests/web/huge.c $(LIB_SOURCES) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CC) -Wl,--as-needed -o $@ $^ $(LIB_LIBS)
