# make soak runs the daemon under stress for SOAK_SECONDS, and kills it and its workers at random.
# make check-threads runs it under ThreadSanitizer. Slowed by both that and the emulator, it keeps up
# only on the instruction clock.
SOAK_SECONDS ?= 600
endure_guest = OUT=$(BUILD)/guest-out/endure tests/guest $(2) -t 86400 -- env BUILD=$(abspath $(BUILD)) \
	$(1) /usr/bin/python3 -B tests/runner.py
# GLib and the other libraries are not built for it.
TSAN_ENV = DWELL=tests/dwell-tsan G_SLICE=always-malloc \
	TSAN_OPTIONS="ignore_noninstrumented_modules=1 halt_on_error=1"
LOCK_CALLS = g_mutex_lock g_mutex_trylock g_mutex_unlock g_cond_wait g_cond_wait_until

.PHONY: soak check-threads
soak:
	@scripts/packages install build guest test bench
	@$(MAKE) -s $(JOBS) $(BUILD)/dwell $(BUILD)/bench/loads
	@$(call endure_guest,SOAK_SECONDS=$(SOAK_SECONDS)) endure.soak endure.files endure.kills

check-threads:
	@scripts/packages install build guest test
	@$(MAKE) -s $(JOBS) $(BUILD)/tests/dwell-tsan $(WORKLOADS) $(ZOOM_PROGRAMS)
	@$(TSAN_ENV) BUILD=$(BUILD) /usr/bin/python3 -B tests/runner.py native.test_access native.test_sources
	@$(call endure_guest,$(TSAN_ENV),-i) endure.threads

$(BUILD)/tsan/%.o: INCLUDES += -iquote daemon
$(BUILD)/tsan/%.o: %.c | $(GENERATED)
	@echo "  TSAN  $<"
	@mkdir -p $(@D)
	@$(COMPILE) -O1 -g -fsanitize=thread -c -o $@ $<

$(BUILD)/tests/dwell-tsan: $(call objects,tsan,tests/endure/locks.c $(DAEMON_SOURCES) $(LIB_SOURCES) $(PROTO_SOURCES))
	@mkdir -p $(@D)
	@$(CC) -fsanitize=thread -Wl,--as-needed $(LOCK_CALLS:%=-Wl,--wrap=%) -o $@ $^ $(DAEMON_LIBS)
