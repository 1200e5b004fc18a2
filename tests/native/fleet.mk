NATIVE_PROGRAMS += $(BUILD)/tests/push

$(BUILD)/tests/push: $(call objects,asan,tests/tools/push.c $(filter-out daemon/main.c,$(DAEMON_SOURCES))) \
		$(ASAN_LIB)
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) -Wl,--as-needed -o $@ $^ $(DAEMON_LIBS)

$(foreach kind,obj asan,$(call objects,$(kind),lib/fleet/uploads.c)): $(GEN)/push.pb-c.c
