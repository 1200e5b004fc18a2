# The tutorial's programs. They are built as if elsewhere, so their paths are not the checkout's.
CASE_FLAGS = -O1 -g -fno-inline -Wall $(WERROR) -ffile-prefix-map=$(CURDIR)=/build/job-7
TEST_PROGRAMS += $(addprefix $(BUILD)/cases/,lookup fft)

$(BUILD)/cases/lookup: tests/source/cases/lookup.c
$(BUILD)/cases/fft: $(wildcard tests/source/cases/fft/*)
$(addprefix $(BUILD)/cases/,lookup fft):
	@mkdir -p $(@D)
	@$(CC) $(CASE_FLAGS) -o $@ $(filter %.c,$^)
