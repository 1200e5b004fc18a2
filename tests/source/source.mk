# The tutorial's programs. They are built as if elsewhere, so their paths are not the checkout's.
CASE_FLAGS = -O1 -g -fno-inline -Wall $(WERROR) -ffile-prefix-map=$(CURDIR)=/build/job-7
TEST_PROGRAMS += $(addprefix $(BUILD)/cases/,lookup fft)

$(BUILD)/cases/lookup: tests/source/cases/lookup.c
$(BUILD)/cases/fft: $(wildcard tests/source/cases/fft/*)
$(addprefix $(BUILD)/cases/,lookup fft):
	@mkdir -p $(@D)
	@$(CC) $(CASE_FLAGS) -o $@ $(filter %.c,$^)

# The extension is checked where its libraries are.
lint: lint-extension
.PHONY: lint-extension
lint-extension: $(BUILD)/npm/done
	@mkdir -p $(NPM)/vscode && cp packaging/vscode/extension.js tests/source/tsconfig.json $(NPM)/vscode
	@$(NPM)/node_modules/.bin/tsc -p $(NPM)/vscode
