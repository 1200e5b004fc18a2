# perf follows frame pointers, and prints a program's path among its other columns.
TEST_PROGRAMS += $(BUILD)/workloads/names.done
$(BUILD)/workloads/names: WORKLOAD_FLAGS += -fno-omit-frame-pointer

$(BUILD)/workloads/names.done: $(BUILD)/workloads/names
	@install -D $< "$(@D)/my programs (old)/names"
	@touch $@
