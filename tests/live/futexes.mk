TEST_PROGRAMS += $(addprefix $(BUILD)/workloads/futexes-,musl static)

$(BUILD)/workloads/futexes-musl: tests/workloads/futexes.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@musl-gcc $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/workloads/futexes-static: tests/workloads/futexes.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<
